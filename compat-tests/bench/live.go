package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const (
	medianMillis report.Metric = "median, ms"
	tailMillis   report.Metric = "99th percentile, ms"
)

func percentiles(millis []float64) Sample {
	return Sample{medianMillis: report.Median(millis), tailMillis: report.Percentile(millis, 99)}
}

func inMillis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// follower holds a pull on one queue.
type follower struct {
	cursor
	got      tally
	lateness []float64 // of timers, in milliseconds
}

// deliver sends while members follow every queue, until each has had exactly what was acknowledged. It closes their fleet.
func deliver(ctx context.Context, load *sendLoad, g *ledger, f fleet, members []consumer, window time.Duration) ([]*follower, error) {
	defer f.close()
	var followers []*follower
	var lanes []lane
	var delivered atomic.Int64
	for _, q := range g.queues {
		for _, member := range members {
			followers = append(followers, &follower{cursor: cursor{consumer: member, queue: q, offset: q.verified}})
			lanes = append(lanes, followers[len(followers)-1].lane(g.size, &delivered))
		}
	}
	f.add(lanes...)
	following, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		_, err := f.run(following, untilDone)
		stop()
		ended <- err
	}()
	sent, sendErr := load.fill(ctx, g.target, g, window)
	for end := time.Now().Add(stallLimit); sendErr == nil && following.Err() == nil && time.Now().Before(end); time.Sleep(time.Millisecond) {
		if delivered.Load() >= int64(sent*len(members)) {
			break
		}
	}
	stop()
	if err := <-ended; sendErr != nil || !errors.Is(err, context.Canceled) {
		return nil, cmp.Or(sendErr, err)
	}
	for _, follower := range followers {
		if err := follower.got.mustEqual(follower.queue.acked); err != nil {
			return nil, fmt.Errorf("queue %d: %w", follower.queue.id, err)
		}
	}
	for _, q := range g.queues {
		q.verified, q.acked = q.verified+int64(q.acked.count), tally{}
	}
	return followers, nil
}

func (f *follower) lane(size int, delivered *atomic.Int64) lane {
	return func(l *link, reply *remoting.Command) error {
		if reply != nil {
			count, err := f.advance(reply, func(record *message.Record) error {
				id, err := bodyID(record.Body, size)
				if err != nil {
					return err
				}
				f.got.add(tally{1, id})
				if due := int64(binary.BigEndian.Uint64(record.Body[8:])); due != 0 {
					f.lateness = append(f.lateness, inMillis(l.now.Sub(time.UnixMilli(due))))
				}
				return nil
			})
			if err != nil {
				return err
			}
			delivered.Add(int64(count))
		}
		f.pull(l)
		return nil
	}
}

// fanOut counts deliveries to so many consumers that keep up with a sender.
func fanOut(like consumer, consumers int) Prepare {
	return func(ctx context.Context, t *Target) (Trial, error) {
		load := sendLoad{size: 1 << 10, links: 1, lanes: 64}
		g, err := load.createTopics(ctx, t)
		if err != nil {
			return nil, err
		}
		members, err := like.join(ctx, t, g.topic(), consumers)
		return func(ctx context.Context, window time.Duration) (Sample, error) {
			// Unbounded, the sender would leave the consumers many windows' worth of work.
			const deliveriesPerSecond = 300_000
			load.limit = int(window.Seconds()*deliveriesPerSecond)/consumers + 1
			links, err := dialAs(ctx, t.Server.Broker, 4, members)
			if err != nil {
				return nil, err
			}
			return t.measure(func() (count int, err error) {
				followers, err := deliver(ctx, &load, g, links, members, window)
				for _, f := range followers {
					count += f.got.count
				}
				return count, err
			})
		}, err
	}
}

