package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
)

// sendBacks has a new group send messages back, until they can be consumed from its retry or dead-letter topic.
func sendBacks(topicPrefix string, delayLevel int64) Prepare {
	return func(ctx context.Context, t *Target) (Trial, error) {
		b, err := t.backlog(ctx, backlogMessages)
		if err != nil {
			return nil, err
		}
		members, err := pushConsumer.join(ctx, t, b.topic(), 1)
		if err != nil {
			return nil, err
		}
		returned := newLedger(t, b.size, 1, topicPrefix+members[0].group)
		return func(ctx context.Context, window time.Duration) (Sample, error) {
			f, err := dialFleet(ctx, t.Server.Broker, 1, false)
			if err != nil {
				return nil, err
			}
			defer f.close()
			for range 64 {
				f.add(sendBackLane(b, members[0].group, delayLevel, &returned.queues[0].acked))
			}
			sample, err := t.measure(func() (int, error) {
				count, err := f.run(ctx, window)
				if err != nil {
					return 0, err
				}
				return count, returned.awaitConsumable(ctx)
			})
			if err != nil {
				return nil, err
			}
			return sample, returned.readBack(ctx, nil)
		}, nil
	}
}

func sendBackLane(b *backlog, group string, delayLevel int64, acked *tally) lane {
	var e entry
	return func(l *link, reply *remoting.Command) error {
		if reply != nil {
			if err := reply.Err(); err != nil {
				return fmt.Errorf("send-back: %w", err)
			}
			acked.add(tally{1, e.id})
			l.count(1)
		}
		if l.open() {
			_, e = b.pick(l)
			f := l.begin(remoting.ConsumerSendMsgBack)
			f.String("group", group)
			f.Int("offset", e.position)
			f.Int("delayLevel", delayLevel)
			f.String("originTopic", b.topic())
			f.Int("maxReconsumeTimes", 16)
			l.finish(&f, nil)
		}
		return nil
	}
}
