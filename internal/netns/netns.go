// Package netns makes network namespaces for tests. They have no name and no way out, and end with the process.
// It needs Linux, iproute2 and root.
package netns

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
)

// Namespace lasts as long as the thread that does its work. A nil one stands for the process's own.
type Namespace struct {
	work   chan func()
	thread int
}

// New makes a namespace that has only loopback.
func New() (*Namespace, error) {
	n := &Namespace{work: make(chan func())}
	entered := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		var err error
		n.thread, err = unshare()
		entered <- err
		for work := range n.work {
			work()
		}
	}()
	err := <-entered
	if err == nil {
		err = n.IP("link set lo up")
	}
	if err != nil {
		n.Close()
		return nil, fmt.Errorf("cannot make a network namespace: %w", err)
	}
	return n, nil
}

// Close ends the namespace's thread.
func (n *Namespace) Close() { close(n.work) }

// Do runs work so that the sockets and processes which it makes belong to the namespace.
func (n *Namespace) Do(work func()) {
	if n == nil {
		work()
		return
	}
	done := make(chan struct{})
	n.work <- func() {
		defer close(done)
		work()
	}
	<-done
}

// IP runs lines of ip(8).
func (n *Namespace) IP(lines ...string) error {
	command := exec.Command("ip", "-batch", "-")
	command.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	var output []byte
	var err error
	if n.Do(func() { output, err = command.CombinedOutput() }); err != nil {
		return fmt.Errorf("ip %q: %w: %s", lines, err, output)
	}
	return nil
}

// Bridge joins namespaces in a /24 network.
type Bridge struct {
	host          *Namespace
	name, address string
}

// AddBridge makes a bridge on which the namespace has that address.
func (n *Namespace) AddBridge(name, address string) (*Bridge, error) {
	return &Bridge{n, name, address}, n.IP("link add "+name+" type bridge", "address add "+address+"/24 dev "+name, "link set "+name+" up")
}

// Attach plugs a guest in, with the bridge as its gateway.
func (b *Bridge) Attach(guest *Namespace, address string) error {
	link := fmt.Sprintf("veth%d", guest.thread)
	if err := b.host.IP(fmt.Sprintf("link add %s type veth peer name eth0 netns %d", link, guest.thread), "link set "+link+" master "+b.name+" up"); err != nil {
		return err
	}
	return guest.IP("address add "+address+"/24 dev eth0", "link set eth0 up", "route add default via "+b.address)
}
