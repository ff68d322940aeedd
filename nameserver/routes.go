package nameserver

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/rocketlet/rocketlet/remoting"
)

const (
	// standardJSONSince is the version of Java 4.9.4, from which Apache quotes the broker ids in a route.
	standardJSONSince = 401
	// maxKeptReply keeps an idle connection small after one large route.
	maxKeptReply = 4 << 10
)

// writeRoute answers GET_ROUTEINFO_BY_TOPIC. A topic that no live broker has gets TOPIC_NOT_EXIST, never an empty route,
// which would stop producers from falling back to TBW102.
func (s *session) writeRoute(request *remoting.Command) {
	fields := request.Reader()
	topic := fields.String("topic")
	standard := request.Version >= standardJSONSince || fields.BoolOr("acceptStandardJsonOnly", false)
	if err := fields.Err(); err != nil {
		s.reply = request.Envelope().Reply(s.reply[:0], remoting.SystemError, err.Error())
	} else if route := s.findRoute(topic); len(route.Brokers) == 0 {
		remark := fmt.Sprintf("No topic route info in name server for the topic: %.255s", topic)
		s.reply = request.Envelope().Reply(s.reply[:0], remoting.TopicNotExist, remark)
	} else {
		frame := remoting.BeginResponse(s.reply[:0], request.Envelope(), remoting.Success, "")
		s.reply = frame.Finish(route.AppendJSON(frame.EndHeader(), standard))
	}
	s.conn.Write(s.reply)
	if cap(s.reply) > maxKeptReply {
		s.reply, s.route = nil, remoting.TopicRoute{}
	}
}

// Route returns a topic's route as the client whose socket has these ends would get it.
func (s *Server) Route(topic string, local, remote netip.AddrPort) remoting.TopicRoute {
	return *(&session{Server: s, local: local, remote: remote}).findRoute(topic)
}

func (s *session) findRoute(topic string) *remoting.TopicRoute {
	s.route = remoting.TopicRoute{Brokers: s.route.Brokers[:0], Queues: s.route.Queues[:0]}
	var (
		local  *remoting.BrokerData
		queues remoting.QueueData
	)
	if s.options.Local != nil {
		if config, has := s.options.Local.Topic(topic); has {
			broker := s.localBroker()
			local, queues = &broker, config.QueueData(broker.BrokerName)
		}
	}
	s.registry.fillRoute(&s.route, topic, local, queues)
	if s.settings.orderMessageEnable.Load() {
		s.route.OrderTopicConf, _ = s.kv.get(orderTopicNamespace, topic)
	}
	return &s.route
}

// localBroker describes the local broker as this connection's peer can reach it.
func (s *session) localBroker() remoting.BrokerData {
	if s.localAddrs == nil {
		s.localAddrs = remoting.BrokerAddrs{}
	}
	s.localAddrs[remoting.MasterID] = s.options.Local.Address(s.local, s.remote)
	cluster, name := s.options.Local.Identity()
	return remoting.BrokerData{Addrs: s.localAddrs, BrokerName: name, Cluster: cluster}
}

func (s *session) isLocal(brokerName string) bool {
	if s.options.Local == nil {
		return false
	}
	_, name := s.options.Local.Identity()
	return name == brokerName
}

// brokers returns all brokers, the local one included, by name.
func (s *session) brokers() []remoting.BrokerData {
	brokers := s.registry.brokers()
	if s.options.Local == nil {
		return brokers
	}
	local := s.localBroker()
	at, found := slices.BinarySearchFunc(brokers, local.BrokerName, byName)
	if !found {
		return slices.Insert(brokers, at, local)
	}
	brokers[at] = withReplicas(local, brokers[at])
	return brokers
}

func (s *session) clusterInfo(*remoting.Command) *remoting.Command {
	info := remoting.ClusterInfo{Brokers: remoting.Table[remoting.BrokerData]{}, Clusters: remoting.Table[remoting.List[string]]{}}
	for _, broker := range s.brokers() {
		info.Brokers[broker.BrokerName] = broker
		info.Clusters[broker.Cluster] = append(info.Clusters[broker.Cluster], broker.BrokerName)
	}
	return remoting.JSONResponse(info)
}

func (s *session) memberGroup(request *remoting.Command) *remoting.Command {
	fields := request.Reader()
	group := remoting.BrokerData{Cluster: fields.String("clusterName"), BrokerName: fields.String("brokerName")}
	if err := fields.Err(); err != nil {
		return outcome(err)
	}
	brokers := s.brokers()
	if at, found := slices.BinarySearchFunc(brokers, group.BrokerName, byName); found {
		group.Addrs = brokers[at].Addrs
	}
	return remoting.JSONResponse(map[string]remoting.BrokerData{"brokerMemberGroup": group})
}
