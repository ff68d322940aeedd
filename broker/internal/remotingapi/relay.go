package remotingapi

import (
	"context"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// relayTimeout is how long a consumer may take to answer an operator's question.
const relayTimeout = 10 * time.Second

func (s *session) consumerRunningInfo(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	return s.relay(&fields, remoting.NewRequest(remoting.GetConsumerRunningInfo).WithBool("jstackEnable", fields.BoolOr("jstackEnable", false)))
}

// consumeDirectly has one consumer handle a stored message, outside its queues and offsets.
func (s *session) consumeDirectly(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	var m store.Message
	if err := s.findByOffsetID(&m, &fields); err != nil {
		return nil, err
	}
	message.StampStoreHost(m.Encoded, s.storeHost())
	return s.relay(&fields, remoting.NewRequest(remoting.ConsumeMessageDirectly).WithBody(m.Encoded).
		With("msgId", fields.String("msgId")).With("topic", string(m.Topic)).With("brokerName", s.core.Settings().BrokerName))
}

// relay puts a question to the group member that the fields name. Its answer goes back unread: clients write
// bodies that are not JSON.
func (s *session) relay(fields *remoting.FieldReader, question *remoting.Command) (*remoting.Command, error) {
	group, id := fields.String("consumerGroup"), fields.String("clientId")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	for _, member := range s.core.Clients.Members(group) {
		consumer, speaksRemoting := member.Client.Peer.(*session)
		if member.ID != id || !speaksRemoting {
			continue
		}
		ctx, cancel := context.WithTimeout(s.ctx, relayTimeout)
		answer, err := consumer.conn.Call(ctx, question.With("consumerGroup", group).With("clientId", id))
		cancel()
		if err != nil {
			return nil, refusal.Failed.Errorf("the client %.255q did not answer: %v", id, err)
		}
		return remoting.NewResponse(answer.ResponseCode(), string(answer.Remark)).WithBody(answer.Body), nil
	}
	return nil, refusal.Failed.Errorf("the group %.255q has no remoting client %.255q online", group, id)
}
