package wire

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

// popper is a POP consumer of one topic.
type popper struct {
	*raw.Conn
	t                    *testing.T
	broker, group, topic string
}

func beginPop(t *testing.T, bodies ...string) *popper {
	t.Helper()
	s, c := begin(t)
	return &popper{Conn: c, t: t, broker: s.BrokerName, group: c.NewGroup(nil), topic: c.NewTopic(bodies...)}
}

// popped is a message with the receipt that the Java client would build for it.
type popped struct {
	raw.Record
	receipt []string
}

var briefly = fields{"invisibleTime": 2000}

func (p *popper) request(changes fields) *remoting.Command {
	return raw.Request(remoting.PopMessage, fields{
		"consumerGroup": p.group, "topic": p.topic, "queueId": -1, "maxMsgNums": 32, "invisibleTime": 600000,
		"pollTime": 0, "bornTime": millis(fromNow(time.Minute)), "initMode": 0, "expType": "TAG", "exp": "*", "order": false,
	}.With(changes), nil)
}

func (p *popper) read(reply *raw.Frame) []popped {
	p.t.Helper()
	if reply.Code == int(remoting.PollingTimeout) {
		return nil
	}
	starts := map[string]string{}
	for entry := range strings.SplitSeq(reply.OK().Fields["startOffsetInfo"], ";") {
		parts := strings.Fields(entry)
		require.Len(p.t, parts, 3)
		starts[parts[0]+" "+parts[1]] = parts[2]
	}
	var messages []popped
	for _, r := range reply.Records() {
		built := fmt.Sprintf("%s %d %d %d 0 %s %d %d", starts[fmt.Sprint("0 ", r.Queue)],
			reply.Int("popTime"), reply.Int("invisibleTime"), reply.Int("reviveQid"), p.broker, r.Queue, r.QueueOffset)
		receipt := strings.Split(cmp.Or(r.Props["POP_CK"], built), " ")
		require.Len(p.t, receipt, 8)
		messages = append(messages, popped{r, receipt})
	}
	return messages
}

func (p *popper) pop(changes fields) []popped {
	p.t.Helper()
	return p.read(p.Do(p.request(changes)))
}

func (p *popper) await(n int, changes fields) (messages []popped) {
	p.t.Helper()
	raw.Eventually(p.t, "popped messages", func() bool {
		messages = append(messages, p.pop(changes)...)
		return len(messages) >= n
	})
	return messages
}

func (p *popper) about(m popped) fields {
	topic := map[string]string{"0": p.topic, "1": "%RETRY%" + p.group + "_" + p.topic, "2": "%RETRY%" + p.group + "+" + p.topic}[m.receipt[4]]
	return fields{"consumerGroup": p.group, "topic": topic, "queueId": m.receipt[6], "offset": m.receipt[7], "extraInfo": strings.Join(m.receipt, " ")}
}

func (p *popper) ack(m popped) *raw.Frame {
	p.t.Helper()
	return p.Call(remoting.AckMessage, p.about(m), nil)
}

// hide changes a message's invisibility and returns it with its new receipt.
func (p *popper) hide(m popped, d time.Duration, changes fields) popped {
	p.t.Helper()
	reply := p.Call(remoting.ChangeMessageInvisibleTime, p.about(m).With(fields{"invisibleTime": d.Milliseconds()}).With(changes), nil).OK()
	m.receipt = append([]string{m.receipt[7], reply.Fields["popTime"], reply.Fields["invisibleTime"], reply.Fields["reviveQid"]}, m.receipt[4:]...)
	return m
}

// settled returns what can be popped once a message that is left unacknowledged now has come back.
func (p *popper) settled() []string {
	p.t.Helper()
	p.Send(message{Topic: p.topic, Body: "clock"}).OK()
	bodies, clocks := []string{}, 0
	for clocks < 2 {
		for _, m := range p.await(1, fields{"invisibleTime": 4000}) {
			if m.Body == "clock" {
				if clocks++; clocks == 1 {
					continue
				}
			} else {
				bodies = append(bodies, m.Body)
			}
			p.ack(m).OK()
		}
	}
	return bodies
}

