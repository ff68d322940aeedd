package broker

import (
	"net"
	"net/netip"
	"strconv"

	"github.com/rocketlet/rocketlet/internal/descriptors"
	"github.com/rocketlet/rocketlet/internal/listen"
)

const (
	// vipDistance is how far below listenPort clients expect the VIP port.
	vipDistance = 2
	// freePortTries bounds the search for a free port whose VIP port is free too.
	freePortTries = 100
)

// ports is the broker's listeners. One that is off is nil.
type ports struct {
	main, vip, http, grpc net.Listener
}

func (b *Broker) listen() (err error) {
	s, p := &b.options.Settings, &b.ports
	b.onClose(func() error {
		for _, listener := range []net.Listener{p.main, p.vip, p.http, p.grpc} {
			if listener != nil {
				_ = listener.Close() // its server has closed it already, unless the start failed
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
		p.http = descriptors.Guard(p.http)
	}
	if err := b.listenGRPC(); err != nil {
		return err
	}
	s.ListenPort = int(addrPort(p.main).Port())
	return nil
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
