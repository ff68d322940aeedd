package servers

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/internal/netns"
)

// network joins a namespace for each member to this process's own, where the nameserver and the clients are.
// It stays until the process ends: a Java client fails to start if an interface vanishes while it lists them.
type network struct {
	outside    string
	hosts      []string
	namespaces []*netns.Namespace
}

var networks atomic.Int32

func newNetwork(size int) (*network, error) {
	if !Confined() {
		return nil, errNotConfined
	}
	number := networks.Add(1)
	n := &network{outside: fmt.Sprintf("10.0.%d.1", number)}
	var own *netns.Namespace
	bridge, err := own.AddBridge(fmt.Sprint("bridge", number), n.outside)
	for i := 0; err == nil && i < size; i++ {
		var namespace *netns.Namespace
		if namespace, err = netns.New(); err == nil {
			n.namespaces, n.hosts = append(n.namespaces, namespace), append(n.hosts, fmt.Sprintf("10.0.%d.%d", number, 10+i))
			err = bridge.Attach(namespace, n.hosts[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

// Cut drops every packet between a server and some others of its group, until heal is called.
// The group's nameserver stands for the clients too.
func (g *Group) Cut(server *Server, from ...*Server) (heal func() error, err error) {
	if g.network == nil {
		return nil, errors.New("only a Networked group can be cut")
	}
	routes := func(verb string) (err error) {
		for _, other := range from {
			err = errors.Join(err, blackhole(verb, server, other), blackhole(verb, other, server))
		}
		return err
	}
	return func() error { return routes("delete") }, routes("add")
}

func blackhole(verb string, from, to *Server) error {
	return from.options.namespace.IP(fmt.Sprintf("route %s blackhole %s/32", verb, to.options.host))
}
