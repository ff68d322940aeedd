package goclient

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

func TestFilters(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	p := s.producer()
	for i, tag := range []string{"red", "green", "订单", "blue"} {
		m := s.message(tag).WithTag(tag)
		m.WithProperty("n", fmt.Sprint(i))
		s.send(p, m)
	}
	for selector, want := range map[consumer.MessageSelector][]string{
		{Type: consumer.TAG, Expression: "red || blue"}:              {"red", "blue"},
		{Type: consumer.TAG, Expression: "订单 || blue"}:               expect(differences.TagHashes, []string{"blue"}, []string{"订单", "blue"}),
		{Type: consumer.SQL92, Expression: "n = 1 OR TAGS = 'blue'"}: {"green", "blue"},
	} {
		// An orderly consumer has seen all there is when it sees the last message.
		in, _ := s.subscribe(subscriber{selector: selector, options: []consumer.Option{consumer.WithGroupName(raw.Name(t)), consumer.WithConsumerOrder(true)}})
		in.awaitBody("blue")
		require.Equal(t, want, bodies(in.all()), selector.Expression)
	}
}

func TestGroupSharesTheQueuesAndTakesThemBack(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 4)
	p, stayer := s.producer(), s.consume()
	visitor, leaving := s.subscribe(subscriber{})
	// seenBy sends one message to each queue and waits until all have arrived somewhere.
	round := 0
	seenBy := func() (byStayer, byVisitor int) {
		round++
		sent := numbered(fmt.Sprint(round, "-"), 4)
		s.sendEach(p, sent...)
		count := func(in *inbox) int {
			return len(slices.DeleteFunc(slices.Clone(sent), func(body string) bool { return !slices.Contains(bodies(in.all()), body) }))
		}
		raw.Eventually(t, "the round", func() bool { return count(stayer)+count(visitor) >= len(sent) })
		return count(stayer), count(visitor)
	}

	raw.Eventually(t, "an even split", func() bool {
		byStayer, byVisitor := seenBy()
		return byStayer == 2 && byVisitor == 2
	})
	require.NoError(t, leaving.Shutdown())
	raw.Eventually(t, "the takeover", func() bool {
		byStayer, _ := seenBy()
		return byStayer == 4
	})
}

func TestBroadcasting(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 2)
	var inboxes []*inbox
	for range 2 {
		// The client keeps a broadcasting consumer's offsets in the home folder, under its instance name.
		instance := fmt.Sprint("rocketlet-test-", os.Getpid(), raw.Name(t))
		t.Cleanup(func() {
			folders, _ := filepath.Glob(filepath.Join(os.Getenv("HOME"), ".rocketmq_client_go", "*@"+instance))
			for _, folder := range folders {
				_ = os.RemoveAll(folder)
			}
		})
		inboxes = append(inboxes, s.consume(consumer.WithConsumerModel(consumer.BroadCasting), consumer.WithInstance(instance)))
	}
	want := numbered("m", 10)
	s.sendEach(s.producer(), want...)
	for _, in := range inboxes {
		require.ElementsMatch(t, want, bodies(in.await(len(want))))
	}
}

func TestOrderlyConsumer(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 4)
	p := s.producer(producer.WithQueueSelector(producer.NewHashQueueSelector()))
	want := map[string][]string{}
	for _, key := range []string{"a", "b", "c"} {
		want[key] = numbered(key, 20)
	}
	for i := range 20 {
		for key := range want {
			s.send(p, s.message(want[key][i]).WithShardingKey(key))
		}
	}

	in := s.consume(consumer.WithConsumerOrder(true))

	got := map[string][]string{}
	for _, body := range bodies(in.await(60)) {
		got[body[:1]] = append(got[body[:1]], body)
	}
	require.Equal(t, want, got)
	rival := raw.Fields{"consumerGroup": s.group, "clientId": "rival", "mqSet": []raw.Fields{{"brokerName": s.server.BrokerName, "topic": s.topic, "queueId": in.all()[0].queue}}}
	require.JSONEq(t, `{"lockOKMQSet":[]}`, string(s.broker().Call(remoting.LockBatchMQ, nil, rival).OK().Body))
}

func TestRetriesThenDeadLetter(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	in, _ := s.subscribe(subscriber{
		options: []consumer.Option{consumer.WithMaxReconsumeTimes(2)},
		handle:  func(*primitive.MessageExt) consumer.ConsumeResult { return consumer.ConsumeRetryLater },
	})

	id := s.send(s.producer(), s.message("poison")).MsgID

	got := in.await(3)
	for times, d := range got {
		require.Equal(t, []any{s.topic, id, times}, []any{d.topic, d.id, d.reconsumeTimes})
	}
	// On Apache the wait depends on whether the client's first route lookups fell before or after its heartbeat.
	require.WithinRange(t, got[1].at, got[0].at.Add(shortWaits.level3-time.Millisecond), got[0].at.Add(expect(differences.RetryTopicRoute, patience, 15*time.Second)))
	dead := s.broker().Await("%DLQ%"+s.group, 1)
	require.Equal(t, []string{"poison"}, raw.Bodies(dead))
	require.Len(t, in.all(), 3)
}

