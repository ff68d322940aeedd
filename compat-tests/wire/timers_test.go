package wire

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

func sendAt(c *raw.Conn, topic, body string, due time.Time) *raw.Frame {
	return c.Send(message{Topic: topic, Body: body, Props: props{"TIMER_DELIVER_MS": millis(due), "UNIQ_KEY": topic + "-" + body}}).OK()
}

// deliveredBy returns what a topic holds once a timer that is due well after a time has fired.
func deliveredBy(c *raw.Conn, topic string, at time.Time) []string {
	clock := c.NewTopic()
	sendAt(c, clock, "tick", at.Add(2*time.Second))
	c.Await(clock, 1)
	return raw.Bodies(c.Published(topic))
}

func TestDelayLevels(t *testing.T) {
	_, c := begin(t)
	topic, sent := c.NewTopic(), fromNow(0)
	for _, level := range []string{"99", "2", "1", "0", "-1"} {
		c.Send(message{Topic: topic, Body: level, Props: props{"DELAY": level}, Header: fields{"flag": 4}}).OK()
	}

	got := c.Await(topic, 5)

	for _, record := range got {
		seconds := map[string]time.Duration{"99": 3, "2": 2, "1": 1}[record.Body]
		require.GreaterOrEqual(t, record.Stored.Sub(sent), seconds*time.Second, record.Body)
		require.Equal(t, 4, record.Flag)
	}
	require.Equal(t, "99", got[4].Body)
	require.Subset(t, got[4].Props, props{"DELAY": "5", "REAL_TOPIC": topic, "REAL_QID": "0"})
}

func TestOneLevelKeepsItsOrder(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	var bodies []string
	for i := range 50 {
		bodies = append(bodies, fmt.Sprint(i))
		c.Send(message{Topic: topic, Body: bodies[i], Props: props{"DELAY": "1"}}).OK()
	}
	require.Equal(t, bodies, raw.Bodies(c.Await(topic, len(bodies))))
}

func TestTimerProperties(t *testing.T) {
	s, _ := begin(t)
	for name, test := range map[string]struct {
		props props
		delay time.Duration
	}{
		"seconds":                 {props{"TIMER_DELAY_SEC": "2"}, 2 * time.Second},
		"milliseconds":            {props{"TIMER_DELAY_MS": "1500"}, 1500 * time.Millisecond},
		"seconds win":             {props{"TIMER_DELAY_SEC": "1", "TIMER_DELAY_MS": "3600000"}, time.Second},
		"milliseconds win":        {props{"TIMER_DELAY_MS": "1000", "TIMER_DELIVER_MS": millis(fromNow(time.Hour))}, time.Second},
		"a level wins":            {props{"DELAY": "1", "TIMER_DELAY_SEC": "3600"}, time.Second},
		"a past time is no timer": {props{"TIMER_DELIVER_MS": "1000"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := raw.Dial(t, s.Broker)
			topic := c.NewTopic()
			sent := fromNow(0)
			reply := c.Send(message{Topic: topic, Body: "x", Props: test.props}).OK()

			got := c.Await(topic, 1)[0]

			require.GreaterOrEqual(t, got.Stored.Sub(sent), test.delay)
			timed := test.delay > 0 && test.props["DELAY"] == ""
			require.Equal(t, timed, reply.Fields["recallHandle"] != "")
			require.Equal(t, timed, got.Props["TIMER_OUT_MS"] != "")
		})
	}
}

func TestTimersFireInOrderOfTheirMillisecond(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	second := fromNow(6 * time.Second).Truncate(time.Second)
	due := map[string]time.Time{}
	for i := 19; i >= 0; i-- {
		for _, twin := range []string{"a", "b"} {
			body := fmt.Sprintf("%02d%s", i, twin)
			due[body] = second.Add(time.Duration(1+i) * time.Millisecond)
			sendAt(c, topic, body, due[body])
		}
	}

	got := c.Await(topic, len(due))

	for _, record := range got {
		earliest := expect(differences.TimerPrecision, second.Add(time.Second), due[record.Body])
		require.False(t, record.Stored.Before(earliest), "%s came early", record.Body)
	}
	require.Equal(t, expect(differences.TimerPrecision, false, true), slices.IsSorted(raw.Bodies(got)))
}

func TestForwardingAConsumedMessage(t *testing.T) {
	s, _ := begin(t)
	forward := func(t *testing.T, first, changes props) (*raw.Conn, string) {
		t.Parallel()
		c := raw.Dial(t, s.Broker)
		from, to := c.NewTopic(), c.NewTopic()
		c.Send(message{Topic: from, Body: "x", Props: first}).OK()
		consumed := c.Await(from, 1)[0]
		maps.Copy(consumed.Props, changes)
		c.Send(message{Topic: to, Body: consumed.Body, Props: consumed.Props}).OK()
		return c, to
	}
	t.Run("with a new timer", func(t *testing.T) {
		c, to := forward(t, props{"TIMER_DELAY_SEC": "1"}, props{"TIMER_DELAY_SEC": "3600"})
		require.Len(t, c.Published(to), expect(differences.ForwardedTimer, 1, 0))
	})
	t.Run("with its old level", func(t *testing.T) {
		c, to := forward(t, props{"DELAY": "2"}, nil)
		got := c.Await(to, 1)[0]
		require.GreaterOrEqual(t, got.Stored.Sub(got.Born), 2*time.Second)
	})
}

