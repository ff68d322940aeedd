package broker

import (
	"context"
	"net"
	"net/netip"

	"github.com/rocketlet/rocketlet/broker/internal/remotingapi"
	"github.com/rocketlet/rocketlet/remoting"
)

// ServedCodes lists the remoting requests that a broker answers, in order.
func ServedCodes() []remoting.RequestCode { return remotingapi.ServedCodes() }

func (b *Broker) serveRemoting() (err error) {
	door := remotingapi.New(b.core, host{b}, b.options.Logger)
	b.remoting, err = remoting.Serve(remoting.Options{
		Listeners: []net.Listener{b.ports.main, b.ports.vip}, Open: door.Open, Logger: b.options.Logger,
		TLS: b.tls, MaxConnections: b.options.Settings.MaxConnections, Budget: b.options.Budget,
	})
	if err == nil {
		b.onClose(func() error {
			defer door.Wait()
			return b.remoting.Close()
		})
	}
	return err
}

// host is the broker as its doors see it.
type host struct{ *Broker }

func (h host) StoreHost(local, remote netip.AddrPort) netip.AddrPort {
	return h.advertiser.StoreHost(local, remote)
}

func (h host) Announce(ctx context.Context) {
	h.registrar.Changed()
	_ = h.registrar.Sync(ctx) // a nameserver that is down hears of it when it is back
}
