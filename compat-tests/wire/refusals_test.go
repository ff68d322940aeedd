package wire

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// requireCause holds Rocketlet to a remark that names the cause. Apache's is often a bare exception.
func requireCause(t *testing.T, reply *raw.Frame, pattern string) {
	t.Helper()
	if servers.Target() == servers.Rocketlet {
		require.Regexp(t, "(?i)"+pattern, reply.Remark)
	}
}

func TestBadSendsAreRefused(t *testing.T) {
	s, _ := begin(t)
	good := raw.Batch(message{Body: "one"}, message{Body: "two"})
	batch := fields{"batch": true}
	for _, test := range []struct {
		name  string
		send  message
		code  int
		cause string
	}{
		{"empty body", message{}, 1, "body"},
		{"oversized body", message{Body: strings.Repeat("x", 4<<20+1)}, 13, "maxMessageSize|4194304"},
		{"oversized properties", message{Body: "x", Props: props{"p": strings.Repeat("x", 32768)}}, 13, "propert"},
		{"topic with a space", message{Topic: "a b", Body: "x"}, 29, "topic"},
		{"topic that is a path", message{Topic: "../escape", Body: "x"}, 29, "topic"},
		{"topic in Chinese", message{Topic: "订单", Body: "x"}, 29, "topic"},
		{"topic too long", message{Topic: strings.Repeat("t", 128), Body: "x"}, 29, "127"},
		{"schedule topic", message{Topic: "SCHEDULE_TOPIC_XXXX", Body: "x"}, 16, "SCHEDULE_TOPIC_XXXX"},
		{"half topic", message{Topic: halfTopic, Body: "x"}, 16, halfTopic},
		{"op topic", message{Topic: opTopic, Body: "x"}, 16, opTopic},
		{"parking topic", message{Topic: parkingTopic, Body: "x"}, 16, parkingTopic},
		{"queue out of range", message{Body: "x", Header: fields{"queueId": 1}}, 29, "queue"},
		{"queue is no number", message{Body: "x", Header: fields{"queueId": "first"}}, 1, `field e\b`},
		{"no topic", message{Body: "x", Header: fields{"topic": nil}}, 1, `field b\b`},
		{"blank topic", message{Body: "x", Header: fields{"topic": ""}}, 29, "blank"},
		{"level is no number", message{Body: "x", Props: props{"DELAY": "soon"}}, 1, "DELAY"},
		{"timer is no number", message{Body: "x", Props: props{"TIMER_DELIVER_MS": "soon"}}, 13, "TIMER_DELIVER_MS"},
		{"timer beyond 64 bits", message{Body: "x", Props: props{"TIMER_DELAY_MS": "99999999999999999999"}}, 13, "TIMER_DELAY_MS"},
		{"timer too far ahead", message{Body: "x", Props: props{"TIMER_DELIVER_MS": millis(fromNow(73 * time.Hour))}}, 13, "timerMaxDelaySec"},
		{"timer at the end of time", message{Body: "x", Props: props{"TIMER_DELIVER_MS": fmt.Sprint(int64(math.MaxInt64))}}, 13, "timerMaxDelaySec"},
		{"batch cut short", message{Body: good[:len(good)-4], Header: batch}, 1, "batch"},
		{"batch of noise", message{Body: strings.Repeat("\x7f", 64), Header: batch}, 1, "batch"},
		{"batch with a level", message{Body: good, Props: props{"DELAY": "1"}, Header: batch}, 13, "batch"},
		{"batch as a half", message{Body: good, Header: batch.With(fields{"sysFlag": 4})}, 13, "transaction"},
		{"batch of retries", message{Topic: "%RETRY%" + raw.Name(t), Body: good, Header: batch}, 13, "batch"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := raw.Dial(t, s.Broker)
			topic := c.NewTopic()
			if test.send.Topic == "" {
				test.send.Topic = topic
			}
			requireCause(t, c.Send(test.send).Is(test.code), test.cause)
			require.Empty(t, c.Published(topic))
		})
	}
}

func TestSendWithSeveralFaults(t *testing.T) {
	_, c := begin(t)
	c.Send(message{Topic: "a b", Body: "x", Header: fields{"flag": nil}}).Is(expect(differences.SeveralFaults, 29, 1))
}

func TestTimerThatOverflows(t *testing.T) {
	_, c := begin(t)
	for _, name := range []string{"TIMER_DELAY_SEC", "TIMER_DELAY_MS"} {
		topic := c.NewTopic()
		c.Send(message{Topic: topic, Body: "x", Props: props{name: fmt.Sprint(int64(math.MaxInt64))}}).Is(expect(differences.TimerOverflow, 0, 13))
		require.Len(t, c.Published(topic), expect(differences.TimerOverflow, 1, 0))
	}
}

