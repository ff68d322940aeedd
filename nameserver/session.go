package nameserver

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/rocketlet/rocketlet/remoting"
)

type handler struct {
	serve   func(*session, *remoting.Command) *remoting.Command
	changes bool
}

// handlers has every request but the one for a route, which is answered without building a command.
var handlers = map[remoting.RequestCode]handler{
	remoting.RegisterBroker:                {(*session).registerBroker, true},
	remoting.UnregisterBroker:              {(*session).unregisterBroker, true},
	remoting.QueryDataVersion:              {(*session).queryDataVersion, true},
	remoting.BrokerHeartbeat:               {(*session).brokerHeartbeat, true},
	remoting.WipeWritePermOfBroker:         {(*session).wipeWritePerm, true},
	remoting.AddWritePermOfBroker:          {(*session).addWritePerm, true},
	remoting.RegisterTopicInNamesrv:        {(*session).registerTopic, true},
	remoting.DeleteTopicInNamesrv:          {(*session).deleteTopic, true},
	remoting.PutKVConfig:                   {(*session).putKV, true},
	remoting.DeleteKVConfig:                {(*session).deleteKV, true},
	remoting.UpdateNamesrvConfig:           {(*session).updateSettings, true},
	remoting.GetBrokerClusterInfo:          {(*session).clusterInfo, false},
	remoting.GetBrokerMemberGroup:          {(*session).memberGroup, false},
	remoting.GetAllTopicListFromNameserver: {(*session).allTopics, false},
	remoting.GetTopicsByCluster:            {(*session).topicsByCluster, false},
	remoting.GetSystemTopicListFromNS:      {(*session).systemTopics, false},
	remoting.GetUnitTopicList:              {topicsByFlags(flagUnit, flagUnit), false},
	remoting.GetHasUnitSubTopicList:        {topicsByFlags(flagUnitSub, flagUnitSub), false},
	remoting.GetHasUnitSubUnunitTopicList:  {topicsByFlags(flagUnit|flagUnitSub, flagUnitSub), false},
	remoting.GetKVConfig:                   {(*session).getKV, false},
	remoting.GetKVListByNamespace:          {(*session).listKV, false},
	remoting.GetNamesrvConfig:              {(*session).getSettings, false},
}

// ServedCodes lists the requests that a nameserver answers, in order. Any other gets REQUEST_CODE_NOT_SUPPORTED.
func ServedCodes() []remoting.RequestCode {
	codes := append(slices.Collect(maps.Keys(handlers)), remoting.GetRouteInfoByTopic)
	slices.Sort(codes)
	return codes
}

// session serves one connection.
type session struct {
	*Server
	conn          *remoting.Conn
	local, remote netip.AddrPort
	// registered spares the closing of a client's connection a search of the registry.
	registered bool

	// Reused from one route to the next.
	route      remoting.TopicRoute
	localAddrs remoting.BrokerAddrs
	reply      []byte
}

func (s *session) Handle(request *remoting.Command) {
	if request.RequestCode() == remoting.GetRouteInfoByTopic {
		s.writeRoute(request)
		return
	}
	s.conn.Write(request.Envelope().Append(nil, s.answer(request)))
}

func (s *session) answer(request *remoting.Command) *remoting.Command {
	h, served := handlers[request.RequestCode()]
	if !served {
		return remoting.NotSupported(request.RequestCode())
	}
	if h.changes && s.options.Guard != nil {
		if err := s.options.Guard(s.conn, request); err != nil {
			return remoting.NewResponse(remoting.NoPermission, err.Error())
		}
	}
	return h.serve(s, request)
}

func (s *session) Flush() {}

func (s *session) Close() {
	if s.registered {
		s.registry.remove("its connection closed", func(m *member) bool { return m.conn == s.conn })
	}
}

func success() *remoting.Command { return remoting.NewResponse(remoting.Success, "") }

// outcome returns SUCCESS for nil, and otherwise SYSTEM_ERROR with the cause.
func outcome(err error) *remoting.Command {
	if err != nil {
		return remoting.NewResponse(remoting.SystemError, err.Error())
	}
	return success()
}
