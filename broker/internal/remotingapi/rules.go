package remotingapi

import (
	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

// rule says what a request needs under access control. It must read the names exactly as the handler does.
type rule struct {
	open  bool // it needs no credentials
	check func(*session, access.Caller, *remoting.Command) error
}

const read = access.Sub | access.Get

var (
	anyUser   = rule{check: func(*session, access.Caller, *remoting.Command) error { return nil }}
	superUser = rule{check: func(_ *session, caller access.Caller, _ *remoting.Command) error { return caller.CheckSuper() }}
	consuming = inHeader(topicIn("topic", access.Sub), groupIn("consumerGroup", access.Sub))
)

// rules has an entry for each route. Handlers that find a record by its offset also check its topic.
var rules = map[remoting.RequestCode]rule{
	remoting.SendMessage:        sending(longSendFields.topic),
	remoting.SendMessageV2:      sending(shortSendFields.topic),
	remoting.SendBatchMessage:   sending(shortSendFields.topic),
	remoting.SendReplyMessage:   sending(longSendFields.topic),
	remoting.SendReplyMessageV2: sending(shortSendFields.topic),
	remoting.EndTransaction:     {check: mayEndTransaction},
	remoting.RecallMessage:      inHeader(topicIn("topic", access.Pub)),

	remoting.Heartbeat:              inBody(heartbeatNeeds),
	remoting.UnregisterClient:       anyUser, // it affects only the connection that it comes on
	remoting.CheckClientConfig:      anyUser,
	remoting.GetConsumerListByGroup: inHeader(groupIn("consumerGroup", read)),
	remoting.LockBatchMQ:            inBody(lockNeeds),
	remoting.UnlockBatchMQ:          inBody(lockNeeds),

	remoting.PullMessage:         consuming,
	remoting.LitePullMessage:     consuming,
	remoting.ConsumerSendMsgBack: inHeader(groupIn("group", access.Sub)),

	remoting.QueryAssignment:            inBody(placeNeeds(access.Sub, access.Sub)),
	remoting.SetMessageRequestMode:      inBody(placeNeeds(read|access.Update, access.Update)),
	remoting.PopMessage:                 consuming,
	remoting.AckMessage:                 consuming,
	remoting.BatchAckMessage:            inBody(batchAckNeeds),
	remoting.ChangeMessageInvisibleTime: consuming,

	remoting.QueryConsumerOffset:       inHeader(topicIn("topic", read), groupIn("consumerGroup", read)),
	remoting.UpdateConsumerOffset:      inHeader(topicIn("topic", access.Sub|access.Update), groupIn("consumerGroup", access.Sub|access.Update)),
	remoting.GetMaxOffset:              inHeader(topicIn("topic", read)),
	remoting.GetMinOffset:              inHeader(topicIn("topic", read)),
	remoting.SearchOffsetByTimestamp:   inHeader(topicIn("topic", read)),
	remoting.GetEarliestMsgStoreTime:   inHeader(topicIn("topic", read)),
	remoting.InvokeBrokerToResetOffset: inHeader(topicIn("topic", access.Update), groupIn("group", access.Update)),

	remoting.QueryMessage:    inHeader(topicIn("topic", read)),
	remoting.ViewMessageByID: anyUser,

	remoting.UpdateAndCreateTopic:     inHeader(topicIn("topic", access.Create)),
	remoting.UpdateAndCreateTopicList: inBody(topicListNeeds),
	remoting.DeleteTopicInBroker:      inHeader(topicIn("topic", access.Delete)),
	remoting.GetTopicConfig:           inHeader(topicIn("topic", read)),
	remoting.GetTopicStatsInfo:        inHeader(topicIn("topic", read)),
	remoting.QueryTopicConsumeByWho:   inHeader(topicIn("topic", access.Get)),
	remoting.GetAllTopicConfig:        onCluster(access.List | access.Get),

	remoting.UpdateAndCreateSubscriptionGroup:     inBody(groupNeeds),
	remoting.UpdateAndCreateSubscriptionGroupList: inBody(groupListNeeds),
	remoting.DeleteSubscriptionGroup:              inHeader(groupIn("groupName", access.Delete)),
	remoting.GetSubscriptionGroupConfig:           inHeader(groupIn("group", read)),
	remoting.GetAllSubscriptionGroupConfig:        onCluster(access.List | access.Get),
	remoting.GetConsumeStats:                      inHeader(groupIn("consumerGroup", access.Get)),
	remoting.QueryTopicsByConsumer:                inHeader(groupIn("group", access.Get)),

	remoting.GetConsumerConnectionList:       inHeader(groupIn("consumerGroup", access.Get)),
	remoting.GetConsumerRunningInfo:          inHeader(groupIn("consumerGroup", access.Get)),
	remoting.InvokeBrokerToGetConsumerStatus: inHeader(groupIn("group", access.Get)),
	remoting.ConsumeMessageDirectly:          inHeader(groupIn("consumerGroup", access.Sub|access.Update)),
	remoting.GetProducerConnectionList:       onCluster(access.Get),
	remoting.GetAllProducerInfo:              onCluster(access.Get),

	remoting.GetBrokerConfig:              onCluster(access.Get),
	remoting.UpdateBrokerConfig:           onCluster(access.Update),
	remoting.GetBrokerRuntimeInfo:         onCluster(access.Get),
	remoting.ViewBrokerStatsData:          onCluster(access.Get),
	remoting.GetBrokerConsumeStats:        onCluster(access.Get),
	remoting.GetSystemTopicListFromBroker: onCluster(access.List | access.Get),
	remoting.CleanExpiredConsumeQueue:     onCluster(access.Update),
	remoting.DeleteExpiredCommitLog:       onCluster(access.Update),
	remoting.CleanUnusedTopic:             onCluster(access.Update),
	remoting.ResumeCheckHalfMessage:       anyUser,

	remoting.AuthCreateUser: superUser,
	remoting.AuthUpdateUser: superUser,
	remoting.AuthDeleteUser: superUser,
	remoting.AuthGetUser:    onCluster(access.Get),
	remoting.AuthListUser:   onCluster(access.Get),
	remoting.AuthCreateACL:  superUser,
	remoting.AuthUpdateACL:  superUser,
	remoting.AuthDeleteACL:  superUser,
	remoting.AuthGetACL:     onCluster(access.Get),
	remoting.AuthListACL:    onCluster(access.Get),

	remoting.CheckReadiness:    {open: true},
	remoting.SettleTransaction: anyUser,
	remoting.Inspect:           anyUser, // each view has its own need
}

// headerNeed is a need on the resource that a header field names.
type headerNeed struct {
	field   string
	on      func(string, access.Action) access.Need
	actions access.Action
}

func topicIn(field string, actions access.Action) headerNeed {
	return headerNeed{field, access.OnTopic, actions}
}

func groupIn(field string, actions access.Action) headerNeed {
	return headerNeed{field, access.OnGroup, actions}
}

func inHeader(needs ...headerNeed) rule {
	return rule{check: func(_ *session, caller access.Caller, request *remoting.Command) error {
		for _, need := range needs {
			if err := caller.Check(need.on(string(request.Field(need.field)), need.actions)); err != nil {
				return err
			}
		}
		return nil
	}}
}

func inBody[Body any](needs func(Body) []access.Need) rule {
	return rule{check: func(_ *session, caller access.Caller, request *remoting.Command) error {
		var body Body
		if err := readLoopBody(request, &body); err != nil {
			return err
		}
		return caller.Check(needs(body)...)
	}}
}

func onCluster(actions access.Action) rule {
	return rule{check: func(_ *session, caller access.Caller, _ *remoting.Command) error {
		return caller.Check(access.OnCluster(actions))
	}}
}

func sending(field string) rule {
	return rule{check: func(s *session, caller access.Caller, request *remoting.Command) error {
		fields := request.Reader()
		topic := fields.OptionalBytes(field)
		if len(topic) > 0 && string(topic) == s.guard.allowedTopic {
			return nil
		}
		name := string(topic)
		err := caller.Check(access.OnTopic(name, access.Pub))
		if err == nil && len(name) <= 255 {
			s.guard.allowedTopic = name
		}
		return err
	}}
}

// mayEndTransaction goes by the half's own topic, since the one in the header is the client's word.
func mayEndTransaction(s *session, caller access.Caller, request *remoting.Command) error {
	fields := request.Reader()
	id, topic := fields.Int64("commitLogOffset"), ""
	_, err := s.core.Store.Update(func(tx *store.Tx) (err error) {
		topic, err = s.core.Transactions.Topic(tx, id)
		return err
	})
	if err != nil || topic == "" {
		return err
	}
	return caller.Check(access.OnTopic(topic, access.Pub))
}

func heartbeatNeeds(beat remoting.HeartbeatData) (needs []access.Need) {
	for _, consumer := range beat.Consumers {
		needs = append(needs, access.OnGroup(consumer.GroupName, access.Sub))
		for _, subscription := range consumer.Subscriptions {
			needs = append(needs, access.OnTopic(subscription.Topic, access.Sub))
		}
	}
	return needs
}

func lockNeeds(body remoting.LockBatchRequest) []access.Need {
	needs := []access.Need{access.OnGroup(body.ConsumerGroup, access.Sub)}
	for _, queue := range body.Queues {
		needs = append(needs, access.OnTopic(queue.Topic, access.Sub))
	}
	return needs
}

type placeBody struct {
	Topic string `json:"topic"`
	Group string `json:"consumerGroup"`
}

func placeNeeds(onTopic, onGroup access.Action) func(placeBody) []access.Need {
	return func(body placeBody) []access.Need {
		return []access.Need{access.OnTopic(body.Topic, onTopic), access.OnGroup(body.Group, onGroup)}
	}
}

func batchAckNeeds(body struct{ Acks []batchAck }) (needs []access.Need) {
	for _, ack := range body.Acks {
		needs = append(needs, access.OnTopic(ack.Topic, access.Sub), access.OnGroup(ack.Group, access.Sub))
	}
	return needs
}

func topicListNeeds(body topicList) (needs []access.Need) {
	for _, topic := range body.Topics {
		needs = append(needs, access.OnTopic(topic.TopicName, access.Create))
	}
	return needs
}

func groupNeeds(group remoting.SubscriptionGroupConfig) []access.Need {
	return []access.Need{access.OnGroup(group.GroupName, access.Create)}
}

func groupListNeeds(body groupList) (needs []access.Need) {
	for _, group := range body.Groups {
		needs = append(needs, groupNeeds(group)...)
	}
	return needs
}
