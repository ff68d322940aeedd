package grpcapi

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting/message"
)

func TestEmptyRequestsAreRefusedWithAStatus(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	for _, method := range mqpb.MessagingService_ServiceDesc.Methods {
		var answer mqpb.HeartbeatResponse // every answer begins with its status
		require.NoError(t, c.Conn.Invoke(c.Context(r.ctx), "/"+r.service().ServiceName+"/"+method.MethodName, &mqpb.HeartbeatRequest{}, &answer))
		needsNothing := method.MethodName == "Heartbeat" || method.MethodName == "NotifyClientTermination"
		require.Equal(t, needsNothing, answer.Status.Code == mqpb.Code_OK, method.MethodName)
	}
	_, err := c.Receive(r.ctx, &mqpb.ReceiveMessageRequest{})
	r.refused(err, mqpb.Code_ILLEGAL_TOPIC, "blank")
	_, err = c.Send(r.ctx, &mqpb.Message{Topic: mqclient.Named("t")})
	r.refused(err, mqpb.Code_ILLEGAL_MESSAGE_ID, "empty")
	_, _, err = c.Start(r.ctx, &mqpb.Settings{})
	r.refused(err, mqpb.Code_BAD_REQUEST, "no publishing or subscription")
	c.Endpoints = nil
	_, err = c.Route(r.ctx, "t")
	r.refused(err, mqpb.Code_ILLEGAL_ACCESS_POINT, "endpoints")
}

func TestNothingIsCreatedWhenTheSettingsForbid(t *testing.T) {
	r := newRig(t, Options{}, "autoCreateTopicEnable", "false", "autoCreateSubscriptionGroup", "false", "topics", "orders")
	c := r.dial()
	_, err := c.Route(r.ctx, "missing")
	r.refused(err, mqpb.Code_TOPIC_NOT_FOUND, "autoCreateTopicEnable")
	_, _, err = c.Start(r.ctx, mqclient.Consumer(mqpb.ClientType_PUSH_CONSUMER, "missing", "orders"))
	r.refused(err, mqpb.Code_CONSUMER_GROUP_NOT_FOUND, "autoCreateSubscriptionGroup")
}

func TestLiteTopicsAreRefusedByName(t *testing.T) {
	r := newRig(t, Options{})
	c, m := r.dial(), mqclient.NewMessage("t", []byte("x"))
	m.SystemProperties.LiteTopic = new("lite")
	_, sendErr := c.Send(r.ctx, m)
	_, _, startErr := c.Start(r.ctx, mqclient.Consumer(mqpb.ClientType_LITE_PUSH_CONSUMER, "g", "t"))
	syncErr := mqclient.Check(c.SyncLiteSubscription(c.Context(r.ctx), &mqpb.SyncLiteSubscriptionRequest{Topic: m.Topic, Group: m.Topic}))
	for _, err := range []error{sendErr, startErr, syncErr} {
		r.refused(err, mqpb.Code_NOT_IMPLEMENTED, "lite topics")
	}
}

func TestPriorityIsListedOnlyForClientsThatKnowIt(t *testing.T) {
	r := newRig(t, Options{}, "topics", "urgent:4:PRIORITY")
	c := r.dial()
	for _, want := range [][3]string{
		{"5.0.7", "any", "[NORMAL FIFO DELAY TRANSACTION]"}, {"5.2.0", "any", "[NORMAL FIFO DELAY TRANSACTION PRIORITY]"},
		{"5.1.0", "urgent", "[NORMAL]"}, {"5.10.1", "urgent", "[PRIORITY]"},
	} {
		c.Headers.Set("x-mq-client-version", want[0])
		queues, err := c.Route(r.ctx, want[1])
		require.NoError(t, err)
		require.Equal(t, want[2], fmt.Sprint(queues[0].AcceptMessageTypes))
	}
}

func TestACompressedSendIsStoredPlain(t *testing.T) {
	r := newRig(t, Options{}, "maxMessageSize", "1000")
	c := r.dial()
	send := func(size int) error {
		var body bytes.Buffer
		z := gzip.NewWriter(&body)
		_, _ = z.Write(make([]byte, size))
		require.NoError(t, z.Close())
		m := mqclient.NewMessage("t", body.Bytes())
		m.SystemProperties.BodyEncoding = mqpb.Encoding_GZIP
		_, err := c.Send(r.ctx, m)
		return err
	}
	r.refused(send(1001), mqpb.Code_MESSAGE_BODY_TOO_LARGE, "max 1000")
	require.NoError(t, send(1000))
	messages, err := c.Receive(r.ctx, mqclient.Poll("g", "t", time.Minute, 0))
	require.NoError(t, err)
	require.Equal(t, make([]byte, 1000), messages[0].Body)
}