func recall(c *raw.Conn, topic, handle string) *raw.Frame {
	return c.Call(remoting.RecallMessage, fields{"topic": topic, "recallHandle": handle, "producerGroup": "producers"}, nil)
}

func TestRecall(t *testing.T) {
	s, c := begin(t)
	topic, due := c.NewTopic(), fromNow(6*time.Second)
	handle := sendAt(c, topic, "recalled", due).Fields["recallHandle"]
	kept := sendAt(c, topic, "kept", due).Fields["recallHandle"]
	text, err := base64.URLEncoding.DecodeString(handle)
	require.NoError(t, err)
	parts := strings.Split(string(text), " ")
	require.Equal(t, []string{"v1", topic, s.BrokerName, parts[3], topic + "-recalled"}, parts[:5])
	altered := func(part int, value string) string {
		changed := slices.Clone(parts)
		changed[part] = value
		return base64.URLEncoding.EncodeToString([]byte(strings.Join(changed, " ")))
	}

	recall(c, topic, "not a handle").Is(604)
	recall(c, raw.Name(t), handle).Is(17)
	recall(c, c.NewTopic(), handle).Is(604)
	recall(c, topic, altered(2, "another-broker")).Is(604)
	invented := base64.URLEncoding.EncodeToString([]byte(strings.Join(append(parts[:4:4], "NO-SUCH-MESSAGE"), " ")))
	recall(c, topic, invented).Is(expect(differences.RecallOutcome, 0, 604))
	require.Equal(t, topic+"-recalled", recall(c, topic, handle).OK().Fields["msgId"])

	require.Equal(t, []string{"kept"}, deliveredBy(c, topic, due))
	recall(c, topic, kept).Is(604)
}

func TestRecallAtTheLastMoment(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	due := fromNow(4 * time.Second).Truncate(time.Second).Add(990 * time.Millisecond)
	handles := map[string]string{}
	for i := range 40 {
		handles[fmt.Sprint(i)] = sendAt(c, topic, fmt.Sprint(i), due).Fields["recallHandle"]
	}

	time.Sleep(time.Until(due.Add(-200 * time.Millisecond)))
	refused := []string{}
	for body, handle := range handles {
		if reply := recall(c, topic, handle); reply.Code != 0 {
			reply.Is(604)
			require.True(t, apacheSide(differences.RecallOutcome) || !reply.Arrived.Before(due), "refused before it was due")
			refused = append(refused, body)
		}
		time.Sleep(10 * time.Millisecond) // to spread the recalls over both sides of the due time
	}

	require.ElementsMatch(t, refused, deliveredBy(c, topic, due))
	if apacheSide(differences.RecallOutcome) {
		require.Len(t, refused, len(handles))
	}
}

func TestRecallOnDefaultSettings(t *testing.T) {
	t.Parallel()
	c := raw.Dial(t, untouched.Get(t).Broker)
	topic := c.NewTopic()
	recall(c, topic, sendAt(c, topic, "x", fromNow(time.Hour)).Fields["recallHandle"]).Is(expect(differences.RecallByDefault, 16, 0))
}

func TestDeleteKeyCancelsATimer(t *testing.T) {
	_, c := begin(t)
	topic, due := c.NewTopic(), fromNow(5*time.Second)
	sendAt(c, topic, "cancelled", due)
	sendAt(c, topic, "kept", due)
	c.Send(message{Topic: topic, Body: "0", Props: props{"TIMER_DELIVER_MS": millis(due), "TIMER_DEL_UNIQKEY": topic + "-cancelled"}}).OK()
	require.Equal(t, []string{"kept"}, deliveredBy(c, topic, due))
}

// This ruins an Apache broker for good, so it has its own.
func TestBatchWithATimer(t *testing.T) {
	t.Parallel()
	c := raw.Dial(t, servers.Pair(t, servers.Options{Settings: quick(nil)}).Broker)
	topic := c.NewTopic()
	batch := message{Topic: topic, Body: raw.Batch(message{Body: "a"}, message{Body: "b"}), Props: props{"TIMER_DELAY_SEC": "1"}}
	c.Do(batch.Request(remoting.SendBatchMessage)).Is(expect(differences.BatchWithTimer, 0, 13))

	c.Send(message{Topic: topic, Body: "timer", Props: props{"TIMER_DELAY_SEC": "1"}}).OK()
	c.Send(message{Topic: topic, Body: "level", Props: props{"DELAY": "5"}}).OK()

	want := expect(differences.BatchWithTimer, []string{"level"}, []string{"timer", "level"})
	require.Equal(t, want, raw.Bodies(c.Await(topic, len(want))))
}
