// Package standalone runs a RocketMQ nameserver and broker inside a Go program.
//
// In a test, one call does it:
//
//	pair := standalone.ForTest(t)
//
// Give [Pair.NameserverAddr] to any RocketMQ client. Topics need no creating,
// and each pair has its own ports and data, so tests can run in parallel.
//
// A closed pair leaves no goroutine behind. Importing the package starts two,
// in github.com/panjf2000/ants, so give goleak its IgnoreCurrent option.
package standalone

import (
	"errors"
	"sync"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker"
	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/nameserver"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

// Options configures [Start].
type Options struct {
	// Settings must begin as [settings.Defaults] or [settings.DevDefaults].
	Settings settings.Settings
	// Logger discards everything if it is left zero.
	Logger zerolog.Logger
	// Dev is test mode: throw-away data, no fsync, and the test controls.
	Dev bool
}

// Pair is a running nameserver and its broker. It is safe for concurrent use.
type Pair struct {
	nameserver *nameserver.Server
	broker     *broker.Broker
	close      func() error
}

// Start returns once a send would succeed. The caller must close the pair.
func Start(options Options) (*Pair, error) {
	s := options.Settings
	if err := s.Validate(); err != nil {
		return nil, err
	}
	nameserverOptions, err := nameserver.OptionsFrom(&s, options.Logger)
	if err != nil {
		return nil, err
	}
	if options.Dev {
		nameserverOptions.KVConfigPath = ""
	}
	// The port is taken first, so that a second pair fails before it touches any data.
	listener, err := listen.TCP("namesrvListenPort", s.NamesrvListenAddr())
	if err != nil {
		return nil, err
	}
	p, budget := &Pair{}, remoting.NewBudget(s.MaxClientBytes)
	p.broker, err = broker.Start(broker.Options{
		Settings:       s,
		Logger:         options.Logger,
		Dev:            options.Dev,
		Budget:         budget,
		Paired:         true,
		NameserverAddr: settings.Dialable(listener.Addr().String()),
	})
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	nameserverOptions.Listener, nameserverOptions.Local, nameserverOptions.Budget = listener, p.broker.Routes(), budget
	nameserverOptions.Guard = p.broker.NameserverGuard()
	if p.nameserver, err = nameserver.Start(nameserverOptions); err != nil {
		_ = p.broker.Close() // the first error is the cause
		return nil, err
	}
	p.broker.UseNameserver(p.nameserver.Route)
	// The nameserver stops first, since it consults the broker.
	p.close = sync.OnceValue(func() error { return errors.Join(p.nameserver.Close(), p.broker.Close()) })
	options.Logger.Debug().Str("namesrv", p.NameserverAddr()).Str("broker", p.BrokerAddr()).Msg("pair started")
	return p, nil
}

// NameserverAddr is the host:port that remoting clients are given.
func (p *Pair) NameserverAddr() string { return settings.Dialable(p.nameserver.Addr().String()) }

// BrokerAddr is the broker's host:port, which admin clients ask for.
func (p *Pair) BrokerAddr() string { return settings.Dialable(p.broker.Addr()) }

// HTTPAddr is the host:port of the HTTP API, or "" when it is off.
func (p *Pair) HTTPAddr() string { return settings.Dialable(p.broker.HTTPAddr()) }

// GRPCAddr is the endpoint that gRPC clients are given, or "" when it is off.
func (p *Pair) GRPCAddr() string { return settings.Dialable(p.broker.GRPCAddr()) }

// Failed delivers an error after which the broker acknowledges nothing more, such as a failed fsync.
func (p *Pair) Failed() <-chan error { return p.broker.Failed() }

// Close ends every connection and frees the ports and the data folder. Later calls return the first one's result.
func (p *Pair) Close() error { return p.close() }
