package broker

import (
	"errors"

	"github.com/rocketlet/rocketlet/broker/internal/remotingapi"
	"github.com/rocketlet/rocketlet/remoting"
)

// NameserverGuard returns what a nameserver in this process must ask before a change, or nil with access control off.
func (b *Broker) NameserverGuard() func(*remoting.Conn, *remoting.Command) error {
	if !b.core.Access.Enabled() {
		return nil
	}
	return remotingapi.NameserverGuard(b.core.Access)
}

// Ready returns why clients could not find the broker or send to it now, or nil.
func (h host) Ready() error {
	if !h.options.Paired && !h.registrar.Registered() {
		return errors.New("the broker is not registered with any nameserver")
	}
	return h.core.Ready()
}
