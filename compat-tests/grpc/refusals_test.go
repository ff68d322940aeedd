package grpc_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
)

func refused(t *testing.T, err error, code mqpb.Code, phrase string) {
	t.Helper()
	assert.Equal(t, code, mqclient.CodeOf(err), "%s: %v", phrase, err)
	assert.ErrorContains(t, err, phrase)
}

// Both servers give the same codes and phrases.
func testRefusals(t *testing.T, s site) {
	topic := s.topic(t, "NORMAL")
	client, group := s.consumer(t, topic)
	type (
		message = *mqpb.Message
		system  = *mqpb.SystemProperties
	)
	property := func(name, value string) func(message, system) {
		return func(m message, _ system) { m.UserProperties = map[string]string{name: value} }
	}
	for _, c := range []struct {
		code   mqpb.Code
		phrase string
		spoil  func(message, system)
	}{
		{mqpb.Code_MESSAGE_BODY_EMPTY, "message body cannot be empty", func(m message, _ system) { m.Body = nil }},
		{mqpb.Code_MESSAGE_BODY_TOO_LARGE, "message body cannot exceed the max 4194304", func(m message, _ system) { m.Body = make([]byte, 4<<20+1) }},
		{mqpb.Code_ILLEGAL_TOPIC, "cannot access system topic", func(m message, _ system) { m.Topic.Name = "SCHEDULE_TOPIC_XXXX" }},
		{mqpb.Code_ILLEGAL_TOPIC, "illegal characters", func(m message, _ system) { m.Topic.Name = "a b" }},
		{mqpb.Code_ILLEGAL_MESSAGE_ID, "message id cannot be empty", func(_ message, p system) { p.MessageId = " " }},
		{mqpb.Code_ILLEGAL_MESSAGE_TAG, "tag cannot contain '|'", func(_ message, p system) { p.Tag = new("a|b") }},
		{mqpb.Code_ILLEGAL_MESSAGE_TAG, "tag cannot be the char sequence of whitespace", func(_ message, p system) { p.Tag = new("  ") }},
		{mqpb.Code_ILLEGAL_MESSAGE_KEY, "key cannot contain control character", func(_ message, p system) { p.Keys = []string{"a\x02b"} }},
		{mqpb.Code_ILLEGAL_MESSAGE_GROUP, "message group exceed the max size 64", func(_ message, p system) { p.MessageGroup = new(strings.Repeat("g", 64)) }},
		{mqpb.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, "property is used by system: DELAY", property("DELAY", "3")},
		{mqpb.Code_ILLEGAL_MESSAGE_PROPERTY_KEY, "the value of property cannot contain control character", property("a", "b\x02DELAY\x013")},
		{mqpb.Code_MESSAGE_PROPERTIES_TOO_LARGE, "the total size of user property is too large, max is 16384", property("a", strings.Repeat("v", 16<<10))},
		{mqpb.Code_MESSAGE_PROPERTIES_TOO_LARGE, "too many user properties, max is 128", func(m message, _ system) {
			m.UserProperties = map[string]string{}
			for i := range 129 {
				m.UserProperties[fmt.Sprint(i)] = "v"
			}
		}},
		{mqpb.Code_ILLEGAL_DELIVERY_TIME, "the max delay time of message is too large, max is 86400000", func(_ message, p system) {
			p.DeliveryTimestamp = timestamppb.New(time.Now().Add(25 * time.Hour))
		}},
		{mqpb.Code_BAD_REQUEST, "the max transaction recovery time of message is too large, max is 3600", func(_ message, p system) {
			p.MessageType, p.OrphanedTransactionRecoveryDuration = mqpb.MessageType_TRANSACTION, durationpb.New(2*time.Hour)
		}},
		{mqpb.Code_MESSAGE_PROPERTY_CONFLICT_WITH_TYPE, "the expected type is NORMAL, but actual type is FIFO", func(_ message, p system) { p.MessageGroup = new("g") }},
	} {
		m := mqclient.NewMessage(topic, []byte("body"))
		c.spoil(m, m.SystemProperties)
		_, err := client.Send(timed(t), m)
		refused(t, err, c.code, c.phrase)
	}
	refused(t, mqclient.Check(client.SendMessage(client.Context(timed(t)), &mqpb.SendMessageRequest{})), mqpb.Code_MESSAGE_CORRUPTED, "no message to send")
	refused(t, client.End(timed(t), topic, "", mqpb.TransactionResolution_COMMIT), mqpb.Code_INVALID_TRANSACTION_ID, "transaction id cannot be empty")
	refused(t, mqclient.Check(client.Heartbeat(timed(t), &mqpb.HeartbeatRequest{})), mqpb.Code_CLIENT_ID_REQUIRED, "client id cannot be empty")

	poll := func(ctx context.Context, request *mqpb.ReceiveMessageRequest) error {
		messages, err := client.Receive(ctx, request)
		assert.Empty(t, messages, "a refused send was stored")
		return err
	}
	assert.NoError(t, poll(timed(t), mqclient.Poll(group, topic, time.Minute, 0)))
	refused(t, poll(timed(t), mqclient.Poll(group, topic, time.Millisecond, 0)), mqpb.Code_ILLEGAL_INVISIBLE_TIME, "the invisibleTime is too small. min is 1000")
	refused(t, poll(timed(t), mqclient.Poll(group, topic, 13*time.Hour, 0)), mqpb.Code_ILLEGAL_INVISIBLE_TIME, "the invisibleTime is too large. max is 43200000")
	refused(t, poll(timed(t), mqclient.Poll("CID_RMQ_SYS_X", topic, time.Minute, 0)), mqpb.Code_ILLEGAL_CONSUMER_GROUP, "cannot use system consumer group")
	for err := error(nil); mqclient.CodeOf(err) != mqpb.Code_ILLEGAL_POLLING_TIME; {
		hurried, cancel := context.WithTimeout(t.Context(), 990*time.Millisecond)
		err = poll(hurried, mqclient.Poll(group, topic, time.Minute, 0))
		late := hurried.Err() != nil // on a busy machine the refusal itself can miss the deadline
		if cancel(); !late {
			refused(t, err, mqpb.Code_ILLEGAL_POLLING_TIME, "The deadline time remaining is not enough for polling")
			break
		}
	}
}
