package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/remoting"
)

// awaitRoute is for stock clients, which must not ask the nameserver before the broker has told it of a new topic.
func (g *ledger) awaitRoute(ctx context.Context) error {
	client, err := remoting.Dial(ctx, g.target.Server.Namesrv, remoting.ClientOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	for end := time.Now().Add(stallLimit); ; time.Sleep(10 * time.Millisecond) {
		_, err := mustCall(ctx, client, remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", g.topic()))
		if err == nil || ctx.Err() != nil || time.Now().After(end) {
			return err
		}
	}
}

func createRoutedTopic(ctx context.Context, t *Target, size int) (*ledger, error) {
	g, err := createTopics(ctx, t, size, queuesPerTopic, t.newName())
	if err != nil {
		return nil, err
	}
	return g, g.awaitRoute(ctx)
}

// stockSends measures a stock producer, which enters what was acknowledged in the ledger, until that can be consumed.
func stockSends(g *ledger, send func(ctx context.Context, window time.Duration) error) Trial {
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		sample, err := g.target.measure(func() (int, error) {
			if err := send(ctx, window); err != nil {
				return 0, err
			}
			return g.total().count, g.awaitConsumable(ctx)
		})
		if err != nil {
			return nil, err
		}
		return sample, g.readBack(ctx, nil)
	}
}

// drain has a new group consume so many messages. It returns them and the time from the first to the last.
type drain func(ctx context.Context, topic, group string, messages int) (tally, time.Duration, error)

// stockConsumer measures a stock consumer on a backlog. The client's own start-up is left out of the wall-clock rate.
func stockConsumer(ctx context.Context, t *Target, consume drain) (Trial, error) {
	b, err := t.backlog(ctx, backlogMessages)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, _ time.Duration) (Sample, error) {
		var elapsed time.Duration
		sample, err := t.measure(func() (count int, err error) {
			var got tally
			if got, elapsed, err = consume(ctx, b.topic(), t.newName(), b.all.count); err != nil {
				return 0, fmt.Errorf("consuming: %w", err)
			}
			return got.count, got.mustEqual(b.all)
		})
		if err == nil {
			sample[report.PerSecond] = float64(b.all.count) / elapsed.Seconds()
		}
		return sample, err
	}, b.awaitRoute(ctx)
}