// timerLateness fires 10,000 timers a second into held pulls, while so many more stay pending.
func timerLateness(pending int) Prepare {
	return func(ctx context.Context, t *Target) (Trial, error) {
		if pending > 0 {
			if err := parkTimers(ctx, t, pending); err != nil {
				return nil, err
			}
		}
		load := sendLoad{size: 128, links: 1, lanes: 256, pace: 10_000, delay: 200 * time.Millisecond, scatter: 200 * time.Millisecond}
		g, err := load.createTopics(ctx, t)
		if err != nil {
			return nil, err
		}
		members, err := pushConsumer.join(ctx, t, g.topic(), 1)
		return func(ctx context.Context, window time.Duration) (Sample, error) {
			links, err := dialAs(ctx, t.Server.Broker, 1, members)
			if err != nil {
				return nil, err
			}
			followers, err := deliver(ctx, &load, g, links, members, window)
			if err != nil {
				return nil, err
			}
			var lateness []float64
			for _, f := range followers {
				lateness = append(lateness, f.lateness...)
			}
			if len(lateness) == 0 {
				return nil, errors.New("no timer was accepted")
			}
			if earliest := slices.Min(lateness); earliest < 0 {
				return nil, fmt.Errorf("a timer fired %.2f ms early", -earliest)
			}
			sample := percentiles(lateness)
			sample["timers a second"] = float64(len(lateness)) / window.Seconds()
			return sample, nil
		}, err
	}
}

// parkTimers leaves timers pending that are due in one to two hours.
func parkTimers(ctx context.Context, t *Target, count int) error {
	load := sendLoad{size: 128, links: 4, lanes: 64, limit: count, delay: time.Hour, scatter: time.Hour}
	g, err := load.createTopics(ctx, t)
	if err != nil {
		return err
	}
	if _, err := load.fill(ctx, t, g, untilDone); err != nil {
		return err
	}
	t.finalCheck = g.mustBeEmpty
	// Apache indexes timers after it acknowledges them, in order. When one more has fired, it has caught up.
	last := sendLoad{size: 128, links: 1, lanes: 1, limit: 1, delay: time.Second, scatter: time.Millisecond}
	marker, err := last.createTopics(ctx, t)
	if err != nil {
		return err
	}
	if _, err := last.fill(ctx, t, marker, untilDone); err != nil {
		return err
	}
	return marker.readBack(ctx, nil)
}

// prepareWakeUps times single messages, from the send until a held pull returns them.
func prepareWakeUps(ctx context.Context, t *Target) (Trial, error) {
	g, err := createTopics(ctx, t, loneSends.size, 1, t.newName())
	if err != nil {
		return nil, err
	}
	members, err := pushConsumer.join(ctx, t, g.topic(), 1)
	if err != nil {
		return nil, err
	}
	c := &cursor{consumer: members[0], queue: g.queues[0]}
	template := newTemplate(&loneSends, g.topic())
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		f, err := dialAs(ctx, t.Server.Broker, 2, members)
		if err != nil {
			return nil, err
		}
		defer f.close()
		defer context.AfterFunc(ctx, f.close)()
		var latencies []float64
		for end := time.Now().Add(window); len(latencies) == 0 || time.Now().Before(end); {
			latency, err := wakeUp(f[0], f[1], template, c, g.size)
			if err != nil {
				return nil, err
			}
			latencies = append(latencies, inMillis(latency))
		}
		return percentiles(latencies), nil
	}, nil
}

func wakeUp(producer, puller *link, template *template, c *cursor, size int) (time.Duration, error) {
	c.pull(puller)
	puller.flush()
	time.Sleep(time.Millisecond) // for the pull to be held
	sent := template.send(producer, c.queue, 0)
	began := time.Now()
	producer.flush()
	var got tally
	for {
		reply, err := puller.receive()
		if err != nil {
			return 0, err
		}
		count, err := c.advance(reply, func(record *message.Record) error {
			id, err := bodyID(record.Body, size)
			got.add(tally{1, id})
			return err
		})
		if err != nil {
			return 0, err
		}
		if count > 0 || time.Since(began) > stallLimit {
			break
		}
		c.pull(puller)
	}
	ack, err := producer.receive()
	if err != nil {
		return 0, err
	}
	return puller.now.Sub(began), cmp.Or(ack.Err(), got.mustEqual(sent))
}
