package remotingapi

import (
	"context"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// sendFields names a send's header fields, which come in a long and a short spelling.
type sendFields struct {
	producerGroup, topic, template, templateQueues, queueID, sysFlag, bornTime, flag string
	properties, reconsumeTimes, maxReconsumeTimes, batch                             string
}

var (
	longSendFields = sendFields{"producerGroup", "topic", "defaultTopic", "defaultTopicQueueNums", "queueId", "sysFlag", "bornTimestamp", "flag",
		"properties", "reconsumeTimes", "maxReconsumeTimes", "batch"}
	shortSendFields = sendFields{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "l", "m"}
)

func (s *session) readSend(request *remoting.Command, send *produce.Send) error {
	names := &shortSendFields
	if code := request.RequestCode(); code == remoting.SendMessage || code == remoting.SendReplyMessage {
		names = &longSendFields
	}
	fields := request.Reader()
	*send = produce.Send{Client: s.client}
	send.Body, send.BornHost = request.Body, s.conn.RemoteAddr()
	send.ProducerGroup = fields.OptionalBytes(names.producerGroup)
	if send.Topic = fields.OptionalBytes(names.topic); send.Topic == nil {
		fields.Bytes(names.topic) // a missing field, where an empty one is an illegal name
	}
	send.Template = fields.OptionalBytes(names.template)
	send.TemplateQueues = fields.Int32(names.templateQueues)
	send.QueueID = fields.Int32(names.queueID)
	send.SysFlag = fields.Int32(names.sysFlag)
	send.BornTime = fields.Int64(names.bornTime)
	send.Flag = fields.Int32(names.flag)
	send.Properties = fields.OptionalBytes(names.properties)
	send.ReconsumeTimes = fields.Int32Or(names.reconsumeTimes, 0)
	send.MaxReconsumeTimes = fields.Int32Or(names.maxReconsumeTimes, -1)
	send.Batch = fields.BoolOr(names.batch, false)
	if send.MaxReconsumeTimes == 0 && request.Language == remoting.LanguageGo {
		send.MaxReconsumeTimes = -1 // Go producers say 0 whatever the consumer's limit is
	}
	return fields.Err()
}

// send is the hot path: it allocates nothing, and its answer leaves with the others of its commit.
func (s *session) send(request *remoting.Command) error {
	w := s.workspace()
	if err := s.readSend(request, &w.send); err != nil {
		return err
	}
	receipt, err := w.sender.Send(&w.send)
	if err != nil {
		return err
	}
	w.scratch = s.appendMessageIDs(w.scratch[:0], receipt)
	frame := remoting.BeginResponse(s.beginAck(), request.Envelope(), remoting.Success, "")
	frame.Bytes("msgId", w.scratch)
	frame.Int("queueId", int64(receipt.QueueID))
	frame.Int("queueOffset", receipt.QueueOffset)
	if len(receipt.UniqueKey) > 0 {
		frame.Bytes("transactionId", receipt.UniqueKey)
	}
	if len(receipt.RecallHandle) > 0 {
		frame.Bytes("recallHandle", receipt.RecallHandle)
	}
	frame.String(message.Region, produce.Region)
	frame.String(message.TraceOn, "true")
	s.ackSend(frame.End(nil), receipt.Commit)
	return nil
}

func (s *session) appendMessageIDs(dst []byte, receipt *produce.Receipt) []byte {
	host := s.storeHost()
	for i, position := range receipt.Positions {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = message.AppendOffsetID(dst, host, position)
	}
	return dst
}

// replyPushTimeout is under the 3 s after which an unanswered send crashes some Go clients.
const replyPushTimeout = 2500 * time.Millisecond

// sendReply stores the reply to a request, and pushes it to the client that asked.
func (s *session) sendReply(request *remoting.Command) (*remoting.Command, error) {
	var send produce.Send
	if err := s.readSend(request, &send); err != nil {
		return nil, err
	}
	properties, sent := send.Properties, send
	askerID := properties.Get(message.ReplyToClient)
	if askerID == nil {
		return nil, refusal.Failed.Errorf("the reply has no %s property", message.ReplyToClient)
	}
	var asker *session
	if client := s.core.Clients.ByID(string(askerID)); client != nil {
		asker, _ = client.Peer.(*session)
	}
	if asker == nil {
		return nil, refusal.Failed.Errorf("the client %.255q, which the reply is for, is not connected", askerID)
	}
	send.IsReply = true
	receipt, err := s.core.Producers.NewSender().Send(&send)
	if err != nil {
		return nil, err
	}
	s.core.Store.Flush()

	now := s.core.Now().UnixMilli()
	push := remoting.NewRequest(remoting.PushReplyMessageToClient).WithBody(sent.Body).
		With("producerGroup", string(sent.ProducerGroup)).With("topic", string(sent.Topic)).
		With("defaultTopic", string(sent.Template)).WithInt("defaultTopicQueueNums", int64(sent.TemplateQueues)).
		WithInt("queueId", int64(receipt.QueueID)).WithInt("sysFlag", int64(sent.SysFlag)).WithInt("flag", int64(sent.Flag)).
		WithInt("bornTimestamp", sent.BornTime).WithInt("storeTimestamp", now).
		With("bornHost", sent.BornHost.String()).With("storeHost", asker.storeHost().String()).
		WithInt("reconsumeTimes", int64(sent.ReconsumeTimes)).WithBool("unitMode", false).
		With("properties", string(message.Properties(nil).WithAllOf(properties, message.PushReplyTime).WithInt(message.PushReplyTime, now)))
	ctx, cancel := context.WithTimeout(context.Background(), replyPushTimeout)
	defer cancel()
	answer, err := asker.conn.Call(ctx, push)
	if err == nil {
		err = answer.Err()
	}
	if err != nil {
		return nil, refusal.Failed.Errorf("the reply cannot be pushed to the client %.255q: %v", askerID, err)
	}
	return success().With("msgId", string(s.appendMessageIDs(nil, receipt))).
		WithInt("queueId", int64(receipt.QueueID)).WithInt("queueOffset", receipt.QueueOffset).
		With(message.Region, produce.Region).With(message.TraceOn, "true"), s.committed(receipt.Commit, nil)
}

func (s *session) recall(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	topic, handle := fields.String("topic"), fields.String("recallHandle")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	uniqueKey, err := s.core.Timers.Recall(s.ctx, topic, handle)
	return success().With("msgId", uniqueKey), err
}
