package goclient

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// scene makes the clients of one test. Each has an instance name, and so a connection, of its own.
type scene struct {
	*testing.T
	server       *servers.Server
	namesrvs     []string
	topic, group string
}

func newScene(t *testing.T, server *servers.Server) *scene {
	if server.Kind == servers.Apache {
		// A cold JVM can take longer over its first handshake and its first new topic than the client waits.
		secure := remoting.ClientOptions{TLS: &tls.Config{InsecureSkipVerify: true}}
		raw.DialWith(t, server.Namesrv, secure).Lookup("TBW102").OK()
		raw.DialWith(t, server.Broker, secure).Send(raw.Message{Topic: raw.Name(t), Body: "warm-up"}).OK()
	}
	return &scene{T: t, server: server, namesrvs: []string{server.Namesrv}, topic: raw.Name(t), group: raw.Name(t)}
}

func (s *scene) broker() *raw.Conn { return raw.Dial(s, s.server.Broker) }

func (s *scene) resolver() primitive.NsResolver {
	return primitive.NewPassthroughResolver(slices.Clone(s.namesrvs))
}

// createTopic is needed before a consumer can start: this client gives up on a topic without a route.
func (s *scene) createTopic(topic string, queues int) {
	s.Helper()
	s.broker().CreateTopic(topic, queues, nil)
	s.awaitRoute(topic)
}

func (s *scene) awaitRoute(topic string) { raw.Dial(s, s.server.Namesrv).AwaitRoute(topic, 1) }

type client interface {
	Start() error
	Shutdown() error
}

func (s *scene) start(c client) {
	s.Helper()
	require.NoError(s, c.Start())
	s.Cleanup(func() { _ = c.Shutdown() })
}

func (s *scene) producerOptions(options []producer.Option) []producer.Option {
	return append([]producer.Option{
		producer.WithNsResolver(s.resolver()), producer.WithInstanceName(raw.Name(s)), producer.WithGroupName(s.group),
		producer.WithRetry(0), // a resend would be a second message
	}, options...)
}

func (s *scene) producer(options ...producer.Option) rocketmq.Producer {
	s.Helper()
	p, err := rocketmq.NewProducer(s.producerOptions(options)...)
	require.NoError(s, err)
	s.start(p)
	return p
}

func (s *scene) message(body string) *primitive.Message {
	return primitive.NewMessage(s.topic, []byte(body))
}

func (s *scene) send(p rocketmq.Producer, messages ...*primitive.Message) *primitive.SendResult {
	s.Helper()
	result, err := p.SendSync(s.Context(), messages...)
	require.NoError(s, err)
	require.Equal(s, primitive.SendOK, result.Status)
	return result
}

func (s *scene) sendEach(p rocketmq.Producer, bodies ...string) {
	s.Helper()
	for _, body := range bodies {
		s.send(p, s.message(body))
	}
}

func (s *scene) consumerOptions(options []consumer.Option) []consumer.Option {
	return append([]consumer.Option{
		consumer.WithNsResolver(s.resolver()), consumer.WithInstance(raw.Name(s)), consumer.WithGroupName(s.group),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
	}, options...)
}

// subscriber describes a push consumer. The zero value takes everything in the scene's topic.
type subscriber struct {
	topic    string
	selector consumer.MessageSelector
	options  []consumer.Option
	handle   func(*primitive.MessageExt) consumer.ConsumeResult
}

func (s *scene) subscribe(sub subscriber) (*inbox, rocketmq.PushConsumer) {
	s.Helper()
	if sub.topic == "" {
		sub.topic = s.topic
	}
	if sub.selector.Type == "" {
		sub.selector = consumer.MessageSelector{Type: consumer.TAG, Expression: "*"}
	}
	c, err := rocketmq.NewPushConsumer(s.consumerOptions(sub.options)...)
	require.NoError(s, err)
	in := &inbox{t: s.T}
	require.NoError(s, c.Subscribe(sub.topic, sub.selector, func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		in.add(messages[0])
		if sub.handle != nil {
			return sub.handle(messages[0]), nil
		}
		return consumer.ConsumeSuccess, nil
	}))
	s.start(c)
	return in, c
}

func (s *scene) consume(options ...consumer.Option) *inbox {
	s.Helper()
	in, _ := s.subscribe(subscriber{options: options})
	return in
}

// drain sends a marker to each queue of the topic, and returns the other bodies that the inbox has once all have arrived.
func (s *scene) drain(in *inbox) []string {
	s.Helper()
	const marker = "marker"
	queues := raw.Dial(s, s.server.Namesrv).AwaitRoute(s.topic, 1).QueueDatas[0].WriteQueueNums
	broker := s.broker()
	total := 0
	for queue := range queues {
		total += 1 + broker.Send(raw.Message{Topic: s.topic, Body: marker, Header: raw.Fields{"queueId": queue}}).OK().Int("queueOffset")
	}
	// Listeners run concurrently, so a marker may overtake; the queues' lengths say how many to wait for.
	return slices.DeleteFunc(bodies(in.await(total)), func(body string) bool { return body == marker })
}

type delivery struct {
	topic, body, tags, keys, id string
	props                       map[string]string
	queue, reconsumeTimes       int
	at                          time.Time
}

// inbox collects messages from any goroutine.
type inbox struct {
	t          *testing.T
	mu         sync.Mutex
	deliveries []delivery
}

func (in *inbox) add(m *primitive.MessageExt) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.deliveries = append(in.deliveries, delivery{
		topic: m.Topic, body: string(m.Body), tags: m.GetTags(), keys: m.GetKeys(), id: m.MsgId, props: m.GetProperties(),
		queue: m.Queue.QueueId, reconsumeTimes: int(m.ReconsumeTimes), at: time.Now(),
	})
}

func (in *inbox) all() []delivery {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.deliveries)
}

func (in *inbox) until(what string, done func([]delivery) bool) []delivery {
	in.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		got := in.all()
		if done(got) {
			return got
		}
		if time.Now().After(deadline) {
			in.t.Fatalf("gave up waiting for %s, with %d messages: %.20q", what, len(got), bodies(got))
		}
	}
}

func (in *inbox) await(n int) []delivery {
	in.t.Helper()
	return in.until(fmt.Sprint(n, " messages"), func(got []delivery) bool { return len(got) >= n })
}

func (in *inbox) awaitBody(body string) delivery {
	in.t.Helper()
	got := in.until(body, func(got []delivery) bool { return slices.Contains(bodies(got), body) })
	return got[slices.Index(bodies(got), body)]
}

func bodies(deliveries []delivery) []string {
	list := []string{}
	for _, d := range deliveries {
		list = append(list, d.body)
	}
	return list
}
