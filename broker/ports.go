package broker

import (
	"net"
	"net/netip"
	"strconv"

	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/settings"
)

const (
	// vipDistance is how far below listenPort clients expect the VIP port.
	vipDistance = 2
	// freePortTries bounds the search for a free port whose VIP port is free too.
	freePortTries = 100
)

// ports is the broker's listeners. One that is off is nil.
type ports struct {
	main, vip, http, grpc, exporter, peers net.Listener
}

func (b *Broker) listen() (err error) {
	s, p := &b.options.Settings, &b.ports
	b.onEnd(func() error {
		for _, listener := range []net.Listener{p.main, p.vip, p.http, p.grpc, p.exporter, p.peers} {
			if listener != nil {
				_ = listener.Close() // nothing is lost with it
			}
		}
		return nil
	})
	if b.tls, err = listen.TLS(s.TLS); err != nil {
		return err
	}
	for tries := 1; p.vip == nil; tries++ {
		if p.main, err = listen.TCP("listenPort", s.ListenAddr()); err != nil {
			return err
		}
		vip := net.JoinHostPort(s.BindHost(), strconv.Itoa(int(addrPort(p.main).Port())-vipDistance))
		if p.vip, err = listen.TCP("listenPort - 2, the VIP port", vip); err != nil {
			if s.ListenPort != 0 || tries == freePortTries {
				return err
			}
			_ = p.main.Close()
		}
	}
	if address := s.HTTPListenAddr(); address != "" {
		if p.http, err = listen.TCP("httpListenPort", address); err != nil {
			return err
		}
	}
	if s.Replicated {
		if p.peers, err = listen.TCP("dLegerPeers", s.PeerListenAddr()); err != nil {
			return err
		}
	}
	if err := inTurn(b.listenGRPC, b.listenForScrapes); err != nil {
		return err
	}
	s.ListenPort = int(addrPort(p.main).Port())
	return nil
}

func (b *Broker) listenForScrapes() (err error) {
	switch s := &b.options.Settings; s.MetricsExporter {
	case settings.Prometheus:
		b.ports.exporter, err = listen.TCP("metricsPromExporterPort", net.JoinHostPort(s.BindHost(), strconv.Itoa(s.MetricsPort)))
	case settings.NoExporter:
	default:
		b.options.Logger.Warn().Str("metricsExporterType", string(s.MetricsExporter)).Msg("metrics are served only for Prometheus to scrape, at /metrics")
	}
	return err
}

func addrPort(listener net.Listener) netip.AddrPort {
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

func addressOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

// Addr returns the address that remoting clients are served on.
func (b *Broker) Addr() string { return addressOf(b.ports.main) }

// HTTPAddr returns the address of the HTTP API, or "" if it is off.
func (b *Broker) HTTPAddr() string { return addressOf(b.ports.http) }

// GRPCAddr returns the address that gRPC clients are served on, or "" if it is off.
func (b *Broker) GRPCAddr() string { return addressOf(b.ports.grpc) }
