package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/rocketlet/rocketlet/broker"
	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/nameserver"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/standalone"
)

// servers is what one process runs.
type servers struct {
	addresses addresses
	// awaitReady returns once a send would succeed. It is nil if that is so from the start.
	awaitReady func(context.Context) error
	failed     <-chan error
	close      func() error
}

// serve runs the servers until a signal arrives or one of them fails.
func (l *launch) serve(command *cobra.Command, s settings.Settings, log zerolog.Logger) (err error) {
	if err := l.addressesFile.remove(); err != nil {
		return err
	}
	running, err := l.start(s, log)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, l.addressesFile.remove(), running.close()) }()
	ctx, stop := context.WithCancelCause(command.Context())
	defer stop(nil)
	go func() {
		select {
		case err := <-running.failed:
			stop(fmt.Errorf("the broker has failed: %w", err))
		case <-ctx.Done():
		}
	}()
	if running.awaitReady != nil {
		err = running.awaitReady(ctx)
	}
	if err == nil {
		err = l.announce(command, s, running.addresses, log)
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	if command.Context().Err() == nil {
		return context.Cause(ctx)
	}
	log.Info().Msg("stopping")
	return nil
}

func (l *launch) start(s settings.Settings, log zerolog.Logger) (*servers, error) {
	switch l.role {
	case nameserverRole:
		return startNameserver(s, log, "listenPort", s.ListenAddr())
	case brokerRole:
		return startBroker(s, log, l.dev)
	}
	if s.Replicated && !l.dev {
		return startMemberWithNameserver(s, log)
	}
	return startPair(s, log, l.dev)
}

// startMemberWithNameserver runs the two as it would in two processes, since a member is not always the master.
func startMemberWithNameserver(s settings.Settings, log zerolog.Logger) (*servers, error) {
	if len(s.NamesrvAddr) == 0 {
		return nil, errors.New("each member's nameserver must hear from the leader: list the nameservers of all members in namesrvAddr")
	}
	own, err := startNameserver(s, log, "namesrvListenPort", s.NamesrvListenAddr())
	if err != nil {
		return nil, err
	}
	member, err := startBroker(s, log, false)
	if err != nil {
		return nil, errors.Join(err, own.close())
	}
	closeMember := member.close
	member.addresses.Namesrv = own.addresses.Namesrv
	member.close = func() error { return errors.Join(closeMember(), own.close()) }
	return member, nil
}

func startPair(s settings.Settings, log zerolog.Logger, dev bool) (*servers, error) {
	pair, err := standalone.Start(standalone.Options{Settings: s, Logger: log, Dev: dev})
	if err != nil {
		return nil, err
	}
	return &servers{
		addresses: addresses{pair.NameserverAddr(), pair.BrokerAddr(), pair.HTTPAddr(), pair.GRPCAddr()},
		failed:    pair.Failed(),
		close:     pair.Close,
	}, nil
}

func startBroker(s settings.Settings, log zerolog.Logger, dev bool) (*servers, error) {
	if len(s.NamesrvAddr) == 0 {
		return nil, errors.New("no client could find this broker: name a nameserver with -n host:port, or run plain `rocketlet`, which has its own")
	}
	b, err := broker.Start(broker.Options{Settings: s, Logger: log, Dev: dev})
	if err != nil {
		return nil, err
	}
	nameservers := strings.Join(s.NamesrvAddr, ";")
	return &servers{
		addresses: addresses{nameservers, settings.Dialable(b.Addr()), settings.Dialable(b.HTTPAddr()), settings.Dialable(b.GRPCAddr())},
		awaitReady: func(ctx context.Context) error {
			slow := time.AfterFunc(time.Second, func() { log.Warn().Str("namesrvAddr", nameservers).Msg("waiting for a nameserver") })
			defer slow.Stop()
			return b.WaitRegistered(ctx)
		},
		failed: b.Failed(),
		close:  b.Close,
	}, nil
}

func startNameserver(s settings.Settings, log zerolog.Logger, portKey, address string) (*servers, error) {
	if s.Authenticates() && len(s.SuperKeys()) == 0 {
		return nil, errors.New("access control is on, so no broker could register: set innerClientAuthenticationCredentials here and on the brokers")
	}
	options, err := nameserver.OptionsFrom(&s, log)
	if err != nil {
		return nil, err
	}
	if options.Listener, err = listen.TCP(portKey, address); err != nil {
		return nil, err
	}
	server, err := nameserver.Start(options)
	if err != nil {
		return nil, err
	}
	return &servers{addresses: addresses{Namesrv: settings.Dialable(server.Addr().String())}, close: server.Close}, nil
}