func (s *scene) awaitOffset(offset int) {
	s.Helper()
	broker := s.broker()
	raw.Eventually(s, "the offset", func() bool { return broker.QueryOffset(s.group, s.topic).Fields["offset"] == fmt.Sprint(offset) })
}

func TestGroupResumesWhereItStopped(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	p := s.producer()
	s.sendEach(p, "old1", "old2")
	// The tutorials' order of things: a group that starts from the last offset still gets a young topic's messages.
	in, first := s.subscribe(subscriber{options: []consumer.Option{consumer.WithConsumeFromWhere(consumer.ConsumeFromLastOffset)}})
	require.ElementsMatch(t, []string{"old1", "old2"}, bodies(in.await(2)))
	s.awaitOffset(2)
	require.NoError(t, first.Shutdown())
	s.sendEach(p, "new")

	in = s.consume(consumer.WithConsumerOrder(true))

	require.Equal(t, "new", in.await(1)[0].body)
}

func TestStartFromATimestamp(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	p := s.producer()
	s.sendEach(p, "before")
	start := time.Now().Truncate(time.Second).Add(time.Second) // the option counts in seconds
	time.Sleep(time.Until(start))
	s.sendEach(p, "after")

	in := s.consume(consumer.WithConsumerOrder(true), consumer.WithConsumeFromWhere(consumer.ConsumeFromTimestamp),
		consumer.WithConsumeTimestamp(start.UTC().Format("20060102150405")))

	require.Equal(t, expect(differences.StartFromTimestamp, "before", "after"), in.await(1)[0].body)
}

func TestOffsetResetWhileOnline(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	in, p := s.consume(), s.producer()
	s.sendEach(p, "again")
	in.await(1)

	s.broker().Call(remoting.InvokeBrokerToResetOffset, raw.Fields{"topic": s.topic, "group": s.group, "timestamp": 1, "isForce": true, "queueId": -1}, nil).OK()
	s.sendEach(p, "wakes the held pull")

	in.until("the second delivery", func(got []delivery) bool {
		return len(slices.DeleteFunc(bodies(got), func(body string) bool { return body != "again" })) == 2
	})
}

func (s *scene) pullConsumer() rocketmq.PullConsumer {
	s.Helper()
	c, err := rocketmq.NewPullConsumer(s.consumerOptions(nil)...)
	require.NoError(s, err)
	return c
}

func (s *scene) queue() *primitive.MessageQueue {
	return &primitive.MessageQueue{Topic: s.topic, BrokerName: s.server.BrokerName}
}

// poll takes and acknowledges at least n messages.
func (s *scene) poll(c rocketmq.PullConsumer, n int) (got []string) {
	s.Helper()
	raw.Eventually(s, "polled messages", func() bool {
		request, err := c.Poll(s.Context(), time.Second)
		if errors.Is(err, consumer.ErrNoNewMsg) {
			return false
		}
		require.NoError(s, err)
		for _, m := range request.GetMsgList() {
			got = append(got, string(m.Body))
		}
		c.ACK(s.Context(), request, consumer.ConsumeSuccess)
		return len(got) >= n
	})
	return got
}

func TestPullConsumer(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	want := numbered("m", 5)
	s.sendEach(s.producer(), want...)
	c := s.pullConsumer()
	require.NoError(t, c.Subscribe(s.topic, consumer.MessageSelector{Type: consumer.TAG, Expression: "*"}))
	s.start(c)

	require.ElementsMatch(t, want, s.poll(c, len(want)))
	require.NoError(t, c.PersistOffset(t.Context(), s.topic))
	s.awaitOffset(5)

	result, err := c.PullFrom(t.Context(), s.queue(), 1, 2)
	require.NoError(t, err)
	require.Equal(t, []any{primitive.PullFound, int64(3), int64(5)}, []any{result.Status, result.NextBeginOffset, result.MaxOffset})
	require.Equal(t, want[1], string(result.GetMessageExts()[0].Body))
}

func TestBrokerQuestionsARunningConsumer(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	in, broker := s.consume(), s.broker()
	id := s.send(s.producer(), s.message("twice")).OffsetMsgID
	in.await(1)
	var list struct{ ConsumerIDList []string }
	broker.Call(remoting.GetConsumerListByGroup, raw.Fields{"consumerGroup": s.group}, nil).OK().JSON(&list)
	about := raw.Fields{"consumerGroup": s.group, "clientId": list.ConsumerIDList[0], "topic": s.topic}

	require.Contains(t, string(broker.Call(remoting.GetConsumerRunningInfo, about, nil).OK().Body), s.topic)
	broker.Call(remoting.ConsumeMessageDirectly, about.With(raw.Fields{"msgId": id}), nil).OK()
	require.Equal(t, []string{"twice", "twice"}, bodies(in.all()))
}
