package wire

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

func members(c *raw.Conn, group string) []string {
	var list struct{ ConsumerIDList []string }
	c.Call(remoting.GetConsumerListByGroup, fields{"consumerGroup": group}, nil).OK().JSON(&list)
	return list.ConsumerIDList
}

// awaitMembers consumes rebalance notices until the group is as wanted, as a client does.
func awaitMembers(t *testing.T, c *raw.Conn, group string, want ...string) {
	t.Helper()
	for {
		notice := c.AwaitPush(remoting.NotifyConsumerIDsChanged)
		require.Equal(t, group, notice.Fields["consumerGroup"])
		require.True(t, notice.Command.IsOneWay())
		if got := members(c, group); len(got) == len(want) {
			require.ElementsMatch(t, want, got)
			return
		}
	}
}

func TestMembersHearOfEveryArrivalAndDeparture(t *testing.T) {
	s, stayer := begin(t)
	group := raw.Name(t)
	consumer := raw.Consumer(group, raw.Subscription(stayer.NewTopic(), "*"))
	stayer.Call(remoting.GetConsumerListByGroup, fields{"consumerGroup": group}, nil).Is(1)
	stayer.Heartbeat("stayer", consumer)
	const id = `@主机 "1"#2@STREAM`

	for _, leave := range []func(*raw.Conn){
		(*raw.Conn).Close,
		func(c *raw.Conn) {
			c.Call(remoting.UnregisterClient, fields{"clientID": id, "consumerGroup": group}, nil).OK()
		},
	} {
		visitor := raw.Dial(t, s.Broker)
		visitor.Heartbeat(id, consumer)
		require.ElementsMatch(t, []string{"stayer", id}, members(visitor, group))
		awaitMembers(t, stayer, group, "stayer", id)
		leave(visitor)
		awaitMembers(t, stayer, group, "stayer")
	}
}

// The Go client never unregisters: a consumer that has stopped is only missing from later heartbeats.
func TestConsumerMissingFromAHeartbeat(t *testing.T) {
	s, stayer := begin(t)
	group, other, leaver := raw.Name(t), raw.Name(t), raw.Dial(t, s.Broker)
	stayer.Heartbeat("stayer", raw.Consumer(group))
	leaver.Heartbeat("leaver", raw.Consumer(group), raw.Consumer(other))

	leaver.Heartbeat("leaver", raw.Consumer(other))

	require.ElementsMatch(t, expect(differences.SilentDeparture, []string{"stayer", "leaver"}, []string{"stayer"}), members(stayer, group))
	require.Equal(t, []string{"leaver"}, members(stayer, other))
}

func TestWhereANewGroupStarts(t *testing.T) {
	_, c := begin(t)
	young, empty := c.NewTopic("a", "b"), c.NewTopic()
	join := func(from string) string {
		group := raw.Name(t)
		c.Heartbeat(group, raw.Consumer(group, raw.Subscription(young, "*"), raw.Subscription(empty, "*")).With(fields{"consumeFromWhere": from}))
		return group
	}

	group := join("CONSUME_FROM_LAST_OFFSET")
	require.Equal(t, 0, c.QueryOffset(group, young).OK().Int("offset"))
	// On 22 the client asks for the queue's end, and skips whatever arrives in between.
	c.QueryOffset(group, empty).Is(expect(differences.EmptyQueueOffset, 22, 0))
	c.QueryOffset(group, raw.Name(t)).Is(22)
	c.Call(remoting.QueryConsumerOffset, fields{"consumerGroup": raw.Name(t), "topic": young, "queueId": 0, "setZeroIfNotFound": false}, nil).Is(22)

	// 22 sends the client to search by its timestamp.
	c.QueryOffset(join("CONSUME_FROM_TIMESTAMP"), young).Is(expect(differences.StartFromTimestamp, 0, 22))
}

func TestOffsetCommits(t *testing.T) {
	_, c := begin(t)
	topic, group := c.NewTopic("a", "b", "c"), c.NewGroup(nil)
	after := func(commit int) int {
		c.CommitOffset(group, topic, commit).OK()
		return c.QueryOffset(group, topic).OK().Int("offset")
	}
	require.Equal(t, 3, after(3))
	require.Equal(t, 2, after(2))
	require.Equal(t, expect(differences.NegativeCommit, 0, 2), after(-1))
	c.CommitOffset(group, raw.Name(t), 1).Is(17)
	for _, field := range []string{"queueId", "commitOffset"} {
		header := fields{"consumerGroup": group, "topic": topic, "queueId": 0, "commitOffset": 1}.With(fields{field: nil})
		requireCause(t, c.Call(remoting.UpdateConsumerOffset, header, nil).Is(29), field)
	}
}

