package nameserver

import (
	"fmt"
	"maps"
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

// mergeTopics never deletes: Apache's brokers also register single changed topics.
func (r *registry) mergeTopics(g *group, topics map[string]remoting.TopicConfig, overwrite bool) error {
	added := 0
	for name := range topics {
		if len(name) > maxNameLength {
			return fmt.Errorf("the topic name %.32q... is longer than %d bytes", name, maxNameLength)
		}
		if _, known := g.topics[name]; !known {
			added += len(name) + topicOverhead
		}
	}
	if r.topicBytes+added > maxTopicBytes {
		return fmt.Errorf("the nameserver's topics would take more than its limit of %d bytes", maxTopicBytes)
	}
	r.topicBytes += added
	for name, topic := range topics {
		if _, known := g.topics[name]; overwrite || !known {
			g.topics[name] = topic.QueueData(g.data.BrokerName)
		}
	}
	return nil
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

// addTopic ignores brokers that are not registered.
func (r *registry) addTopic(topic string, queues []remoting.QueueData) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range queues {
		at, found := r.search(q.BrokerName)
		if !found {
			continue
		}
		config := remoting.TopicConfig{ReadQueueNums: q.ReadQueueNums, WriteQueueNums: q.WriteQueueNums, Perm: q.Perm, TopicSysFlag: q.TopicSysFlag}
		if err := r.mergeTopics(r.groups[at], map[string]remoting.TopicConfig{topic: config}, true); err != nil {
			return err
		}
	}
	return nil
}

// deleteTopic deletes from one cluster, or from all if none is named.
func (r *registry) deleteTopic(topic, cluster string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range r.groups {
		if _, known := g.topics[topic]; known && (cluster == "" || cluster == g.data.Cluster) {
			delete(g.topics, topic)
			r.topicBytes -= len(topic) + topicOverhead
		}
	}
}

// setWritable changes the permission of all of a broker's topics, and returns how many there are.
func (r *registry) setWritable(name string, writable bool) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	topics := r.group(name).topics
	for topic, queues := range topics {
		if queues.Perm &^= remoting.PermWrite; writable {
			queues.Perm |= remoting.PermRead | remoting.PermWrite
		}
		topics[topic] = queues
	}
	return len(topics)
}

func (r *registry) setLocalWritable(writable bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.localWriteWiped = !writable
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

// topicNames returns the topics that match on some broker, in no order and with repeats.
func (r *registry) topicNames(match func(cluster string, sysFlag int32) bool) (names []string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, g := range r.groups {
		for name, queues := range g.topics {
			if match(g.data.Cluster, queues.TopicSysFlag) {
				names = append(names, name)
			}
		}
	}
	return names
}

// fillRoute adds the registered brokers that have a topic to route. If local is not nil it is the local broker, which has the
// topic too, and it takes its place among them.
func (r *registry) fillRoute(route *remoting.TopicRoute, topic string, local *remoting.BrokerData, localQueues remoting.QueueData) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, g := range r.groups {
		if queues, has := g.topics[topic]; has {
			route.Brokers, route.Queues = append(route.Brokers, g.data), append(route.Queues, queues)
		}
	}
	if local == nil {
		return
	}
	if r.localWriteWiped {
		localQueues.Perm &^= remoting.PermWrite
	}
	broker := *local
	if at, found := r.search(local.BrokerName); found {
		broker = withReplicas(broker, r.groups[at].data)
	}
	at, listed := slices.BinarySearchFunc(route.Brokers, local.BrokerName, byName)
	end := at
	if listed {
		end++
	}
	route.Brokers, route.Queues = slices.Replace(route.Brokers, at, end, broker), slices.Replace(route.Queues, at, end, localQueues)
}

func byName(broker remoting.BrokerData, name string) int {
	return strings.Compare(broker.BrokerName, name)
}

// withReplicas adds the brokers that have registered under the local broker's name.
func withReplicas(local, replicas remoting.BrokerData) remoting.BrokerData {
	addrs := maps.Clone(replicas.Addrs)
	maps.Copy(addrs, local.Addrs)
	local.Addrs = addrs
	return local
}