func TestReadOnlyTopic(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	c.CreateTopic(topic, 1, fields{"perm": 4})
	c.Send(message{Topic: topic, Body: "x"}).Is(expect(differences.ReadOnlyTopic, 0, 16))
	c.CreateTopic(topic, 1, nil)
	require.Len(t, c.Published(topic), expect(differences.ReadOnlyTopic, 1, 0))
}

func TestTransactionFlagWithoutTransaction(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	for _, flag := range []int{4, 12} {
		c.Send(message{Topic: topic, Body: "x", Header: fields{"sysFlag": flag}}).Is(expect(differences.StrayTransactionFlag, 0, 13))
	}
	require.Empty(t, c.Published(topic))
}

func TestDelayOnBatchMember(t *testing.T) {
	_, c := begin(t)
	for _, delay := range []props{{"DELAY": "5"}, {"TIMER_DELAY_SEC": "600"}} {
		topic := c.NewTopic()
		body := raw.Batch(message{Body: "plain"}, message{Body: "delayed", Props: delay})
		c.Do(message{Topic: topic, Body: body}.Request(remoting.SendBatchMessage)).Is(expect(differences.DelayedBatchMember, 0, 13))
		require.Len(t, c.Published(topic), expect(differences.DelayedBatchMember, 2, 0))
	}
}

func TestPropertiesLeaveRoomForRetries(t *testing.T) {
	_, c := begin(t)
	topic, group := c.NewTopic(), c.NewGroup(nil)
	size := 32767
	send := func() *raw.Frame {
		return c.Send(message{Topic: topic, Body: "x", Props: props{"p": strings.Repeat("x", size)}})
	}
	largest := send()
	for ; largest.Code == 13; largest = send() {
		size -= 8
	}
	require.Greater(t, size, 30000)
	largest.OK()
	c.Await(topic, 1)

	sendBack(c, group, largest.LogOffset(), nil).Is(expect(differences.PropertiesHeadroom, 1, 0))
	if !apacheSide(differences.PropertiesHeadroom) {
		require.Len(t, c.Await("%RETRY%"+group, 1)[0].Props["p"], size)
	}
}

func TestBadTopicsAreRefused(t *testing.T) {
	_, c := begin(t)
	create := func(topic string, changes fields) *raw.Frame {
		return c.Call(remoting.UpdateAndCreateTopic, raw.TopicFields(topic, 1).With(changes), nil)
	}
	requireCause(t, create("a/b", nil).Is(29), "topic")
	requireCause(t, create("SCHEDULE_TOPIC_XXXX", nil).Is(29), "SCHEDULE_TOPIC_XXXX")
	requireCause(t, create(raw.Name(t), fields{"attributes": "+colour=red"}).Is(1), "colour")
	requireCause(t, create(raw.Name(t), fields{"topicFilterType": "NONE"}).Is(1), "topicFilterType")
}

func TestUnsupportedTopicKinds(t *testing.T) {
	t.Parallel()
	s := untouched.Get(t)
	c, static := raw.Dial(t, s.Broker), raw.Name(t)
	withAttributes := func(attributes string) *remoting.Command {
		return raw.Request(remoting.UpdateAndCreateTopic, raw.TopicFields(raw.Name(t), 1).With(fields{"attributes": attributes}), nil)
	}
	for name, request := range map[string]*remoting.Command{
		"lite":    withAttributes("+message.type=LITE"),
		"compact": withAttributes("+cleanup.policy=COMPACTION"),
		"static": raw.Request(remoting.UpdateAndCreateStaticTopic, raw.TopicFields(static, 1).With(fields{"force": false}),
			fields{"topic": static, "bname": s.BrokerName, "totalQueues": 1, "epoch": 1, "scope": "__global__", "hostedQueues": fields{}}),
	} {
		reply := c.Do(request)
		if apacheSide(differences.UnsupportedTopicKinds) {
			reply.OK()
			continue
		}
		require.NotZero(t, reply.Code, name)
		requireCause(t, reply, name)
		c.Call(remoting.GetTopicConfig, fields{"topic": string(request.Field("topic"))}, nil).Is(17)
	}
	if !apacheSide(differences.UnsupportedTopicKinds) {
		requireCause(t, c.Call(remoting.PopLiteMessage, nil, nil).Is(3), "lite")
		requireCause(t, c.Call(remoting.LiteSubscriptionCtl, nil, nil).Is(3), "lite")
	}
}

func TestBadHeartbeats(t *testing.T) {
	_, c := begin(t)
	require.NotEmpty(t, c.Call(remoting.Heartbeat, nil, nil).Is(1).Remark)
	require.NotEmpty(t, c.Call(remoting.Heartbeat, nil, `{"clientID":`).Is(1).Remark)
	// One illegal group must not cost the client its others.
	group := raw.Name(t)
	c.Heartbeat("client", raw.Consumer("no spaces allowed"), raw.Consumer(group))
	require.Equal(t, []string{"client"}, members(c, group))
}
