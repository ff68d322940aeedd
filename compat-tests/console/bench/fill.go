package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const (
	batchSize = 100
	queues    = 4
	inFlight  = 64
	// There is a pending timer for every timerShare messages, and so on.
	timerShare, halfShare, deadLetterShare = 200, 1000, 1000
	topicsPerGroup                         = 20
)

// bigTopic holds half of the messages. The others share the rest, in turn.
var bigTopic = topicName(0)

func topicName(n int) string { return fmt.Sprintf("topic-%05d", n) }
func groupName(n int) string { return fmt.Sprintf("group-%04d", n) }
func messageID(n int) string { return fmt.Sprintf("7F000001%024X", n) }
func key(n int) string       { return fmt.Sprint("order-", n) }

// size is what the broker is filled with.
type size struct{ messages, topics int }

func (s size) groups() int { return max(s.topics/topicsPerGroup, 1) }

func (s size) fill(ctx context.Context, broker string) error {
	client, err := remoting.Dial(ctx, broker, remoting.ClientOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	// The ids of what follows the plain messages must be new.
	single := func(kind int, topic string, props raw.Props, header raw.Fields) func(int) *remoting.Command {
		return func(n int) *remoting.Command {
			properties := raw.Props{message.UniqueKey: messageID(kind<<32 + n), message.Keys: key(kind<<32 + n)}.String() + props.String()
			return raw.Message{Topic: topic, Body: "{}", Header: raw.Fields{"properties": properties}.With(header)}.Request(remoting.SendMessageV2)
		}
	}
	for _, part := range []struct {
		what    string
		count   int
		request func(n int) *remoting.Command
	}{
		{"topics", s.topics, func(n int) *remoting.Command {
			return raw.Request(remoting.UpdateAndCreateTopic, raw.TopicFields(topicName(n), queues), nil)
		}},
		{"groups", s.groups(), func(n int) *remoting.Command {
			return raw.Request(remoting.UpdateAndCreateSubscriptionGroup, nil, raw.Fields{"groupName": groupName(n)})
		}},
		{"offsets", s.topics * queues, func(n int) *remoting.Command {
			return raw.Request(remoting.UpdateConsumerOffset, raw.Fields{
				"consumerGroup": groupName(n / queues % s.groups()), "topic": topicName(n / queues), "queueId": n % queues, "commitOffset": 0}, nil)
		}},
		{"timers", s.messages / timerShare, single(1, bigTopic, raw.Props{message.DelaySeconds: "86000"}, nil)},
		{"open transactions", s.messages / halfShare, single(2, bigTopic,
			raw.Props{message.Transactional: "true", message.ProducerGroup: "absent"}, raw.Fields{"sysFlag": message.FlagPrepared})},
		{"dead letters", s.messages / deadLetterShare, func(n int) *remoting.Command {
			return single(3, "%RETRY%"+groupName(n%s.groups()), raw.Props{message.RetryTopic: bigTopic}, raw.Fields{"reconsumeTimes": 17})(n)
		}},
		{"batches of messages", s.messages / batchSize, s.batch},
	} {
		began := time.Now()
		if err := callAll(ctx, client, part.count, part.request); err != nil {
			return fmt.Errorf("storing %s: %w", part.what, err)
		}
		fmt.Printf("stored %d %s in %v\n", part.count, part.what, time.Since(began).Round(time.Millisecond))
	}
	return nil
}

func (s size) batch(n int) *remoting.Command {
	topic, turn := bigTopic, n/2
	if n%2 == 1 {
		topic, turn = topicName(n/2%s.topics), n/2/s.topics
	}
	var items []byte
	var item message.BatchItem
	for number := n * batchSize; number < (n+1)*batchSize; number++ {
		item.Body = fmt.Appendf(item.Body[:0], `{"order":%d}`, number)
		item.Properties = item.Properties[:0].With(message.UniqueKey, messageID(number)).With(message.Keys, key(number)).With(message.Tags, "paid")
		items = item.Append(items)
	}
	return raw.Message{Topic: topic, Body: string(items), Header: raw.Fields{"queueId": turn % queues}}.Request(remoting.SendBatchMessage)
}

func callAll(ctx context.Context, client *remoting.Client, count int, request func(int) *remoting.Command) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(inFlight)
	for n := 0; n < count && ctx.Err() == nil; n++ {
		calls.Go(func() error {
			for {
				response, err := client.Call(ctx, request(n))
				if err != nil {
					return err
				}
				if remoting.ResponseCode(response.Code) != remoting.SystemBusy {
					return response.Err()
				}
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	return calls.Wait()
}
