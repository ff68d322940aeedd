package grpcapi

import (
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// maxSendMessages bounds the work of one request. The official clients send one.
const maxSendMessages = 1024

// workspace is the memory for storing one request's messages.
type workspace struct {
	sender     *produce.Sender
	send       produce.Send
	properties message.Properties
}

func sendAccess(request *mqpb.SendMessageRequest) Access {
	if len(request.Messages) == 0 {
		return Access{Action: Publish}
	}
	return publishing(request.Messages[0].Topic)
}

// send stores nothing if any message fails its checks. After those, each has a result of its own.
func (c *call) send(request *mqpb.SendMessageRequest) (any, error) {
	topic, err := c.checkSend(request.Messages)
	if err != nil {
		return nil, err
	}
	effect := c.core.Faults().On(api.Send, topic.Name, topic.Name)
	if err := c.suffer(effect); err != nil {
		return nil, err
	}
	response, commit := c.storeAll(request.Messages, topic)
	if err = c.committed(commit, nil); err == nil && effect.LoseReply {
		<-c.ctx.Done()
		err = c.ctx.Err()
	}
	return response, err
}

func (c *call) checkSend(messages []*mqpb.Message) (*topics.Topic, error) {
	if len(messages) == 0 {
		return nil, refuse(mqpb.Code_MESSAGE_CORRUPTED, "no message to send")
	}
	name := messages[0].Topic.GetName()
	if len(messages) > maxSendMessages {
		return nil, refuse(mqpb.Code_BAD_REQUEST, "a request has at most %d messages, not %d", maxSendMessages, len(messages))
	}
	if slices.ContainsFunc(messages, func(m *mqpb.Message) bool { return m.Topic.GetName() != name }) {
		return nil, refuse(mqpb.Code_MESSAGE_CORRUPTED, "topic in message is not same")
	}
	topic, err := c.core.UseTopic(name)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, m := range messages {
		if err := c.check(m, topic); err != nil {
			return nil, err
		}
		body, err := c.plainBody(m)
		if err != nil {
			return nil, err
		}
		if total += len(body); total > remoting.MaxFrameSize {
			return nil, refuse(mqpb.Code_MESSAGE_BODY_TOO_LARGE, "the bodies of one request cannot exceed %d bytes", remoting.MaxFrameSize)
		}
		if grown := len(body) - len(m.Body); grown > 0 {
			c.charge(grown)
		}
		m.Body = body
	}
	return topic, nil
}

func (c *call) storeAll(messages []*mqpb.Message, topic *topics.Topic) (response *mqpb.SendMessageResponse, commit int64) {
	w := c.door.workspaces.Get().(*workspace)
	defer c.door.workspaces.Put(w)
	response = &mqpb.SendMessageResponse{Entries: make([]*mqpb.SendResultEntry, len(messages))}
	// The queue that a client names is ignored, since not all name one. A request's messages stay together.
	anyQueue := rand.Int32N(max(topic.WriteQueues, 1))
	for i, m := range messages {
		receipt, err := c.store(w, m, topic, anyQueue)
		entry := &mqpb.SendResultEntry{Status: statusOf(err), MessageId: m.SystemProperties.MessageId}
		if err == nil {
			entry.TransactionId, entry.Offset, entry.RecallHandle = entry.MessageId, receipt.QueueOffset, string(receipt.RecallHandle)
			commit = receipt.Commit
		}
		response.Entries[i], response.Status = entry, combine(response.Status, entry.Status)
	}
	w.send = produce.Send{}
	return response, commit
}

func (c *call) store(w *workspace, m *mqpb.Message, topic *topics.Topic, queue int32) (*produce.Receipt, error) {
	system := m.SystemProperties
	if group := system.GetMessageGroup(); group != "" {
		queue = queueOfGroup(group, topic.WriteQueues)
	}
	w.properties = appendProperties(w.properties[:0], m)
	w.send = produce.Send{MaxReconsumeTimes: -1, Record: message.Record{
		Topic: topic.NameBytes, QueueID: queue, Body: m.Body, Properties: w.properties, BornHost: c.Address}}
	if system.BornTimestamp != nil {
		w.send.BornTime = system.BornTimestamp.AsTime().UnixMilli()
	} else {
		w.send.BornTime = c.core.Now().UnixMilli()
	}
	if system.MessageType == mqpb.MessageType_TRANSACTION {
		w.send.SysFlag, w.send.Client = message.FlagPrepared, c.asProducer(topic.Name)
	}
	return w.sender.Send(&w.send)
}

// asProducer returns the client that checks of its transaction go to, or nil if it has no stream for them yet.
func (c *call) asProducer(topic string) *clients.Client {
	if s, err := c.session(); err == nil && s.produces(topic) {
		return s.client
	}
	return nil
}

// queueOfGroup is Lamping and Veach's jump consistent hash, so that adding a queue moves few groups.
func queueOfGroup(group string, queues int32) (queue int32) {
	for state, next := xxhash.Sum64String(group), int64(0); next < int64(queues); {
		queue, state = int32(next), state*2862933555777941757+1
		next = int64(float64(next+1) * (1 << 31) / float64(state>>33+1))
	}
	return queue
}

// recall passes on a handle of another broker's, since clients recall at the endpoint that they were given.
func (c *call) recall(request *mqpb.RecallMessageRequest) (any, error) {
	topic, handle := request.Topic.GetName(), request.RecallHandle
	if owner := timer.BrokerOfHandle(handle); owner != c.core.Settings().BrokerName {
		if _, addresses := c.masters(topic); addresses[owner] != "" {
			answer, err := c.door.options.Host.AskBroker(c.ctx, addresses[owner],
				remoting.NewRequest(remoting.RecallMessage).With("topic", topic).With("recallHandle", handle))
			if err != nil {
				return nil, err
			}
			fields := answer.Reader()
			return &mqpb.RecallMessageResponse{Status: statusOK, MessageId: validText(fields.OptionalString("msgId"))}, nil
		}
	}
	id, err := c.core.Timers.Recall(c.ctx, topic, handle)
	return &mqpb.RecallMessageResponse{Status: statusOK, MessageId: validText(id)}, err
}
