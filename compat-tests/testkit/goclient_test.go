package testkit

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// consume starts a stock push consumer, which fails the body "bad".
func consume(t *testing.T, nameserver, topic string) (group string, inbox chan string) {
	group, inbox = raw.Name(t), make(chan string, 100)
	c := must(rocketmq.NewPushConsumer(consumer.WithNameServer([]string{nameserver}), consumer.WithInstance(group), consumer.WithGroupName(group)))
	require.NoError(t, c.Subscribe(topic, consumer.MessageSelector{}, func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		if inbox <- string(messages[0].Body); string(messages[0].Body) == "bad" {
			return consumer.ConsumeRetryLater, nil
		}
		return consumer.ConsumeSuccess, nil
	}))
	require.NoError(t, c.Start())
	t.Cleanup(func() { _ = c.Shutdown() })
	return group, inbox
}

func expect(t *testing.T, inbox chan string, body string, within time.Duration) {
	t.Helper()
	for timeout := time.After(within); ; {
		select {
		case got := <-inbox:
			if got == body {
				return
			}
		case <-timeout:
			t.Fatalf("%q did not arrive within %v", body, within)
		}
	}
}

// It runs alone, since it keeps time.
func TestAConsumerThatStartsFirstGetsTheFirstMessageWithinASecond(t *testing.T) {
	server := servers.Pair(t, servers.Options{Dev: true})
	_, inbox := consume(t, server.Namesrv, "unheard-of")
	p := must(rocketmq.NewProducer(producer.WithNameServer([]string{server.Namesrv}), producer.WithInstanceName(raw.Name(t))))
	require.NoError(t, p.Start())
	t.Cleanup(func() { _ = p.Shutdown() })
	must(p.SendSync(t.Context(), primitive.NewMessage("unheard-of", []byte("first"))))
	expect(t, inbox, "first", time.Second)
}

func TestSixteenRetriesEndInTheDeadLetterQueue(t *testing.T) {
	s := newScene(t)
	group, inbox := consume(t, s.NameserverAddr(), "orders")
	s.send("orders", "bad", nil).OK()
	raw.Eventually(t, "the dead letter", func() bool {
		s.forward(2 * time.Hour)
		return s.group(group).DeadLetters == 1
	})
	require.Len(t, inbox, 17)
	dead := must(s.Messages(api.Match{DeadLetters: true}))
	require.Equal(t, []any{"bad", "orders"}, []any{dead[0].Body, dead[0].RealTopic})
}

func TestAGoConsumerBelowTheNewMinimumGoesOnAfterAReset(t *testing.T) {
	s := newScene(t)
	group, inbox := consume(t, s.NameserverAddr(), "orders")
	s.send("orders", "first", nil).OK()
	expect(t, inbox, "first", raw.Patience)
	// Left alone, the client would report its offset after ten seconds.
	must(s.WaitForGroup(api.GroupWait{Group: group, Timeout: api.Duration(4 * time.Second)}))

	s.inject(api.Fault{Kind: api.Latency, Topic: "orders", On: api.Receive, Delay: api.Duration(2 * time.Second)})
	s.send("orders", "second", nil).OK()
	expect(t, inbox, "second", raw.Patience)
	s.send("orders", "unseen", nil).OK()
	require.NoError(t, s.Reset())
	s.inject(api.Fault{Kind: api.DeliverTwice, Group: group, Times: 1})
	s.send("orders", "after", nil).OK()
	expect(t, inbox, "after", 9*time.Second) // told that its offset has moved, it would sleep for ten
	expect(t, inbox, "after", raw.Patience)
	require.Zero(t, must(s.WaitForGroup(api.GroupWait{Group: group, Topic: "orders", Timeout: patience})).Lag)
}

func TestTheBinaryHasControlsOnlyUnderDev(t *testing.T) {
	t.Parallel()
	for dev, status := range map[bool]int{true: http.StatusNoContent, false: http.StatusNotFound} {
		server := servers.Pair(t, servers.Options{Dev: dev})
		response, err := http.Post("http://"+server.HTTP+"/api/fast-forward", "application/json", strings.NewReader(`{"by":"1h"}`))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, status, response.StatusCode)
	}
}
