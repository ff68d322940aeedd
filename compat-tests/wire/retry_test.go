package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

func sendBack(c *raw.Conn, group string, logOffset int, changes fields) *raw.Frame {
	return c.Call(remoting.ConsumerSendMsgBack, fields{
		"group": group, "offset": logOffset, "delayLevel": 0, "originMsgId": "origin", "originTopic": "origin", "maxReconsumeTimes": 16,
	}.With(changes), nil)
}

func TestRetriesEndInTheDeadLetterQueue(t *testing.T) {
	s, c := begin(t)
	topic, group := c.NewTopic(), c.NewGroup(nil)
	const lz4 = 0x101 // the broker must carry this without looking into the body
	sent := c.Send(message{Topic: topic, Body: "x", Props: props{"UNIQ_KEY": "ID", "TAGS": "t"}, Header: fields{"sysFlag": lz4, "flag": 9}}).OK()
	first := c.Await(topic, 1)[0]
	limit := fields{"maxReconsumeTimes": 2, "originTopic": topic}
	requireCopy := func(got raw.Record, times int) {
		t.Helper()
		require.Equal(t, []any{"x", times, lz4, 9, first.Born}, []any{got.Body, got.ReconsumeTimes, got.SysFlag, got.Flag, got.Born})
		require.Subset(t, got.Props, props{"RETRY_TOPIC": topic, "ORIGIN_MESSAGE_ID": sent.Fields["msgId"], "UNIQ_KEY": "ID", "TAGS": "t"})
	}

	last := first
	for i, delay := range []time.Duration{time.Second, 2 * time.Second} { // levels 3 and 4
		failed := fromNow(0)
		sendBack(c, group, last.LogOffset, limit).OK()
		last = c.Await("%RETRY%"+group, i+1)[i]
		requireCopy(last, i+1)
		require.Equal(t, "%RETRY%"+group, last.Topic)
		require.GreaterOrEqual(t, last.Stored.Sub(failed), delay)
	}
	sendBack(c, group, last.LogOffset, limit).OK()

	requireCopy(c.Await("%DLQ%"+group, 1)[0], 3)
	require.Equal(t, 6, raw.Dial(t, s.Namesrv).AwaitRoute("%DLQ%"+group, 1).QueueDatas[0].Perm)
}

func TestSendBackStraightToTheDeadLetterQueue(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic("x")
	offset := c.Await(topic, 1)[0].LogOffset
	for _, test := range []struct{ group, request fields }{
		{nil, fields{"delayLevel": -1}},
		{nil, fields{"maxReconsumeTimes": 0}},
		{fields{"retryMaxTimes": 0}, fields{"maxReconsumeTimes": nil}},
	} {
		group := c.NewGroup(test.group)
		sendBack(c, group, offset, test.request.With(fields{"originTopic": topic})).OK()
		require.Equal(t, []string{"x"}, raw.Bodies(c.Await("%DLQ%"+group, 1)))
	}
}

func TestSendBackOfNoMessage(t *testing.T) {
	_, c := begin(t)
	offset, group := c.Await(c.NewTopic("x"), 1)[0].LogOffset, c.NewGroup(nil)
	requireCause(t, sendBack(c, group, 1<<50, nil).Is(1), "offset")
	requireCause(t, sendBack(c, group, offset+1, nil).Is(1), "offset")
	sendBack(c, "no spaces", offset, nil).Is(26)
}

// Clients fall back to this when a send-back fails, and Java's orderly consumer gives up this way.
func TestPlainSendToARetryTopic(t *testing.T) {
	s, c := begin(t)
	retry := func(group string, times int) {
		c.Send(message{Topic: "%RETRY%" + group, Body: "x", Props: props{"DELAY": "1"}, Header: fields{"reconsumeTimes": times, "maxReconsumeTimes": 3}}).OK()
	}
	group := c.NewGroup(nil)
	retry(group, 3)
	require.Equal(t, 3, c.Await("%RETRY%"+group, 1)[0].ReconsumeTimes)
	retry(group, 4)
	require.Equal(t, 4, c.Await("%DLQ%"+group, 1)[0].ReconsumeTimes)

	orderly := c.NewGroup(nil)
	require.Len(t, lock(c, orderly, "client", queue{s.BrokerName, c.NewTopic(), 0}), 1)
	retry(orderly, 3)
	require.Equal(t, 3, c.Await("%DLQ%"+orderly, 1)[0].ReconsumeTimes)
}

func TestRequestReply(t *testing.T) {
	s, responder := begin(t)
	reply := func(code remoting.RequestCode, to string) *raw.Frame {
		// Go marks a large reply as compressed without compressing it.
		return responder.Do(message{
			Topic: s.Cluster + "_REPLY_TOPIC", Body: "pong", Header: fields{"sysFlag": 1},
			Props: props{"MSG_TYPE": "reply", "CORRELATION_ID": "42", "REPLY_TO_CLIENT": to, "TTL": "3000"},
		}.Request(code))
	}
	requester, id := raw.Dial(t, s.Broker), raw.Name(t)
	reply(remoting.SendReplyMessage, id).Is(1)

	requester.Send(message{Topic: requester.NewTopic(), Body: "ping", Props: props{"CORRELATION_ID": "42", "REPLY_TO_CLIENT": id, "TTL": "3000"}}).OK()
	if reply(remoting.SendReplyMessage, id).Is(expect(differences.ReplyBeforeHeartbeat, 1, 0)).Code == 0 {
		requester.AwaitPush(remoting.PushReplyMessageToClient)
	}

	requester.JoinProducers(id, raw.Name(t))
	for _, code := range []remoting.RequestCode{remoting.SendReplyMessage, remoting.SendReplyMessageV2} {
		answered := reply(code, id).OK()
		require.Equal(t, 0, answered.Int("queueId"))
		require.GreaterOrEqual(t, answered.Int("queueOffset"), 0)
		pushed := requester.AwaitPush(remoting.PushReplyMessageToClient)
		require.Equal(t, "pong", string(pushed.Body))
		require.Equal(t, 1, pushed.Int("sysFlag"))
		require.Contains(t, pushed.Fields["properties"], "CORRELATION_ID\x0142")
		require.Contains(t, pushed.Fields["properties"], "PUSH_REPLY_TIME\x01")
		require.Contains(t, pushed.Fields["bornHost"], responder.LocalAddr())
		require.Contains(t, pushed.Fields["storeHost"], s.Broker)
		require.Positive(t, pushed.Int("storeTimestamp"))
	}
}

// A send that stays unanswered for 3 s crashes the Go client at v2.1.2.
func TestReplyToARequesterThatHangs(t *testing.T) {
	s, responder := begin(t)
	id, requester := raw.Name(t), socket(t, s.Broker)
	heartbeat := fields{"clientID": id, "producerDataSet": []fields{{"groupName": id}}, "consumerDataSet": []fields{}}
	write(t, requester, raw.Request(remoting.Heartbeat, nil, heartbeat).AppendTo(nil))
	read(t, requester).OK()

	sent := time.Now()
	waited := responder.Do(message{
		Topic: s.Cluster + "_REPLY_TOPIC", Body: "pong", Props: props{"MSG_TYPE": "reply", "CORRELATION_ID": "1", "REPLY_TO_CLIENT": id},
	}.Request(remoting.SendReplyMessage)).Is(1).Arrived.Sub(sent)

	require.Equal(t, apacheSide(differences.ReplyPatience), waited > 9*time.Second, waited)
}
