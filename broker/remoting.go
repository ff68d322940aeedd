package broker

import (
	"net"

	"github.com/rocketlet/rocketlet/broker/internal/remotingapi"
	"github.com/rocketlet/rocketlet/remoting"
)

// ServedCodes lists the remoting requests that a broker answers, in order.
func ServedCodes() []remoting.RequestCode { return remotingapi.ServedCodes() }

func (b *Broker) serveRemoting(until *lifetime, open func(*remoting.Conn) remoting.Session) (*remoting.Server, error) {
	server, err := remoting.Serve(remoting.Options{
		Listeners: []net.Listener{lend(b.ports.main), lend(b.ports.vip)}, Open: open, Logger: b.options.Logger,
		TLS: b.tls, MaxConnections: b.options.Settings.MaxConnections, Budget: b.options.Budget,
	})
	if err == nil {
		until.onEnd(server.Close)
	}
	return server, err
}
