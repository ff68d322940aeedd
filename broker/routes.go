package broker

import (
	"context"
	"net/netip"
	"slices"

	"github.com/rocketlet/rocketlet/broker/internal/registration"
	"github.com/rocketlet/rocketlet/broker/internal/remotingapi"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

func (b *Broker) chooseAddress() (err error) {
	s := b.settings.Load()
	options := registration.AdvertiserOptions{Host: s.BrokerIP1, Port: uint16(s.ListenPort), Bind: addrPort(b.ports.main).Addr()}
	if s.GatewayIsLoopback {
		options.Gateway = registration.DefaultGateway()
	}
	b.advertiser, err = registration.NewAdvertiser(options)
	return err
}

// register makes the broker findable through the nameservers of other processes.
func (b *Broker) register() error {
	s := b.settings.Load()
	nameservers := slices.Clone(s.NamesrvAddr)
	if b.options.Paired {
		nameservers = slices.DeleteFunc(nameservers, func(address string) bool { return address == settings.Dialable(b.options.NameserverAddr) })
	}
	peerTLS, err := listen.PeerTLS(s.TLS, b.tls)
	if err != nil {
		return err
	}
	b.registrar = registration.Start(registration.Options{Nameservers: nameservers, Broker: registered{b}, Logger: b.options.Logger,
		Client: remoting.ClientOptions{TLS: peerTLS, Sign: remoting.SignAs(s.InnerClient.Name, s.InnerClient.Secret)}})
	b.onEnd(func() error { b.registrar.Close(); return nil })
	return nil
}

// Announce returns once the nameservers know of every change so far, or cannot be told.
func (b *Broker) Announce(ctx context.Context) {
	b.registrar.Changed()
	_ = b.registrar.Sync(ctx) // a nameserver that is down hears of it when it is back
}

// WaitRegistered returns once a nameserver has the broker's routes.
func (b *Broker) WaitRegistered(ctx context.Context) error { return b.registrar.WaitRegistered(ctx) }

// RouteSource is a nameserver in this process. A route without brokers means that no broker has the topic.
type RouteSource func(topic string, local, remote netip.AddrPort) remoting.TopicRoute

// UseNameserver tells a paired broker how to ask its nameserver about the other brokers.
func (b *Broker) UseNameserver(source RouteSource) { b.pairedRoutes.Store(&source) }

// Route asks the nameservers that the broker registers with, or else the one that it is paired with.
func (h *host) Route(ctx context.Context, topic string, local, remote netip.AddrPort) (remoting.TopicRoute, error) {
	route, err := h.registrar.Route(ctx, topic)
	if paired := h.pairedRoutes.Load(); err != nil && paired != nil {
		if route, err = (*paired)(topic, local, remote), nil; len(route.Brokers) == 0 {
			err = &remoting.ResponseError{Code: remoting.TopicNotExist, Remark: "no broker has the topic"}
		}
	}
	return route, err
}

// routeOf lowers a topic's permission to the broker's, so that producers avoid a read-only broker.
func (h *host) routeOf(topic *topics.Topic) remoting.TopicConfig {
	config := remotingapi.TopicConfig(topic)
	config.Perm &= int32(h.core.Settings().BrokerPermission) | topics.Inherit
	return config
}

// registered is the broker as a nameserver in another process is told of it.
type registered struct{ *Broker }

func (r registered) Identity() registration.Identity {
	s := r.settings.Load()
	identity := registration.Identity{Cluster: s.BrokerClusterName, Name: s.BrokerName}
	if h := r.serving.Load(); h != nil {
		identity.Epoch = int64(h.term)
	} else {
		_, identity.ID = s.Self()
	}
	return identity
}

func (r registered) Address(local netip.AddrPort) string {
	return r.advertiser.Address(local, netip.AddrPort{})
}

func (r registered) Topics() (configs []remoting.TopicConfig) {
	if h := r.serving.Load(); h != nil {
		for _, topic := range h.core.Topics.All() {
			configs = append(configs, h.routeOf(topic))
		}
	}
	return configs
}

// Routes is a lone broker as a nameserver in the same process asks it.
type Routes struct{ broker *host }

// Routes returns what a nameserver in this process needs.
func (b *Broker) Routes() Routes { return Routes{b.serving.Load()} }

// Identity returns the broker's cluster and name.
func (r Routes) Identity() (cluster, name string) {
	s := r.broker.core.Settings()
	return s.BrokerClusterName, s.BrokerName
}

// Address returns the host:port to give the client whose socket has these ends.
func (r Routes) Address(local, remote netip.AddrPort) string {
	return r.broker.advertiser.Address(local, remote)
}

// Topic returns a topic, which its first mention may create. Anybody may ask for a route, so under
// access control that creates nothing but the retry topic of a known group.
func (r Routes) Topic(name string) (remoting.TopicConfig, bool) {
	c := r.broker.core
	topic := c.Topics.Get(name)
	if group, isRetry := topics.RetryGroup(name); topic == nil && (!c.Access.Enabled() || isRetry && c.Groups.Get(group) != nil) {
		topic = c.Mention(name)
	}
	if topic == nil {
		return remoting.TopicConfig{}, false
	}
	return r.broker.routeOf(topic), true
}

// TopicNames lists the topics.
func (r Routes) TopicNames() (names []string) {
	for _, topic := range r.broker.core.Topics.All() {
		names = append(names, topic.Name)
	}
	return names
}
