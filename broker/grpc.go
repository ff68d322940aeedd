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

func (h *host) openGRPC() error {
	if h.ports.grpc == nil {
		return nil
	}
	door := grpcapi.Serve(grpcapi.Options{
		Listener: descriptors.Guard(lend(h.ports.grpc)), Core: h.core, Host: h, Logger: h.options.Logger, TLS: h.tls, Budget: h.options.Budget,
	})
	h.grpcStats = door.Stats
	h.onEnd(door.Close)
	return nil
}

func (h *host) AskBroker(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error) {
	return h.registrar.AskBroker(ctx, address, request)
}
