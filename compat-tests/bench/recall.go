package main

import (
	"context"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
)

// prepareRecalls counts timers that are sent and then recalled. After the last is due, none may have arrived.
func prepareRecalls(ctx context.Context, t *Target) (Trial, error) {
	load := sendLoad{size: 1 << 10, links: 4, lanes: 16, delay: 2 * time.Second, scatter: 500 * time.Millisecond, then: recall}
	g, err := load.createTopics(ctx, t)
	if err != nil {
		return nil, err
	}
	var lastSend time.Time
	t.finalCheck = func(ctx context.Context) error {
		const apacheLateness = 1500 * time.Millisecond
		if err := sleep(ctx, time.Until(lastSend.Add(load.delay+load.scatter+apacheLateness))); err != nil {
			return err
		}
		return g.mustBeEmpty(ctx)
	}
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		defer func() { lastSend = time.Now() }()
		return t.measure(func() (int, error) { return load.fill(ctx, t, g, window) })
	}, nil
}

func recall(l *link, q *queue, _ uint64, sent *remoting.Command) error {
	fields := sent.Reader()
	f := l.begin(remoting.RecallMessage)
	f.String("producerGroup", producerGroup)
	f.String("topic", q.topic)
	f.Bytes("recallHandle", fields.Bytes("recallHandle"))
	l.finish(&f, nil)
	return fields.Err()
}
