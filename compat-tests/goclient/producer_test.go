package goclient

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

func TestEveryWayToSend(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	in, p := s.consume(), s.producer()

	first := s.message("sync").WithTag("tag").WithKeys([]string{"k1", "k2"})
	first.WithProperty("城市", "杭州")
	result := s.send(p, first)
	require.EqualValues(t, 1, s.send(p, s.message("batch1"), s.message("batch2")).QueueOffset)
	answered := make(chan error, 1)
	require.NoError(t, p.SendAsync(t.Context(), func(_ context.Context, _ *primitive.SendResult, err error) { answered <- err }, s.message("async")))
	require.NoError(t, <-answered)
	require.NoError(t, p.SendOneWay(t.Context(), s.message("one-way")))

	in.awaitBody("one-way")
	require.ElementsMatch(t, []string{"sync", "batch1", "batch2", "async", "one-way"}, s.drain(in))
	got := in.awaitBody("sync")
	require.Equal(t, []string{result.MsgID, "tag", "k1 k2", "杭州"}, []string{got.id, got.tags, strings.TrimSpace(got.keys), got.props["城市"]})
	id, err := primitive.UnmarshalMsgID([]byte(result.OffsetMsgID))
	require.NoError(t, err)
	require.EqualValues(t, s.broker().Await(s.topic, 1)[0].LogOffset, id.Offset)
}

func TestLargeBodies(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	in, p := s.consume(), s.producer(producer.WithCompressLevel(1))
	noise := make([]byte, 4<<20+1)
	_, _ = rand.Read(noise)
	compressible, largest := strings.Repeat("压缩", 20000), string(noise[:4<<20])

	s.sendEach(p, compressible)
	uncompressed := s.producer(producer.WithCompressMsgBodyOverHowmuch(8 << 20))
	s.sendEach(uncompressed, largest)
	_, err := uncompressed.SendSync(t.Context(), s.message(string(noise)))

	require.ErrorContains(t, err, "13")
	got := s.drain(in)
	require.True(t, len(got) == 2 && slices.Contains(got, compressible) && slices.Contains(got, largest))
}

func TestRequestReply(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	responder := s.producer()
	s.subscribe(subscriber{handle: func(request *primitive.MessageExt) consumer.ConsumeResult {
		reply, err := consumer.CreateReplyMessage(request, nil)
		if assert.NoError(t, err) {
			reply.Body = append([]byte("re: "), request.Body...)
			if _, err := responder.SendSync(t.Context(), reply); err != nil && t.Context().Err() == nil {
				t.Log("the responder failed:", err)
			}
		}
		return consumer.ConsumeSuccess
	}})
	group := raw.Name(t)
	requester := s.producer(producer.WithGroupName(group))
	if expect(differences.ReplyBeforeHeartbeat, true, false) {
		broker := s.broker()
		s.send(requester, primitive.NewMessage(broker.NewTopic(), []byte("to meet the broker")))
		raw.Eventually(t, "the requester's heartbeat", func() bool {
			return broker.Call(remoting.GetProducerConnectionList, raw.Fields{"producerGroup": group}, nil).Code == 0
		})
	}

	// On Rocketlet the first is the producer's first act. The second gets a reply that is flagged as compressed and is not.
	for _, body := range []string{"ping", strings.Repeat("long ", 2000)} {
		reply, err := requester.Request(t.Context(), raw.Patience, s.message(body))
		require.NoError(t, err)
		require.Equal(t, "re: "+body, string(reply.Body))
	}
	replies := make(chan string, 2)
	require.NoError(t, requester.RequestAsync(t.Context(), raw.Patience, func(_ context.Context, reply *primitive.Message, err error) {
		if err != nil {
			replies <- err.Error()
			return
		}
		replies <- string(reply.Body)
	}, s.message("async")))
	select {
	case reply := <-replies:
		require.Equal(t, "re: async", reply)
	case <-time.After(patience):
		t.Fatal("no reply")
	}
}

func TestTrace(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	config := &primitive.TraceConfig{Access: primitive.Local, Resolver: s.resolver(), GroupName: "tracers"}
	traces, _ := s.subscribe(subscriber{topic: "RMQ_SYS_TRACE_TOPIC", options: []consumer.Option{consumer.WithGroupName(raw.Name(t))}})
	s.consume(consumer.WithTrace(config))

	id := s.send(s.producer(producer.WithTrace(config)), s.message("traced")).MsgID

	for _, stage := range []string{"Pub\x01", "SubBefore\x01", "SubAfter\x01"} {
		traces.until(stage, func(got []delivery) bool {
			return slices.ContainsFunc(got, func(d delivery) bool { return strings.Contains(d.body, stage) && strings.Contains(d.body, id) })
		})
	}
}

func TestNamespacesAreSeparate(t *testing.T) {
	s := begin(t)
	inboxes := map[string]*inbox{}
	for _, namespace := range []string{"east", "west"} {
		s.send(s.producer(producer.WithNamespace(namespace)), s.message(namespace))
		s.awaitRoute(namespace + "%" + s.topic)
		inboxes[namespace] = s.consume(consumer.WithNamespace(namespace))
	}
	for namespace, in := range inboxes {
		within := *s
		within.topic = namespace + "%" + s.topic
		require.Equal(t, []string{namespace}, within.drain(in))
	}
}
