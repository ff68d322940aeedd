package deploy

import (
	"io"
	"net"
	"os/exec"
	"testing"

	"github.com/rocketlet/rocketlet/internal/netns"
	"github.com/rocketlet/rocketlet/internal/processtest"
)

// network is a machine's or a container's. Only a machine's has a bridge.
type network struct {
	*netns.Namespace
	bridge *netns.Bridge
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	namespace, err := netns.New()
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(namespace.Close)
	return &network{Namespace: namespace}
}

func (n *network) start(t *testing.T, command *exec.Cmd) (p *processtest.Process) {
	n.Do(func() { p = processtest.Start(t, command) })
	return p
}

const gateway = "192.0.2.1"

// newHost makes a machine with a bridge, as a container engine sets it up.
func newHost(t *testing.T) *network {
	host := newNetwork(t)
	var err error
	host.bridge, err = host.AddBridge("bridge0", gateway)
	must(t, err)
	return host
}

// attach makes a container's network on the host's bridge.
func (n *network) attach(t *testing.T, address string) *network {
	guest := newNetwork(t)
	must(t, n.bridge.Attach(guest.Namespace, address))
	return guest
}

// publish forwards connections from one address to another, as a container engine's proxy does.
func (n *network) publish(t *testing.T, from, to string) {
	var listener net.Listener
	var err error
	n.Do(func() { listener, err = net.Listen("tcp", from) })
	must(t, err)
	stopped := make(chan struct{})
	t.Cleanup(func() {
		_ = listener.Close()
		<-stopped
	})
	go func() {
		defer close(stopped)
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			var inner net.Conn
			if n.Do(func() { inner, err = net.Dial("tcp", to) }); err != nil {
				_ = outer.Close()
				continue
			}
			go pipe(inner, outer)
			go pipe(outer, inner)
		}
	}()
}

func pipe(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}
