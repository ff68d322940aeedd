package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const backlogMessages = 32_000

// entry is what is known about a stored message.
type entry struct {
	id                          uint64
	offset, position, storeTime int64
}

// backlog is a topic whose messages have all been verified, so that later reads can be checked one by one.
type backlog struct {
	*ledger
	entries [queuesPerTopic][]entry
	all     tally
}

// backlog returns a backlog of so many 1 KiB messages. Reading changes nothing, so the rows of a shared server share it.
func (t *Target) backlog(ctx context.Context, messages int) (*backlog, error) {
	if b := t.backlogs[messages]; b != nil {
		b.target = t
		return b, nil
	}
	load := pipelinedSends
	load.limit, load.graded = messages, true
	ledger, err := load.createTopics(ctx, t)
	if err != nil {
		return nil, err
	}
	if _, err := load.fill(ctx, t, ledger, untilDone); err != nil {
		return nil, err
	}
	b := &backlog{ledger: ledger, all: ledger.total()}
	err = ledger.readBack(ctx, func(q *queue, id uint64, record *message.Record) {
		b.entries[q.id] = append(b.entries[q.id], entry{id, record.QueueOffset, record.Position, record.StoreTime})
	})
	if err != nil {
		return nil, err
	}
	if t.backlogs == nil {
		t.backlogs = map[int]*backlog{}
	}
	t.backlogs[messages] = b
	return b, nil
}

func (b *backlog) pick(l *link) (*queue, entry) {
	q := b.queues[l.random.IntN(len(b.queues))]
	return q, b.entries[q.id][l.random.IntN(len(b.entries[q.id]))]
}

func (b *backlog) mustBe(want entry, record *message.Record) error {
	id, err := bodyID(record.Body, b.size)
	if err == nil && (id != want.id || record.QueueOffset != want.offset) {
		err = fmt.Errorf("got message %s at offset %d, want %s at %d", keyOf(id), record.QueueOffset, keyOf(want.id), want.offset)
	}
	return err
}

// pullLoad has several groups read a backlog over and over, each with one pull in flight on each queue.
type pullLoad struct {
	consumer
	groups  int
	orderly bool // lock the queue before each pass
	once    bool
}

var pushPulls = pullLoad{consumer: pushConsumer, groups: 8}

func (load pullLoad) prepare(ctx context.Context, t *Target) (Trial, error) {
	b, err := t.backlog(ctx, backlogMessages)
	if err != nil {
		return nil, err
	}
	members, err := load.join(ctx, t, b.topic(), load.groups)
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		return runLanes(ctx, t.Server.Broker, t.Pids, window, members, load.lanes(b, members))
	}, err
}

func (load pullLoad) lanes(b *backlog, members []consumer) (lanes []lane) {
	for _, member := range members {
		for _, q := range b.queues {
			lanes = append(lanes, load.lane(b, &cursor{consumer: member, queue: q}))
		}
	}
	return lanes
}

// lane fails unless exactly the matching messages arrive, in order.
func (load pullLoad) lane(b *backlog, c *cursor) lane {
	matching := b.entries[c.queue.id]
	if c.expression != "" {
		matching = slices.DeleteFunc(slices.Clone(matching), func(e entry) bool { return !isRare(e.id) })
	}
	var awaited []entry
	check := func(record *message.Record) error {
		if len(awaited) == 0 {
			return fmt.Errorf("the message at offset %d should not have been delivered", record.QueueOffset)
		}
		want := awaited[0]
		awaited = awaited[1:]
		return b.mustBe(want, record)
	}
	var locking bool
	return func(l *link, reply *remoting.Command) error {
		switch {
		case locking:
			if locking = false; !containsText(reply, c.queue.topic) {
				return fmt.Errorf("queue %d was not locked: %s %s", c.queue.id, reply.ResponseCode(), reply.Body)
			}
		case reply != nil:
			count, err := c.advance(reply, check)
			if err != nil {
				return err
			}
			if l.count(count); len(awaited) > 0 && c.offset > awaited[0].offset {
				return fmt.Errorf("the message at offset %d was skipped", awaited[0].offset)
			}
		}
		if !l.open() || load.once && reply != nil && len(awaited) == 0 {
			return nil
		}
		if len(awaited) == 0 {
			if awaited, c.offset, locking = matching, 0, load.orderly; locking {
				l.ask(lockRequest(b.target, c))
				return nil
			}
		}
		c.pull(l)
		return nil
	}
}

func lockRequest(t *Target, c *cursor) *remoting.Command {
	return remoting.NewRequest(remoting.LockBatchMQ).WithBody(asJSON(map[string]any{
		"consumerGroup": c.group, "clientId": clientID,
		"mqSet": []any{map[string]any{"topic": c.queue.topic, "brokerName": t.Server.BrokerName, "queueId": c.queue.id}},
	}))
}

// prepareColdReads has one group read a backlog that is not in the page cache, once, while others send.
func prepareColdReads(ctx context.Context, t *Target) (Trial, error) {
	const messages = 160_000
	b, err := t.backlog(ctx, messages)
	if err != nil {
		return nil, err
	}
	reads := pullLoad{consumer: pushConsumer, once: true}
	members, err := reads.join(ctx, t, b.topic(), 1)
	if err != nil {
		return nil, err
	}
	sends := sendLoad{size: b.size, links: 1, lanes: 16, pace: 5000}
	sent, err := sends.createTopics(ctx, t)
	return func(ctx context.Context, _ time.Duration) (Sample, error) {
		cached, err := evict(t.Server.DataDir, t.Pids)
		if err != nil {
			return nil, err
		}
		if cached > int64(messages*b.size/4) {
			return nil, fmt.Errorf("%d MiB of the store stayed in the page cache", cached>>20)
		}
		s, err := sends.dial(ctx, t, sent)
		if err != nil {
			return nil, err
		}
		defer s.close()
		readers, err := dialAs(ctx, t.Server.Broker, 4, members)
		if err != nil {
			return nil, err
		}
		defer readers.close()
		readers.add(reads.lanes(b, members)...)
		sample, err := t.measure(func() (int, error) {
			finished := make(chan error)
			go func() {
				_, err := s.send(ctx, untilDone)
				finished <- err
			}()
			count, err := readers.run(ctx, untilDone)
			s.stopped.Store(true)
			return count, errors.Join(err, <-finished)
		})
		if err != nil {
			return nil, err
		}
		return sample, sent.readBack(ctx, nil)
	}, err
}
