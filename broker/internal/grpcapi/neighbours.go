package grpcapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/magiconair/properties"

	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting"
)

// Nameservers know only remoting addresses, so each other broker is asked for its gRPC port. Clients then dial it themselves.

const (
	// neighbourTimeout bounds each of a route's two steps, within the 3 s that clients wait.
	neighbourTimeout = time.Second
	// A port is asked for again after portLifetime, or after retryInterval if there was no answer.
	portLifetime  = 10 * time.Second
	retryInterval = time.Second
	maxNeighbours = 4096
	maxKeptRoutes = 20_000
)

var errNoGRPCPort = errors.New("it has no gRPC port: start it with --enable-proxy")

// neighbours remembers other brokers' gRPC ports, by their remoting addresses.
type neighbours struct {
	mu        sync.Mutex
	byAddress map[string]neighbour
	// routes has the last route of each topic that other brokers have.
	routes map[string]remoting.TopicRoute
}

type neighbour struct {
	port    int32 // 0 if it has none, or has never answered
	expires time.Time
}

// masters returns the topic's route, and the remoting addresses of the other brokers in it, by name.
func (c *call) masters(topic string) (remoting.TopicRoute, map[string]string) {
	ctx, cancel := context.WithTimeout(c.ctx, neighbourTimeout)
	defer cancel()
	route, err := c.door.options.Host.Route(ctx, topic, c.conn.local, c.conn.remote)
	table := &c.door.neighbours
	table.mu.Lock()
	defer table.mu.Unlock()
	// While no nameserver answers, the last route stands. A shorter one would move message groups to other queues.
	if _, answered := errors.AsType[*remoting.ResponseError](err); err != nil && !answered {
		route = table.routes[topic]
	}
	addresses := map[string]string{}
	for _, broker := range route.Brokers {
		if address := broker.Addrs[0]; address != "" && broker.BrokerName != c.core.Settings().BrokerName {
			addresses[broker.BrokerName] = address
		}
	}
	if delete(table.routes, topic); len(addresses) > 0 && len(table.routes) < maxKeptRoutes {
		table.routes[topic] = route
	}
	return route, addresses
}

// neighbourShares returns the queues of the other brokers that serve gRPC, and whether any other has the topic at all.
func (c *call) neighbourShares(topic string) (shares []share, elsewhere bool) {
	route, addresses := c.masters(topic)
	shares = make([]share, len(route.Queues))
	var asking sync.WaitGroup
	for i, queues := range route.Queues {
		if address, isOther := addresses[queues.BrokerName]; isOther {
			asking.Go(func() {
				if endpoints := c.endpointsOf(address); endpoints != nil {
					broker := &mqpb.Broker{Name: queues.BrokerName, Endpoints: endpoints}
					shares[i] = newShare(broker, queues.Perm, queues.ReadQueueNums, queues.WriteQueueNums)
				}
			})
		}
	}
	asking.Wait()
	return slices.DeleteFunc(shares, func(s share) bool { return s.broker == nil }), len(addresses) > 0
}

func (c *call) endpointsOf(address string) *mqpb.Endpoints {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil
	}
	port := c.portOf(address)
	if port == 0 {
		return nil
	}
	scheme := mqpb.AddressScheme_DOMAIN_NAME
	if ip, _ := netip.ParseAddr(host); ip.Is4() {
		scheme = mqpb.AddressScheme_IPv4
	} else if ip.Is6() {
		scheme = mqpb.AddressScheme_IPv6
	}
	return &mqpb.Endpoints{Scheme: scheme, Addresses: []*mqpb.Address{{Host: host, Port: port}}}
}

func (c *call) portOf(address string) int32 {
	table := &c.door.neighbours
	table.mu.Lock()
	known, asked := table.byAddress[address]
	table.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known.port
	}
	port, err := c.askForPort(address)
	if err != nil && (!asked || known.port != 0) {
		c.door.log.Warn().Str("broker", address).Err(err).Msg("gRPC clients may not reach another broker")
	}
	if err == nil || errors.Is(err, errNoGRPCPort) {
		known = neighbour{port, time.Now().Add(portLifetime)}
	} else {
		known.expires = time.Now().Add(retryInterval) // a slow broker keeps its place, and so its message groups
	}
	table.mu.Lock()
	defer table.mu.Unlock()
	if len(table.byAddress) >= maxNeighbours {
		clear(table.byAddress)
	}
	table.byAddress[address] = known
	return known.port
}

func (c *call) askForPort(address string) (int32, error) {
	ctx, cancel := context.WithTimeout(c.ctx, neighbourTimeout)
	defer cancel()
	response, err := c.door.options.Host.AskBroker(ctx, address, remoting.NewRequest(remoting.GetBrokerConfig))
	if err != nil {
		return 0, fmt.Errorf("asking for its gRPC port: %w", err)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	config, err := loader.LoadBytes(response.Body)
	if err != nil {
		return 0, fmt.Errorf("reading its settings: %w", err)
	}
	port, err := strconv.ParseUint(config.GetString("grpcServerPort", ""), 10, 16)
	if err != nil {
		return 0, errNoGRPCPort
	}
	return int32(port), nil
}
