package main

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const (
	queuesPerTopic = 8
	auditGroup     = "bench-audit"
	// stallLimit is how long acknowledged messages may fail to arrive before they count as lost.
	stallLimit = 30 * time.Second
)

// tally stands for a set of messages. Ids are random, so a loss cannot cancel out a duplicate.
type tally struct {
	count int
	sum   uint64
}

func (t *tally) add(more tally) {
	t.count += more.count
	t.sum += more.sum
}

func (t tally) mustEqual(acked tally) error {
	switch {
	case t.count != acked.count:
		return fmt.Errorf("%d messages were acknowledged, and %d came back", acked.count, t.count)
	case t.sum != acked.sum:
		return fmt.Errorf("the %d messages that came back are not those that were acknowledged", t.count)
	}
	return nil
}

type queue struct {
	topic    string
	id       int
	verified int64 // the offset up to which it has been read back
	acked    tally // since then
}

// ledger holds what a server has acknowledged, until it has been read back.
type ledger struct {
	target *Target
	size   int // of each body
	queues []*queue
}

func newLedger(t *Target, size, queues int, topics ...string) *ledger {
	g := &ledger{target: t, size: size}
	for _, topic := range topics {
		for id := range queues {
			g.queues = append(g.queues, &queue{topic: topic, id: id})
		}
	}
	return g
}

func createTopics(ctx context.Context, t *Target, size, queues int, topics ...string) (*ledger, error) {
	g := newLedger(t, size, queues, topics...)
	if len(topics) > 1 {
		// Apache rewrites its whole topic file for each request.
		var configs []map[string]any
		for _, topic := range topics {
			configs = append(configs, map[string]any{"topicName": topic, "readQueueNums": queues, "writeQueueNums": queues, "perm": 6})
		}
		_, err := t.call(ctx, remoting.NewRequest(remoting.UpdateAndCreateTopicList).WithBody(asJSON(map[string]any{"topicConfigList": configs})))
		if refusal, ok := errors.AsType[*remoting.ResponseError](err); !ok || refusal.Code != remoting.RequestCodeNotSupported {
			return g, err
		}
	}
	for _, topic := range topics {
		_, err := t.call(ctx, remoting.NewRequest(remoting.UpdateAndCreateTopic).With("topic", topic).With("defaultTopic", "TBW102").
			WithInt("readQueueNums", int64(queues)).WithInt("writeQueueNums", int64(queues)).With("perm", "6").
			With("topicFilterType", "SINGLE_TAG").With("order", "false"))
		if err != nil {
			return nil, err
		}
	}
	return g, nil
}

// asJSON encodes maps, slices and scalars, which cannot fail.
func asJSON(body map[string]any) []byte {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return text
}

func (g *ledger) topic() string { return g.queues[0].topic }

func (g *ledger) total() (total tally) {
	for _, q := range g.queues {
		total.add(q.acked)
	}
	return total
}

// bound asks for a queue's least or greatest offset.
func (g *ledger) bound(ctx context.Context, code remoting.RequestCode, q *queue) (int64, error) {
	reply, err := g.target.call(ctx, remoting.NewRequest(code).With("topic", q.topic).WithInt("queueId", int64(q.id)))
	if err != nil {
		return 0, err
	}
	fields := reply.Reader()
	return fields.Int64("offset"), fields.Err()
}

// awaitConsumable returns once the queues hold as many messages as were acknowledged.
func (g *ledger) awaitConsumable(ctx context.Context) error {
	for _, q := range g.queues {
		for reached, since := q.verified, time.Now(); reached < q.verified+int64(q.acked.count); {
			end, err := g.bound(ctx, remoting.GetMaxOffset, q)
			switch {
			case err != nil:
				return err
			case end > reached:
				reached, since = end, time.Now()
			case time.Since(since) > stallLimit:
				return fmt.Errorf("queue %d of %s has %d of %d acknowledged messages", q.id, q.topic, end-q.verified, q.acked.count)
			}
			if reached < q.verified+int64(q.acked.count) {
				time.Sleep(20 * time.Millisecond)
			}
		}
	}
	return nil
}

// visitor sees each message that is read back. Calls for different queues may be concurrent.
type visitor func(q *queue, id uint64, record *message.Record)

// readBack fails unless each queue holds exactly what was acknowledged since the last time.
func (g *ledger) readBack(ctx context.Context, visit visitor) error {
	if err := g.awaitConsumable(ctx); err != nil {
		return err
	}
	found, err := g.readAll(ctx, visit)
	if err != nil {
		return fmt.Errorf("reading back: %w", err)
	}
	for i, q := range g.queues {
		if err := found[i].mustEqual(q.acked); err != nil {
			return fmt.Errorf("queue %d of %s: %w", q.id, q.topic, err)
		}
		q.verified, q.acked = q.verified+int64(q.acked.count), tally{}
	}
	return nil
}

// readAll reads each queue from its verified offset to its end, and checks every body and key.
func (g *ledger) readAll(ctx context.Context, visit visitor) ([]tally, error) {
	f, err := dialFleet(ctx, g.target.Server.Broker, 2, false)
	if err != nil {
		return nil, err
	}
	defer f.close()
	f.signedBy(g.target.Sign)
	found := make([]tally, len(g.queues))
	var lanes []lane
	for i, q := range g.queues {
		c := &cursor{consumer: consumer{group: auditGroup, flags: pullSubscribes}, queue: q, offset: q.verified}
		check := func(record *message.Record) error {
			id, err := g.identify(record)
			if found[i].add(tally{1, id}); err == nil && visit != nil {
				visit(q, id, record)
			}
			return err
		}
		lanes = append(lanes, func(l *link, reply *remoting.Command) error {
			if reply != nil {
				if _, err := c.advance(reply, check); err != nil || reply.ResponseCode() == remoting.PullNotFound {
					return err
				}
			}
			c.pull(l)
			return nil
		})
	}
	f.add(lanes...)
	_, err = f.run(ctx, untilDone)
	return found, err
}

func (g *ledger) identify(record *message.Record) (uint64, error) {
	body := record.Body
	if record.SysFlag&message.FlagCompressed != 0 {
		inflater, err := zlib.NewReader(bytes.NewReader(body))
		if err != nil {
			return 0, err
		}
		if body, err = io.ReadAll(inflater); err != nil {
			return 0, err
		}
	}
	id, err := bodyID(body, g.size)
	if err != nil {
		return 0, err
	}
	var key [len(keySlot)]byte
	putKey(key[:], id)
	// The Go client ends its list of keys with a space.
	if got := record.Properties.Get(message.Keys); !bytes.Equal(bytes.TrimSpace(got), key[:]) {
		return 0, fmt.Errorf("message %s came back with the key %q", keyOf(id), got)
	}
	return id, nil
}

// mustBeEmpty fails if anything has been delivered.
func (g *ledger) mustBeEmpty(ctx context.Context) error {
	for _, q := range g.queues {
		end, err := g.bound(ctx, remoting.GetMaxOffset, q)
		if err != nil {
			return err
		}
		if end > 0 {
			return fmt.Errorf("queue %d of %s got %d messages that should not have been delivered", q.id, q.topic, end)
		}
	}
	return nil
}