func TestWhateverWasStoredCanBeDelivered(t *testing.T) {
	m := outgoing(&message.Record{Topic: []byte("t"), Body: []byte("not zlib"), SysFlag: message.FlagCompressed, BornTime: math.MaxInt64,
		Properties: message.Properties("TAGS\x01\xff\x02KEYS\x01\xfe\x02\xfd\x01\xfc\x02TIMER_DELIVER_MS\x01-9223372036854775808\x02")}, storeHost{})
	_, err := proto.Marshal(m)
	require.NoError(t, err)
	require.NoError(t, errors.Join(m.SystemProperties.BornTimestamp.CheckValid(), m.SystemProperties.DeliveryTimestamp.CheckValid()))
	require.Equal(t, mqpb.Encoding_GZIP, m.SystemProperties.BodyEncoding)
	require.Len(t, m.SystemProperties.MessageId, 32)
}

func TestStaleHandles(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	r.send(c, "t", []byte("x"))
	receive := func() *mqpb.Message {
		messages, err := c.Receive(r.ctx, mqclient.Poll("g", "t", time.Hour, 20*time.Second))
		require.NoError(t, err)
		return messages[0]
	}
	first, group := receive(), mqclient.Named("g")
	handle := first.SystemProperties.GetReceiptHandle()
	change := &mqpb.ChangeInvisibleDurationRequest{Group: group, Topic: first.Topic, ReceiptHandle: handle,
		InvisibleDuration: durationpb.New(5 * time.Millisecond), Suspend: new(true)}
	require.NoError(t, mqclient.Check(c.ChangeInvisibleDuration(c.Context(r.ctx), change)))
	second := receive()
	require.EqualValues(t, 1, second.SystemProperties.GetDeliveryAttempt(), "a suspended delivery does not count")

	r.refused(c.Ack(r.ctx, "g", first), mqpb.Code_INVALID_RECEIPT_HANDLE, "receipt handle is expired")
	answer, err := c.ChangeInvisibleDuration(c.Context(r.ctx), change)
	r.refused(mqclient.Check(answer, err), mqpb.Code_INVALID_RECEIPT_HANDLE, "receipt handle is expired")
	require.Equal(t, handle, answer.ReceiptHandle)
	require.NoError(t, mqclient.Check(c.ForwardMessageToDeadLetterQueue(c.Context(r.ctx),
		&mqpb.ForwardMessageToDeadLetterQueueRequest{Group: group, Topic: first.Topic, ReceiptHandle: handle})))
	require.Nil(t, r.core.Topics.Get("%DLQ%g"))
	require.NoError(t, errors.Join(c.Ack(r.ctx, "g", second), c.Ack(r.ctx, "g", second)))
	first.SystemProperties.ReceiptHandle = new("0 0 0 broker-b")
	r.refused(c.Ack(r.ctx, "g", first), mqpb.Code_INVALID_RECEIPT_HANDLE, "broker-b")
}

func TestAMessageGroupMovesOnlyToANewQueue(t *testing.T) {
	counts := map[int32]int{}
	for i := range 5000 {
		before, after := queueOfGroup(fmt.Sprint(i), 4), queueOfGroup(fmt.Sprint(i), 5)
		require.True(t, after == before || after == 4)
		counts[after]++
	}
	for queue := range int32(5) {
		require.InDelta(t, 1000, counts[queue], 150)
	}
}

func TestBackoffIsSpeltAsEachClientReadsIt(t *testing.T) {
	r := newRig(t, Options{})
	group := groups.Default("g")
	group.RetryMaxTimes, group.RetryPolicy = 3, []byte(`{"type":"EXPONENTIAL","exponentialRetryPolicy":{"initial":1000,"max":9000,"multiplier":3}}`)
	require.NoError(t, r.core.PutGroup(r.ctx, group))
	c := r.dial()
	_, answer, err := c.Start(r.ctx, mqclient.Consumer(mqpb.ClientType_PUSH_CONSUMER, "g", "t"))
	require.NoError(t, err)
	var seconds []int64
	for _, wait := range answer.BackoffPolicy.GetCustomizedBackoff().GetNext() {
		seconds = append(seconds, wait.Seconds)
	}
	require.Equal(t, []int64{1, 3, 9}, seconds)

	c = r.dial()
	c.Headers.Set("x-mq-language", node)
	c.Headers.Set("x-mq-client-version", "1.0.8")
	stream, answer, err := c.Start(r.ctx, mqclient.Consumer(mqpb.ClientType_PUSH_CONSUMER, "g", "t"))
	require.NoError(t, err)
	require.True(t, proto.Equal(exponential(4, 1000*time.Second, 9000*time.Second, 3), answer.BackoffPolicy), answer.BackoffPolicy)
	require.NoError(t, mqclient.Check(stream.Recv()), "Node gets the answer again")
}