func poppedBodies(messages []popped) []string {
	bodies := []string{}
	for _, m := range messages {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func TestPopHidesWhatItHandsOut(t *testing.T) {
	p := beginPop(t, "a", "b", "c")

	reply := p.Do(p.request(fields{"maxMsgNums": 2})).OK()

	require.Equal(t, []string{"a", "b"}, raw.Bodies(reply.Records()))
	require.Subset(t, reply.Fields, map[string]string{"startOffsetInfo": "0 0 0", "msgOffsetInfo": "0 0 0,1", "restNum": "1", "invisibleTime": "600000"})
	require.WithinDuration(t, time.Now(), time.UnixMilli(int64(reply.Int("popTime"))), time.Minute)
	require.Equal(t, []string{"c"}, poppedBodies(p.pop(nil)))
	empty := p.Do(p.request(nil)).Is(210)
	for _, field := range []string{"popTime", "invisibleTime", "reviveQid", "restNum"} {
		require.GreaterOrEqual(t, empty.Int(field), 0)
	}
	require.Len(t, p.pop(fields{"consumerGroup": p.NewGroup(nil)}), 3)
}

func TestUnacknowledgedMessagesReturn(t *testing.T) {
	p := beginPop(t, "acked", "left")
	asked := time.Now()
	first := p.pop(briefly)
	p.ack(first[0]).OK()
	p.ack(first[0]).OK()

	again := p.await(1, briefly)

	require.GreaterOrEqual(t, time.Since(asked), 2*time.Second)
	require.Equal(t, []string{"left"}, poppedBodies(again))
	require.Equal(t, []any{p.topic, 1, first[1].Props["UNIQ_KEY"]}, []any{again[0].Topic, again[0].ReconsumeTimes, again[0].Props["UNIQ_KEY"]})
	require.Equal(t, first[1].receipt[1], again[0].Props["1ST_POP_TIME"])
	p.ack(again[0]).OK()
	require.Empty(t, p.settled())
}

func TestBatchAck(t *testing.T) {
	p := beginPop(t, "a", "b", "c", "d")
	receipt := p.pop(briefly)[0].receipt
	number := func(i int) json.Number { return json.Number(receipt[i]) }
	p.Call(remoting.BatchAckMessage, nil, fields{"brokerName": p.broker, "acks": []fields{{
		"c": p.group, "t": p.topic, "r": "0", "so": number(0), "q": 0, "rq": number(3), "pt": number(1), "it": number(2),
		"b": base64.StdEncoding.EncodeToString([]byte{0b1011}),
	}}}).OK()
	p.Call(remoting.BatchAckMessage, nil, fields{"brokerName": p.broker, "acks": []fields{}}).Is(208)

	require.Equal(t, []string{"c"}, p.settled())
}

func TestChangeOfInvisibility(t *testing.T) {
	t.Parallel()
	t.Run("longer", func(t *testing.T) {
		p := beginPop(t, "x")
		p.hide(p.pop(briefly)[0], time.Hour, nil)
		require.Empty(t, p.settled())
	})
	t.Run("shorter", func(t *testing.T) {
		p := beginPop(t, "x")
		p.hide(p.pop(nil)[0], time.Second, nil)
		require.Equal(t, 1, p.await(1, nil)[0].ReconsumeTimes)
	})
	t.Run("suspended", func(t *testing.T) {
		p := beginPop(t, "x")
		p.hide(p.pop(nil)[0], time.Second, fields{"suspend": true})
		require.Equal(t, 0, p.await(1, nil)[0].ReconsumeTimes)
	})
	t.Run("then acknowledged", func(t *testing.T) {
		p := beginPop(t, "x")
		p.ack(p.hide(p.pop(nil)[0], 2*time.Second, nil)).OK()
		require.Empty(t, p.settled())
	})
}

func TestPopRefusals(t *testing.T) {
	p := beginPop(t, "x")
	p.Do(p.request(fields{"maxMsgNums": 33})).Is(29)
	p.Do(p.request(fields{"topic": raw.Name(t)})).Is(17)
	p.Do(p.request(fields{"queueId": 1})).Is(29)
	p.Do(p.request(fields{"consumerGroup": "no spaces"})).Is(26)
	p.Do(p.request(fields{"exp": "||"})).Is(23)
	about := p.about(p.pop(nil)[0]).With(fields{"invisibleTime": 1000})
	for _, code := range []remoting.RequestCode{remoting.AckMessage, remoting.ChangeMessageInvisibleTime} {
		p.Call(code, about.With(fields{"topic": raw.Name(t)}), nil).Is(17)
		p.Call(code, about.With(fields{"queueId": 1}), nil).Is(13)
		p.Call(code, about.With(fields{"offset": 99}), nil).Is(208)
		p.Call(code, about.With(fields{"extraInfo": "nonsense"}), nil).Is(1)
	}
}

func TestPopFilters(t *testing.T) {
	p := beginPop(t)
	p.topic = taggedTopic(p.Conn, "red", "blue", "green")
	require.Equal(t, []string{"red", "green"}, poppedBodies(p.pop(fields{"exp": "red || green"})))
	require.Equal(t, []string{"blue"}, poppedBodies(p.pop(fields{"consumerGroup": p.NewGroup(nil), "expType": "SQL92", "exp": "TAGS = 'blue'"})))
}

func TestPopWaits(t *testing.T) {
	p := beginPop(t)
	asked := fromNow(0)
	p.Do(p.request(fields{"bornTime": millis(asked), "pollTime": 1500})).Is(210)
	require.GreaterOrEqual(t, time.Since(asked), time.Second)

	waiting := p.Begin(p.request(fields{"bornTime": millis(fromNow(0)), "pollTime": 60000}))
	time.Sleep(300 * time.Millisecond) // nothing tells a client that its poll is being held
	p.Send(message{Topic: p.topic, Body: "x"}).OK()
	require.Equal(t, []string{"x"}, poppedBodies(p.read(waiting())))
}

func TestPopFromAClientWithASlowClock(t *testing.T) {
	p := beginPop(t, "x")
	p.Do(p.request(fields{"bornTime": millis(fromNow(-time.Hour)), "pollTime": 15000})).Is(expect(differences.PopClientClock, 210, 0))
}

func TestOrderlyPop(t *testing.T) {
	p := beginPop(t, "a", "b", "c")
	attempt := func(id string, invisible int) fields {
		return fields{"order": true, "queueId": 0, "maxMsgNums": 2, "attemptId": id, "invisibleTime": invisible}
	}
	first := p.pop(attempt("1", 600000))
	require.Equal(t, []string{"a", "b"}, poppedBodies(first))
	require.Equal(t, "999", first[0].receipt[3])
	require.Empty(t, p.pop(attempt("2", 600000)))
	// A client whose answer was lost asks again under the same id.
	first = p.pop(attempt("1", 600000))
	require.Equal(t, []string{"a", "b"}, poppedBodies(first))

	p.ack(first[0]).OK()
	require.Empty(t, p.pop(attempt("3", 600000)))
	p.hide(first[1], time.Second, nil)

	var again *raw.Frame
	raw.Eventually(t, "the queue to open", func() bool {
		again = p.Do(p.request(attempt("4", 600000)))
		return again.Code == 0
	})
	require.Equal(t, []string{"b", "c"}, raw.Bodies(again.Records()))
	require.Regexp(t, `(^|;)0 qo0%1 [1-9]`, again.Fields["orderCountInfo"])

	// The old receipt no longer settles anything.
	p.ack(first[1]).OK()
	p.Send(message{Topic: p.topic, Body: "d"}).OK()
	p.Await(p.topic, 4)
	p.ack(p.read(again)[1]).OK()
	require.Empty(t, p.pop(attempt("5", 600000)))
	p.ack(p.read(again)[0]).OK()
	require.Equal(t, []string{"d"}, poppedBodies(p.await(1, attempt("6", 600000))))
}

func TestPriorityTopic(t *testing.T) {
	p := beginPop(t)
	p.topic = raw.Name(t)
	p.CreateTopic(p.topic, 4, fields{"attributes": "+message.type=PRIORITY"})
	for _, priority := range []string{"1", "3", "2", "0"} {
		p.Send(message{Topic: p.topic, Body: priority, Props: props{"_SYS_MSG_PRIORITY_": priority}}).OK()
	}
	p.Await(p.topic, 1)
	require.Equal(t, []string{"3", "2", "1", "0"}, poppedBodies(p.await(4, fields{"maxMsgNums": 1})))
}

func TestPopDeadLetters(t *testing.T) {
	p := beginPop(t, "poison")
	p.group = p.NewGroup(fields{"retryMaxTimes": 1})
	for times := range expect(differences.PopDeadLetters, 3, 2) {
		require.Equal(t, times, p.await(1, fields{"invisibleTime": 500})[0].ReconsumeTimes)
	}
	if apacheSide(differences.PopDeadLetters) {
		p.Pull("%DLQ%"+p.group, 0, nil).Is(17)
		return
	}
	require.Equal(t, []string{"poison"}, raw.Bodies(p.Await("%DLQ%"+p.group, 1)))
	require.Empty(t, p.pop(nil))
}

func TestPopRetriesOfSimilarNames(t *testing.T) {
	owner := beginPop(t)
	a, b, c := raw.Name(t), "b", raw.Name(t)
	owner.group, owner.topic = a+"_"+b, c
	stranger := &popper{Conn: owner.Conn, t: t, broker: owner.broker, group: a, topic: b + "_" + c}
	owner.CreateTopic(owner.topic, 1, nil)
	owner.CreateTopic(stranger.topic, 1, nil)
	owner.Send(message{Topic: owner.topic, Body: "private"}).OK()
	owner.await(1, fields{"invisibleTime": 500})

	require.Equal(t, expect(differences.PopRetryNames, []string{"private"}, []string{}), stranger.settled())
	if !apacheSide(differences.PopRetryNames) {
		require.Equal(t, []string{"private"}, poppedBodies(owner.await(1, nil)))
	}
}

func TestAssignmentFollowsTheRequestMode(t *testing.T) {
	s, c := begin(t)
	topic, group := raw.Name(t), c.NewGroup(nil)
	c.CreateTopic(topic, 6, nil)
	raw.Dial(t, s.Namesrv).AwaitRoute(topic, 1)
	for _, client := range []string{"a", "b", "c"} {
		raw.Dial(t, s.Broker).Heartbeat(client, raw.Consumer(group, raw.Subscription(topic, "*")))
	}
	assigned := func(client, strategy string) (shares []string) {
		var body struct {
			MessageQueueAssignments []struct {
				MessageQueue queue
				Mode         string
			}
		}
		c.Call(remoting.QueryAssignment, nil, fields{
			"topic": topic, "consumerGroup": group, "clientId": client, "strategyName": strategy, "messageModel": "CLUSTERING",
		}).OK().JSON(&body)
		for _, a := range body.MessageQueueAssignments {
			require.Equal(t, queue{s.BrokerName, topic, a.MessageQueue.QueueID}, a.MessageQueue)
			shares = append(shares, fmt.Sprint(a.Mode, " ", a.MessageQueue.QueueID))
		}
		return shares
	}
	setMode := func(changes fields) *raw.Frame {
		return c.Call(remoting.SetMessageRequestMode, nil, fields{"topic": topic, "consumerGroup": group, "mode": "POP", "popShareQueueNum": 0}.With(changes))
	}

	require.ElementsMatch(t, []string{"PULL 2", "PULL 3"}, assigned("b", "AVG"))
	require.ElementsMatch(t, []string{"PULL 1", "PULL 4"}, assigned("b", "AVG_BY_CIRCLE"))
	require.Empty(t, assigned("b", "NO_SUCH_STRATEGY"))
	setMode(nil).OK()
	require.Equal(t, []string{"POP -1"}, assigned("b", "AVG"))
	setMode(fields{"popShareQueueNum": 1}).OK()
	require.ElementsMatch(t, []string{"POP 4", "POP 5", "POP 0", "POP 1"}, assigned("c", "AVG"))
	setMode(fields{"mode": "PULL"}).OK()
	require.ElementsMatch(t, []string{"PULL 0", "PULL 1"}, assigned("a", "AVG"))

	setMode(fields{"topic": "%RETRY%" + group}).Is(16)
	setMode(fields{"topic": raw.Name(t)}).Is(17)
	setMode(fields{"consumerGroup": "no spaces"}).Is(26)
}
