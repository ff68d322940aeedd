package broker

import (
	"context"

	"github.com/rocketlet/rocketlet/broker/internal/grpcapi"
	"github.com/rocketlet/rocketlet/internal/descriptors"
	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

func (b *Broker) listenGRPC() (err error) {
	address := b.options.Settings.GRPCListenAddr()
	if address == "" {
		return nil
	}
	if b.ports.grpc, err = listen.TCP("grpcServerPort", address); err != nil {
		return err
	}
	// Other brokers read the port from the settings, to put this one in their routes.
	b.options.Settings.GRPCServerPort = settings.SidePort(addrPort(b.ports.grpc).Port())
	return nil
}

func (b *Broker) serveGRPC() error {
	if b.ports.grpc == nil {
		return nil
	}
	door := grpcapi.Serve(grpcapi.Options{
		Listener: descriptors.Guard(b.ports.grpc), Core: b.core, Host: host{b}, Logger: b.options.Logger, TLS: b.tls, Budget: b.options.Budget,
	})
	b.grpcStats = door.Stats
	b.onClose(door.Close)
	return nil
}

func (h host) AskBroker(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error) {
	return h.registrar.AskBroker(ctx, address, request)
}
