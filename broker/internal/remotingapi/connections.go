package remotingapi

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// relayTimeout leaves a consumer time to run its listener on a message.
const relayTimeout = 10 * time.Second

type connection struct {
	ClientID string `json:"clientId"`
	Address  string `json:"clientAddr"`
	Language string `json:"language"`
	Version  int32  `json:"version"`
}

func connectionOf(who clients.Identity, client *clients.Client) connection {
	if who.Language == "" { // it has sent, but not yet a heartbeat
		who.Language = remoting.LanguageOther.String()
	}
	return connection{who.ID, client.Address.String(), who.Language, who.Version}
}

func keyOf[V comparable](table map[string]V, value V, fallback string) string {
	for key, candidate := range table {
		if candidate == value {
			return key
		}
	}
	return fallback
}

func subscriptionData(subscription clients.Subscription) remoting.SubscriptionData {
	data := remoting.SubscriptionData{Topic: subscription.Topic, SubString: subscription.Expression, ExpressionType: subscription.Kind, SubVersion: subscription.Version}
	for tag := range strings.SplitSeq(subscription.Expression, "||") {
		if tag = strings.TrimSpace(tag); tag != "" && tag != "*" && !subscription.IsSQL() {
			data.Tags = append(data.Tags, tag)
		}
	}
	return data
}

func (s *session) consumerConnections(request *remoting.Command) (*remoting.Command, error) {
	group := string(request.Field("consumerGroup"))
	members := s.core.Clients.Members(group)
	if len(members) == 0 {
		return nil, refusal.Offline.Errorf("the consumer group %.255q is not online", group)
	}
	var connections []connection
	subscriptions := remoting.Table[remoting.SubscriptionData]{}
	for _, member := range members {
		connections = append(connections, connectionOf(member.Identity, member.Client))
		for topic, subscription := range member.Subscriptions {
			subscriptions[topic] = subscriptionData(subscription)
		}
	}
	newest, model := members[len(members)-1], remoting.Clustering
	if newest.Broadcast {
		model = remoting.Broadcasting
	}
	return remoting.JSONResponse(map[string]any{"connectionSet": connections, "subscriptionTable": subscriptions, "messageModel": model,
		"consumeType": keyOf(consumeModes, newest.Mode, remoting.ConsumePassively), "consumeFromWhere": keyOf(starts, newest.Start, remoting.ConsumeFromLastOffset)}), nil
}

func (s *session) producerConnections(request *remoting.Command) (*remoting.Command, error) {
	group := string(request.Field("producerGroup"))
	var connections []connection
	for _, client := range s.core.Clients.Producers(group) {
		connections = append(connections, connectionOf(s.core.Clients.Describe(client).Identity, client))
	}
	if len(connections) == 0 {
		return nil, refusal.Failed.Errorf("the producer group %.255q is not online", group)
	}
	return remoting.JSONResponse(map[string]any{"connectionSet": connections}), nil
}

func (s *session) allProducers(*remoting.Command) (*remoting.Command, error) {
	byGroup := remoting.Table[[]map[string]any]{}
	for _, info := range s.core.Clients.All() {
		c := connectionOf(info.Identity, info.Client)
		for _, group := range info.Producers {
			byGroup[group] = append(byGroup[group], map[string]any{"clientId": c.ClientID, "remoteIP": c.Address,
				"language": c.Language, "version": c.Version, "lastUpdateTimestamp": max(info.Heartbeat.UnixMilli(), 0)})
		}
	}
	return remoting.JSONResponse(map[string]any{"data": byGroup}), nil
}

// relay puts a question to a member of a group. Its answer is passed on unread, since not every client writes JSON.
func (s *session) relay(group, clientID string, question *remoting.Command) (*remoting.Command, error) {
	members := s.core.Clients.Members(group)
	at := slices.IndexFunc(members, func(m *clients.Member) bool { return m.ID == clientID })
	if at < 0 {
		return nil, refusal.Failed.Errorf("the consumer %.255q of the group %.255q is not online", clientID, group)
	}
	peer, isRemoting := members[at].Client.Peer.(*session)
	if !isRemoting {
		return nil, refusal.Unsupported.Errorf("the consumer %.255q uses gRPC, which has no such question", clientID)
	}
	ctx, cancel := context.WithTimeout(s.ctx, relayTimeout)
	defer cancel()
	answer, err := peer.conn.Call(ctx, question)
	if err != nil {
		return nil, refusal.Failed.Errorf("the consumer %.255q did not answer: %v", clientID, err)
	}
	return answer, nil
}

func (s *session) consumerRunningInfo(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	group, clientID := fields.String("consumerGroup"), fields.String("clientId")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	return s.relay(group, clientID, remoting.NewRequest(remoting.GetConsumerRunningInfo).
		With("consumerGroup", group).With("clientId", clientID).WithBool("jstackEnable", fields.BoolOr("jstackEnable", false)))
}

// consumerStatus gathers the offsets that a group's members hold in memory.
func (s *session) consumerStatus(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	group, topic, only := fields.String("group"), fields.String("topic"), fields.OptionalString("clientAddr")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	byClient := remoting.Table[remoting.QueueMap[int64]]{}
	for _, id := range s.core.Clients.MemberIDs(group) {
		if only != "" && only != id {
			continue
		}
		answer, err := s.relay(group, id, remoting.NewRequest(remoting.GetConsumerStatusFromClient).With("group", group).With("topic", topic))
		if err != nil || answer.Err() != nil {
			return answer, err
		}
		var status struct {
			Offsets remoting.QueueMap[int64] `json:"messageQueueTable"`
		}
		if err := remoting.UnmarshalBody(answer.Body, &status); err != nil {
			return nil, err
		}
		byClient[id] = status.Offsets
	}
	if len(byClient) == 0 {
		return nil, refusal.Failed.Errorf("no such consumer of the group %.255q is online", group)
	}
	return remoting.JSONResponse(map[string]any{"consumerTable": byClient, "messageQueueTable": struct{}{}}), nil
}

func (s *session) consumeDirectly(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	group, clientID, id := fields.String("consumerGroup"), fields.String("clientId"), fields.String("msgId")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	m, err := s.findByOffsetID(request, id, access.Sub|access.Get)
	if err != nil {
		return nil, err
	}
	message.StampStoreHost(m.Encoded, s.storeHost())
	return s.relay(group, clientID, remoting.NewRequest(remoting.ConsumeMessageDirectly).WithBody(m.Encoded).
		With("consumerGroup", group).With("clientId", clientID).With("msgId", id).With("topic", string(m.Topic)).
		With("brokerName", s.core.Settings().BrokerName))
}
