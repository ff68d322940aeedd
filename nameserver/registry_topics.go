package nameserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/remoting"
)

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
