package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	goconsumer "github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

func init() { rlog.SetLogLevel("fatal") }

// goLoad is sends from rocketmq-client-go, with its default settings apart from retries, which could store a message twice.
type goLoad struct {
	size          int
	transactional bool
}

type alwaysCommit struct{}

func (alwaysCommit) ExecuteLocalTransaction(*primitive.Message) primitive.LocalTransactionState {
	return primitive.CommitMessageState
}

func (alwaysCommit) CheckLocalTransaction(*primitive.MessageExt) primitive.LocalTransactionState {
	return primitive.CommitMessageState
}

type goSend func(context.Context, *primitive.Message) (*primitive.SendResult, error)

func (load goLoad) start(t *Target) (goSend, error) {
	name := t.newName()
	options := []producer.Option{
		producer.WithNameServer([]string{t.Server.Namesrv}), producer.WithGroupName(name), producer.WithInstanceName(name), producer.WithRetry(0),
	}
	if !load.transactional {
		p, err := rocketmq.NewProducer(options...)
		if err != nil {
			return nil, err
		}
		t.onRelease(p.Shutdown)
		return func(ctx context.Context, m *primitive.Message) (*primitive.SendResult, error) {
			return p.SendSync(ctx, m)
		}, p.Start()
	}
	p, err := rocketmq.NewTransactionProducer(alwaysCommit{}, options...)
	if err != nil {
		return nil, err
	}
	t.onRelease(p.Shutdown)
	return func(ctx context.Context, m *primitive.Message) (*primitive.SendResult, error) {
		result, err := p.SendMessageInTransaction(ctx, m)
		if err != nil {
			return nil, err
		}
		return result.SendResult, nil
	}, p.Start()
}

func (load goLoad) prepareSends(ctx context.Context, t *Target) (Trial, error) {
	g, err := createRoutedTopic(ctx, t, load.size)
	if err != nil {
		return nil, err
	}
	send, err := load.start(t)
	var mu sync.Mutex
	return stockSends(g, func(ctx context.Context, window time.Duration) error {
		return repeatFor(window, stockThreads, func(int) error {
			id := rand.Uint64()
			result, err := send(ctx, primitive.NewMessage(g.topic(), newBody(id, load.size)).WithTag(commonTag).WithKeys([]string{keyOf(id)}))
			switch {
			case err != nil && strings.HasPrefix(err.Error(), "CODE: 2,"):
				return nil // busy, so neither stored nor counted
			case err != nil:
				return err
			case result.Status != primitive.SendOK:
				return fmt.Errorf("a send ended with status %d", result.Status)
			}
			mu.Lock()
			defer mu.Unlock()
			g.queues[result.MessageQueue.QueueId].acked.add(tally{1, id})
			return nil
		})
	}), err
}

func prepareGoConsumer(ctx context.Context, t *Target) (Trial, error) {
	return stockConsumer(ctx, t, func(ctx context.Context, topic, group string, messages int) (tally, time.Duration, error) {
		c, err := rocketmq.NewPushConsumer(goconsumer.WithNameServer([]string{t.Server.Namesrv}), goconsumer.WithGroupName(group),
			goconsumer.WithInstance(group), goconsumer.WithConsumeFromWhere(goconsumer.ConsumeFromFirstOffset))
		if err != nil {
			return tally{}, 0, err
		}
		var mu sync.Mutex
		var got tally
		var first, last time.Time
		var damage error
		complete := make(chan struct{})
		err = c.Subscribe(topic, goconsumer.MessageSelector{}, func(_ context.Context, batch ...*primitive.MessageExt) (goconsumer.ConsumeResult, error) {
			mu.Lock()
			defer mu.Unlock()
			if last = time.Now(); first.IsZero() {
				first = last
			}
			for _, m := range batch {
				id, err := bodyID(m.Body, pipelinedSends.size)
				damage = cmp.Or(damage, err)
				if got.add(tally{1, id}); got.count == messages {
					close(complete)
				}
			}
			return goconsumer.ConsumeSuccess, nil
		})
		if err := errors.Join(err, c.Start()); err != nil {
			return tally{}, 0, err
		}
		select {
		case <-complete:
		case <-ctx.Done():
		case <-time.After(stallLimit):
		}
		err = c.Shutdown()
		mu.Lock()
		defer mu.Unlock()
		return got, last.Sub(first), errors.Join(err, damage)
	})
}
