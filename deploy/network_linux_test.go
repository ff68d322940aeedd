package deploy

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rocketlet/rocketlet/internal/processtest"
)

// network is a network namespace with no way out. It lasts as long as the thread that does its work.
type network struct {
	work   chan func()
	thread int
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	if _, err := exec.LookPath("ip"); err != nil {
		t.Skip("iproute2 is missing")
	}
	n := &network{work: make(chan func())}
	entered := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		n.thread = unix.Gettid()
		entered <- unix.Unshare(unix.CLONE_NEWNET)
		for work := range n.work {
			work()
		}
	}()
	t.Cleanup(func() { close(n.work) })
	if err := <-entered; err != nil {
		t.Skipf("cannot make a network namespace: %v", err)
	}
	n.ip(t, "link set lo up")
	return n
}

// do runs work so that the sockets and processes which it makes belong to the network.
func (n *network) do(work func()) {
	done := make(chan struct{})
	n.work <- func() {
		defer close(done)
		work()
	}
	<-done
}

func (n *network) start(t *testing.T, command *exec.Cmd) (p *processtest.Process) {
	n.do(func() { p = processtest.Start(t, command) })
	return p
}

func (n *network) ip(t *testing.T, lines ...string) {
	t.Helper()
	command := exec.Command("ip", "-batch", "-")
	command.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	expectSuccess(t, n.start(t, command))
}

const gateway = "192.0.2.1"

// newHost makes a machine with a bridge, as a container engine sets it up.
func newHost(t *testing.T) *network {
	host := newNetwork(t)
	host.ip(t, "link add bridge0 type bridge", "address add "+gateway+"/24 dev bridge0", "link set bridge0 up")
	return host
}

// attach makes a container's network on the host's bridge.
func (n *network) attach(t *testing.T, address string) *network {
	guest := newNetwork(t)
	link := fmt.Sprintf("veth%d", guest.thread)
	n.ip(t, fmt.Sprintf("link add %s type veth peer name eth0 netns %d", link, guest.thread), "link set "+link+" master bridge0 up")
	guest.ip(t, "address add "+address+"/24 dev eth0", "link set eth0 up", "route add default via "+gateway)
	return guest
}

// publish forwards connections from one address to another, as a container engine's proxy does.
func (n *network) publish(t *testing.T, from, to string) {
	var listener net.Listener
	var err error
	n.do(func() { listener, err = net.Listen("tcp", from) })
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
			if n.do(func() { inner, err = net.Dial("tcp", to) }); err != nil {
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
