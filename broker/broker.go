// Package broker is a RocketMQ broker: a store, the core's rules over it, and the doors that clients come in by.
package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/registration"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
	"github.com/rocketlet/rocketlet/store/replica"
)

// Options configure Start.
type Options struct {
	Settings settings.Settings
	Logger   zerolog.Logger
	// Dev is for tests: throw-away data, no fsync, and the test controls.
	Dev bool
	// Paired means that a nameserver in this process, at NameserverAddr, asks Routes directly.
	Paired         bool
	NameserverAddr string
	// Budget caps what peers can make the process hold. By default the broker has one of its own.
	Budget *remoting.Budget
}

// Broker is a running broker. It holds what outlasts a change of role in a replica group.
type Broker struct {
	options      Options
	settings     atomic.Pointer[settings.Settings] // with the changes that requests have made
	changes      changes
	ports        ports
	tls          remoting.TLSOptions
	advertiser   *registration.Advertiser
	registrar    *registration.Registrar
	pairedRoutes atomic.Pointer[RouteSource]
	member       *replica.Member      // nil for a lone broker
	serving      atomic.Pointer[host] // nil while a member does not lead
	failed       chan error

	lifetime
	close func() error
}

// Start opens the store and the ports. Once it returns, a send to a lone broker would succeed.
func Start(options Options) (*Broker, error) {
	if options.Budget == nil {
		options.Budget = remoting.NewBudget(options.Settings.MaxClientBytes)
	}
	if err := options.Settings.Validate(); err != nil {
		return nil, err
	}
	b := &Broker{options: options, failed: make(chan error, 1)}
	b.close = sync.OnceValue(b.end)
	run := b.runAlone
	if options.Settings.Replicated {
		if options.Dev || options.Paired {
			return nil, errors.New("enableDLegerCommitLog=true: a replica group is for durable brokers in processes of their own, and not for --dev or the Go API")
		}
		run = b.joinGroup
	}
	// Ports come first, so that a taken one leaves the data folder alone.
	if err := b.begin(b.listen, run); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Broker) runAlone() error {
	options := b.storeOptions()
	if b.options.Dev {
		dir, err := os.MkdirTemp("", "rocketlet-")
		if err != nil {
			return fmt.Errorf("cannot make a folder for throw-away data: %w", err)
		}
		options.Dir, options.Durability = dir, store.Throwaway
		b.onEnd(func() error { return os.RemoveAll(dir) })
	}
	opened, err := store.Open(options)
	if err != nil {
		return err
	}
	b.onEnd(opened.Close)
	b.watch(opened.Failed(), opened.Err)
	h := &host{Broker: b}
	if err := inTurn(b.restoreChanges, b.chooseAddress, func() error { return h.load(opened) }, b.register); err != nil {
		return err
	}
	b.onEnd(h.end)
	return h.serve()
}

func (b *Broker) storeOptions() store.Options {
	s := &b.options.Settings
	options := store.Options{Dir: s.StorePathRootDir, SegmentSize: s.MappedFileSizeCommitLog, Logger: b.options.Logger}
	if s.FlushDiskType == settings.AsyncFlush {
		options.Durability = store.AsyncFlush
	}
	return options
}

// watch passes the failure of a part on.
func (b *Broker) watch(failed <-chan struct{}, cause func() error) {
	b.background(func(ctx context.Context) {
		select {
		case <-failed:
			b.failed <- cause()
		case <-ctx.Done():
		}
	})
}

// Failed delivers the error after which the broker acknowledges nothing more.
func (b *Broker) Failed() <-chan error { return b.failed }

// Close stops serving, and leaves the store checkpointed. A leader hands over first.
func (b *Broker) Close() error { return b.close() }
