package nameserver

import (
	"errors"
	"maps"
	"slices"

	"github.com/rocketlet/rocketlet/remoting"
)

// The bits of a topic's sysFlag.
const (
	flagUnit    = 1
	flagUnitSub = 2
)

func (s *session) registerTopic(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	topic := fields.String("topic")
	var route remoting.TopicRoute
	if err := errors.Join(fields.Err(), remoting.UnmarshalBody(request.Body, &route)); err != nil {
		return outcome(err)
	}
	return outcome(s.registry.addTopic(topic, route.Queues))
}

// deleteTopic leaves the local broker alone: its route goes when the topic is deleted there, which admin tools do first.
func (s *session) deleteTopic(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	if topic := fields.String("topic"); fields.Err() == nil {
		s.registry.deleteTopic(topic, fields.OptionalString("clusterName"))
	}
	return outcome(fields.Err())
}

func (s *session) allTopics(*remoting.Command) *remoting.Command {
	return s.listTopics(func(string) bool { return true })
}

func (s *session) topicsByCluster(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	wanted := fields.String("cluster")
	if err := fields.Err(); err != nil {
		return outcome(err)
	}
	return s.listTopics(func(cluster string) bool { return cluster == wanted })
}

func (s *session) listTopics(inCluster func(string) bool) *remoting.Command {
	names := s.registry.topicNames(func(cluster string, _ int32) bool { return inCluster(cluster) })
	if local := s.options.Local; local != nil {
		if cluster, _ := local.Identity(); inCluster(cluster) {
			names = append(names, local.TopicNames()...)
		}
	}
	return topicList(names, "")
}

// topicsByFlags lists the topics whose sysFlag, under mask, equals want.
func topicsByFlags(mask, want int32) func(*session, *remoting.Command) *remoting.Command {
	return func(s *session, _ *remoting.Command) *remoting.Command {
		names := s.registry.topicNames(func(_ string, sysFlag int32) bool { return sysFlag&mask == want })
		if local := s.options.Local; local != nil {
			for _, name := range local.TopicNames() {
				if topic, has := local.Topic(name); has && topic.TopicSysFlag&mask == want {
					names = append(names, name)
				}
			}
		}
		return topicList(names, "")
	}
}

// systemTopics lists the names of clusters and brokers, and a broker to ask for the rest.
func (s *session) systemTopics(*remoting.Command) *remoting.Command {
	var (
		names []string
		addr  string
	)
	for _, broker := range s.brokers() {
		names = append(names, broker.Cluster, broker.BrokerName)
		if addr == "" {
			addr = broker.Addrs[slices.Min(slices.Collect(maps.Keys(broker.Addrs)))]
		}
	}
	return topicList(names, addr)
}

func topicList(names []string, brokerAddr string) *remoting.Command {
	slices.Sort(names)
	return remoting.JSONResponse(remoting.TopicList{Topics: slices.Compact(names), BrokerAddr: brokerAddr})
}
