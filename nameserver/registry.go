package nameserver

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/remoting"
)

// What peers can make the registry hold.
const (
	maxBrokers    = 1024
	maxNameLength = 255
	maxTopicBytes = 48 << 20 // about 400,000 entries
	// topicOverhead is what an entry takes besides its name.
	topicOverhead = 96
)

// registry holds the brokers that have registered over the wire.
type registry struct {
	log zerolog.Logger

	mu         sync.RWMutex
	groups     []*group // by name, the order in which routes list them
	members    int
	topicBytes int
	// localWriteWiped takes the local broker out of producers' routes.
	localWriteWiped bool
}

// group is a master and its replicas, which share a broker name and their topics.
type group struct {
	// data.Addrs is replaced, never changed, so it may be read after the lock is released.
	data    remoting.BrokerData
	members []*member
	topics  map[string]remoting.QueueData
}

// identity is how a broker names itself in a request.
type identity struct {
	cluster, name, addr string
	id                  int64
}

// member is one broker process.
type member struct {
	identity
	haAddr  string
	version remoting.DataVersion
	conn    *remoting.Conn
	expiry  time.Duration
	timer   *time.Timer
}

func (r *registry) search(name string) (int, bool) {
	return slices.BinarySearchFunc(r.groups, name, func(g *group, name string) int { return strings.Compare(g.data.BrokerName, name) })
}

// group returns an empty group, which is not in the registry, for an unknown name.
func (r *registry) group(name string) *group {
	if at, found := r.search(name); found {
		return r.groups[at]
	}
	return &group{data: remoting.BrokerData{BrokerName: name}, topics: map[string]remoting.QueueData{}}
}

func (g *group) find(match func(*member) bool) *member {
	if at := slices.IndexFunc(g.members, match); at >= 0 {
		return g.members[at]
	}
	return nil
}

func (g *group) publishAddrs() {
	g.data.Addrs = make(remoting.BrokerAddrs, len(g.members))
	for _, m := range g.members {
		g.data.Addrs[m.id] = m.addr
	}
}

// register adds or renews a broker, and returns its group's master if there is one. A refusal changes nothing.
func (r *registry) register(m *member, topics map[string]remoting.TopicConfig) (master *member, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.group(m.name)
	previous := g.find(func(old *member) bool { return old.id == m.id })
	if previous != nil && previous.addr != m.addr && previous.version.StateVersion > m.version.StateVersion {
		return nil, fmt.Errorf("broker id %d of %s now belongs to %s, which has a newer state version", m.id, m.name, previous.addr)
	}
	replaced := func(old *member) bool { return old.id == m.id || old.addr == m.addr }
	if r.members >= maxBrokers && g.find(replaced) == nil {
		return nil, fmt.Errorf("the nameserver already has its limit of %d brokers", maxBrokers)
	}
	renewal := previous != nil && previous.identity == m.identity && previous.conn == m.conn
	if m.id == remoting.MasterID {
		// While the version stands, known topics are left alone, so that a wiped write permission outlasts the periodic registration.
		if err := r.mergeTopics(g, topics, !renewal || previous.version != m.version); err != nil {
			return nil, err
		}
	}
	if !renewal {
		r.log.Info().Str("cluster", m.cluster).Str("broker", m.name).Int64("id", m.id).Str("address", m.addr).Msg("broker registered")
	}
	if at, found := r.search(m.name); !found {
		r.groups = slices.Insert(r.groups, at, g)
	}
	r.dropMembers(g, replaced)
	m.timer = time.AfterFunc(m.expiry, func() { r.remove("it fell silent", func(other *member) bool { return other == m }) })
	g.members, g.data.Cluster = append(g.members, m), m.cluster
	r.members++
	g.publishAddrs()
	return g.find(func(other *member) bool { return other.id == remoting.MasterID }), nil
}

func (r *registry) dropMembers(g *group, match func(*member) bool) (dropped []*member) {
	g.members = slices.DeleteFunc(g.members, func(m *member) bool {
		if !match(m) {
			return false
		}
		m.timer.Stop()
		dropped = append(dropped, m)
		return true
	})
	r.members -= len(dropped)
	return dropped
}

// remove drops the brokers that match. A group keeps its topics while any member is left, so consumers can go on with a replica.
func (r *registry) remove(why string, match func(*member) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.groups = slices.DeleteFunc(r.groups, func(g *group) bool {
		for _, m := range r.dropMembers(g, match) {
			g.publishAddrs()
			r.log.Info().Str("broker", m.name).Int64("id", m.id).Str("address", m.addr).Str("cause", why).Msg("broker removed")
		}
		if len(g.members) > 0 {
			return false
		}
		for name := range g.topics {
			r.topicBytes -= len(name) + topicOverhead
		}
		return true
	})
}

// renew restarts a broker's expiry, and returns the version that it last registered.
func (r *registry) renew(name, addr string) (version remoting.DataVersion, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.group(name).find(func(m *member) bool { return m.addr == addr })
	if m == nil {
		return version, false
	}
	m.timer.Reset(m.expiry)
	return m.version, true
}

func (r *registry) brokers() []remoting.BrokerData {
	r.mu.RLock()
	defer r.mu.RUnlock()
	brokers := make([]remoting.BrokerData, len(r.groups))
	for i, g := range r.groups {
		brokers[i] = g.data
	}
	return brokers
}
