package java

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

func init() { rlog.SetLogLevel("fatal") }

// goClient is the Go side of GoClientTest.java.
type goClient struct{ namesrv string }

func (c goClient) resolver() primitive.NsResolver {
	return primitive.NewPassthroughResolver([]string{c.namesrv})
}

func (c goClient) send(form url.Values) (string, error) {
	message := primitive.NewMessage(form.Get("topic"), []byte(form.Get("body"))).WithTag(form.Get("tag")).WithKeys([]string{form.Get("key")})
	name := rand.Text()
	options := []producer.Option{
		producer.WithNsResolver(c.resolver()), producer.WithGroupName(name), producer.WithInstanceName(name),
		producer.WithRetry(0), producer.WithSendMsgTimeout(20 * time.Second),
	}
	switch form.Get("kind") {
	case "transaction":
		return "", sendInTransaction(message, options)
	case "level":
		message.WithDelayTimeLevel(1)
	case "timer":
		message.WithProperty("TIMER_DELAY_MS", "1000")
	}
	sender, err := producer.NewDefaultProducer(options...)
	if err != nil {
		return "", err
	}
	if err := sender.Start(); err != nil {
		return "", err
	}
	defer func() { _ = sender.Shutdown() }()
	_, err = sender.SendSync(context.Background(), message)
	return "", err
}

type alwaysCommit struct{}

func (alwaysCommit) ExecuteLocalTransaction(*primitive.Message) primitive.LocalTransactionState {
	return primitive.CommitMessageState
}

func (alwaysCommit) CheckLocalTransaction(*primitive.MessageExt) primitive.LocalTransactionState {
	return primitive.UnknowState
}

func sendInTransaction(message *primitive.Message, options []producer.Option) error {
	sender, err := producer.NewTransactionProducer(alwaysCommit{}, options...)
	if err != nil {
		return err
	}
	if err := sender.Start(); err != nil {
		return err
	}
	defer func() { _ = sender.Shutdown() }()
	_, err = sender.SendMessageInTransaction(context.Background(), message)
	return err
}

// consume answers with a line of tag, keys and body for each message.
func (c goClient) consume(form url.Values) (string, error) {
	count, err := strconv.Atoi(form.Get("count"))
	if err != nil {
		return "", err
	}
	name := rand.Text()
	receiver, err := consumer.NewPushConsumer(consumer.WithNsResolver(c.resolver()), consumer.WithGroupName(name),
		consumer.WithInstance(name), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	if err != nil {
		return "", err
	}
	arrivals := make(chan string, 100)
	err = receiver.Subscribe(form.Get("topic"), consumer.MessageSelector{Type: consumer.TAG, Expression: "*"},
		func(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			for _, m := range batch {
				arrivals <- fmt.Sprintf("%s|%s|%s\n", m.GetTags(), m.GetKeys(), m.Body)
			}
			return consumer.ConsumeSuccess, nil
		})
	if err != nil {
		return "", err
	}
	if err := receiver.Start(); err != nil {
		return "", err
	}
	defer func() { _ = receiver.Shutdown() }()
	var lines strings.Builder
	for range count {
		select {
		case line := <-arrivals:
			lines.WriteString(line)
		case <-time.After(90 * time.Second):
			return "", fmt.Errorf("got only:\n%s", &lines)
		}
	}
	return lines.String(), nil
}