func TestQueueBoundsAndSearchByTime(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	for _, body := range []string{"a", "b", "c"} {
		c.Send(message{Topic: topic, Body: body}).OK()
		time.Sleep(5 * time.Millisecond) // to give each its own store time
	}
	stored := c.Await(topic, 3)
	ask := func(code remoting.RequestCode, changes fields) *raw.Frame {
		return c.Call(code, fields{"topic": topic, "queueId": 0}.With(changes), nil).OK()
	}
	search := func(at time.Time, boundary any) int {
		return ask(remoting.SearchOffsetByTimestamp, fields{"timestamp": millis(at), "boundaryType": boundary}).Int("offset")
	}

	require.Equal(t, 0, ask(remoting.GetMinOffset, nil).Int("offset"))
	require.Equal(t, 3, ask(remoting.GetMaxOffset, nil).Int("offset"))
	require.Equal(t, 0, ask(remoting.GetMaxOffset, fields{"topic": raw.Name(t)}).Int("offset"))
	require.Equal(t, millis(stored[0].Stored), ask(remoting.GetEarliestMsgStoreTime, nil).Fields["timestamp"])
	require.Equal(t, -1, ask(remoting.GetEarliestMsgStoreTime, fields{"topic": raw.Name(t)}).Int("timestamp"))
	between := stored[1].Stored.Add(time.Millisecond)
	require.Equal(t, []int{0, 1, 2, 1, 3}, []int{
		search(time.UnixMilli(1), nil), search(stored[1].Stored, nil), search(between, "lower"), search(between, "UPPER"), search(fromNow(time.Hour), nil),
	})
}

func TestOffsetReset(t *testing.T) {
	s, c := begin(t)
	topic, group := c.NewTopic("a", "b", "c"), c.NewGroup(nil)
	c.CommitOffset(group, topic, 3).OK()
	pull := func(offset int) *raw.Frame { return c.Pull(topic, offset, fields{"consumerGroup": group}) }

	reply := c.Call(remoting.InvokeBrokerToResetOffset, fields{"topic": topic, "group": group, "timestamp": 1, "isForce": true, "queueId": -1}, nil).OK()

	require.Equal(t, fmt.Sprintf(`{"offsetTable":{%s:0}}`, queueKey(s.BrokerName, topic, 0)), string(reply.Body))
	c.CommitOffset(group, topic, 3).OK()
	require.Equal(t, 0, c.QueryOffset(group, topic).OK().Int("offset"))
	require.Equal(t, 0, pull(3).Is(21).Int("nextBeginOffset"))
	// As if that answer had been lost.
	pull(3).Is(expect(differences.ResetHeld, 19, 21))
	require.Len(t, pull(0).OK().Records(), 3)
	pull(3).Is(19)
}

// The answers have objects as keys, unescaped text and numbers for names, so only the asker can read them.
func TestClientAnswersAreRelayedUntouched(t *testing.T) {
	s, admin := begin(t)
	topic, group, client := admin.NewTopic("x"), raw.Name(t), raw.Dial(t, s.Broker)
	client.Heartbeat("client", raw.Consumer(group, raw.Subscription(topic, "*")))
	about := fields{"consumerGroup": group, "clientId": "client"}

	info := `{"mqTable":{` + queueKey(s.BrokerName, topic, 0) + `:{"commitOffset":1}},"jstack":"line` + "\n\t" + `"quoted""}`
	client.AnswerWith([]byte(info))
	require.Equal(t, info, string(admin.Call(remoting.GetConsumerRunningInfo, about.With(fields{"jstackEnable": true}), nil).OK().Body))
	admin.Call(remoting.GetConsumerRunningInfo, about.With(fields{"clientId": "nobody"}), nil).Is(1)

	const result = `{"order":false,"autoCommit":true,"consumeResult":0,"spentTimeMills":1}`
	client.AnswerWith([]byte(result))
	id := admin.Send(message{Topic: topic, Body: "direct"}).OK().Fields["msgId"]
	require.Equal(t, result, string(admin.Call(remoting.ConsumeMessageDirectly, about.With(fields{"msgId": id, "topic": topic}), nil).OK().Body))
	pushed := client.AwaitPush(remoting.ConsumeMessageDirectly)
	require.Equal(t, "client", pushed.Fields["clientId"])
	require.Equal(t, []string{"direct"}, raw.Bodies(pushed.Records()))
}

type queue struct {
	BrokerName string `json:"brokerName"`
	Topic      string `json:"topic"`
	QueueID    int    `json:"queueId"`
}

func lock(c *raw.Conn, group, client string, queues ...queue) []queue {
	var granted struct{ LockOKMQSet []queue }
	c.Call(remoting.LockBatchMQ, nil, fields{"consumerGroup": group, "clientId": client, "mqSet": queues}).OK().JSON(&granted)
	return granted.LockOKMQSet
}

func TestQueueLocks(t *testing.T) {
	s, c := begin(t)
	topic, group := raw.Name(t), c.NewGroup(nil)
	c.CreateTopic(topic, 2, nil)
	first, second := queue{s.BrokerName, topic, 0}, queue{s.BrokerName, topic, 1}
	unlock := func(client string) {
		c.Call(remoting.UnlockBatchMQ, nil, fields{"consumerGroup": group, "clientId": client, "mqSet": []queue{first}}).OK()
	}

	require.Equal(t, []queue{first}, lock(c, group, "a", first))
	require.Equal(t, []queue{first}, lock(c, group, "a", first))
	require.Equal(t, []queue{second}, lock(c, group, "b", first, second))
	require.Equal(t, []queue{first}, lock(c, c.NewGroup(nil), "b", first))
	unlock("b")
	require.Equal(t, []queue{}, lock(c, group, "b", first))
	unlock("a")
	require.Equal(t, []queue{first}, lock(c, group, "b", first))
}
