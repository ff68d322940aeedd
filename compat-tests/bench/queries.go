package main

import (
	"bytes"
	"context"
	"fmt"
	"sort"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const queriesInFlight = 32

// query builds a request about a random message of a backlog, and the check of its successful reply.
type query func(b *backlog, q *queue, e entry) (*remoting.Command, func(reply *remoting.Command) error)

func containsText(reply *remoting.Command, text string) bool {
	return bytes.Contains(reply.Body, []byte(text))
}

func (ask query) prepare(ctx context.Context, t *Target) (Trial, error) {
	return ask.prepareAt(ctx, t, t.Server.Broker, t.Pids)
}

func (ask query) prepareAt(ctx context.Context, t *Target, address string, pids []int) (Trial, error) {
	b, err := t.backlog(ctx, backlogMessages)
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		lanes := make([]lane, queriesInFlight)
		for i := range lanes {
			lanes[i] = ask.lane(b)
		}
		return runLanes(ctx, address, pids, window, nil, lanes)
	}, err
}

func (ask query) lane(b *backlog) lane {
	var request *remoting.Command
	var check func(*remoting.Command) error
	return func(l *link, reply *remoting.Command) error {
		if reply != nil && reply.ResponseCode() != remoting.SystemBusy {
			err := reply.Err()
			if err == nil {
				err = check(reply)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", request.RequestCode(), err)
			}
			l.count(1)
		}
		if l.open() {
			q, e := b.pick(l)
			request, check = ask(b, q, e)
			l.ask(request)
		}
		return nil
	}
}

func (b *backlog) returns(e entry) func(*remoting.Command) error {
	return func(reply *remoting.Command) error {
		var record message.Record
		found := false
		// Apache's index is a hash table, and leaves it to the client to drop the collisions.
		_, err := eachRecord(reply.Body, &record, func(record *message.Record) error {
			found = found || b.mustBe(e, record) == nil
			return nil
		})
		if err == nil && !found {
			err = fmt.Errorf("message %s is not in the reply", keyOf(e.id))
		}
		return err
	}
}

func holds(text string) func(*remoting.Command) error {
	return func(reply *remoting.Command) error {
		if !containsText(reply, text) {
			return fmt.Errorf("%s is missing from %.300s", text, reply.Body)
		}
		return nil
	}
}

func hasOffset(want int64) func(*remoting.Command) error {
	return func(reply *remoting.Command) error {
		if fields := reply.Reader(); fields.Int64Or("offset", -1) != want {
			return fmt.Errorf("got offset %q, want %d", reply.Field("offset"), want)
		}
		return nil
	}
}

func keyQuery(topic, key string) *remoting.Command {
	return remoting.NewRequest(remoting.QueryMessage).With("topic", topic).With("key", key).With("maxNum", "32").
		With("beginTimestamp", "0").WithInt("endTimestamp", time.Now().Add(time.Hour).UnixMilli())
}

func byKey(b *backlog, q *queue, e entry) (*remoting.Command, func(*remoting.Command) error) {
	return keyQuery(q.topic, keyOf(e.id)).With("indexType", "K"), b.returns(e)
}

func byUniqueID(b *backlog, q *queue, e entry) (*remoting.Command, func(*remoting.Command) error) {
	return keyQuery(q.topic, uniqueIDPrefix+keyOf(e.id)).With("indexType", "U").WithBool("_UNIQUE_KEY_QUERY", true), b.returns(e)
}

func byOffsetID(b *backlog, q *queue, e entry) (*remoting.Command, func(*remoting.Command) error) {
	return remoting.NewRequest(remoting.ViewMessageByID).With("topic", q.topic).WithInt("offset", e.position), b.returns(e)
}

func byTime(b *backlog, q *queue, e entry) (*remoting.Command, func(*remoting.Command) error) {
	entries := b.entries[q.id]
	first := sort.Search(len(entries), func(i int) bool { return entries[i].storeTime >= e.storeTime })
	return remoting.NewRequest(remoting.SearchOffsetByTimestamp).With("topic", q.topic).WithInt("queueId", int64(q.id)).
		WithInt("timestamp", e.storeTime), hasOffset(entries[first].offset)
}

func topicStatistics(b *backlog, q *queue, _ entry) (*remoting.Command, func(*remoting.Command) error) {
	return remoting.NewRequest(remoting.GetTopicStatsInfo).With("topic", q.topic), holds(fmt.Sprintf(`"maxOffset":%d`, len(b.entries[q.id])))
}

func route(b *backlog, q *queue, _ entry) (*remoting.Command, func(*remoting.Command) error) {
	return remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", q.topic), holds(b.target.Server.Broker)
}

// prepareRoutes counts the CPU time of the process that holds the nameserver.
func prepareRoutes(ctx context.Context, t *Target) (Trial, error) {
	return query(route).prepareAt(ctx, t, t.Server.Namesrv, t.Server.Pids()[:1])
}

// offsetChange builds a request that moves a group's offset, and gives the offset that it should have then.
type offsetChange func(c *cursor, e entry) (*remoting.Command, int64)

func commitOffset(c *cursor, _ entry) (*remoting.Command, int64) {
	c.offset++ // Apache logs a warning for each offset that moves back
	return remoting.NewRequest(remoting.UpdateConsumerOffset).With("consumerGroup", c.group).With("topic", c.queue.topic).
		WithInt("queueId", int64(c.queue.id)).WithInt("commitOffset", c.offset), c.offset
}

func resetOffset(c *cursor, e entry) (*remoting.Command, int64) {
	return remoting.NewRequest(remoting.InvokeBrokerToResetOffset).With("group", c.group).With("topic", c.queue.topic).
		WithInt("queueId", int64(c.queue.id)).WithInt("offset", e.offset).With("timestamp", "-1").WithBool("isForce", true), e.offset
}

// prepare counts changes, each followed by the query that verifies it.
func (change offsetChange) prepare(ctx context.Context, t *Target) (Trial, error) {
	b, err := t.backlog(ctx, backlogMessages)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		members, err := pushConsumer.join(ctx, t, b.topic(), queriesInFlight/len(b.queues))
		if err != nil {
			return nil, err
		}
		var lanes []lane
		for _, member := range members {
			// Apache can lose one of a new group's first commits if they race, so one goes ahead alone.
			first, _ := commitOffset(&cursor{consumer: member, queue: b.queues[0], offset: -1}, entry{})
			if _, err := remoting.Ask(ctx, t.Server.Broker, remoting.ClientOptions{}, first); err != nil {
				return nil, err
			}
			for _, q := range b.queues {
				lanes = append(lanes, change.lane(b, &cursor{consumer: member, queue: q}))
			}
		}
		return runLanes(ctx, t.Server.Broker, t.Pids, window, members, lanes)
	}, nil
}

func (change offsetChange) lane(b *backlog, c *cursor) lane {
	var want int64
	var changing bool
	entries := b.entries[c.queue.id]
	return func(l *link, reply *remoting.Command) error {
		switch {
		case reply == nil:
		case reply.Err() != nil:
			return reply.Err()
		case changing:
			changing = false
			l.ask(remoting.NewRequest(remoting.QueryConsumerOffset).With("consumerGroup", c.group).With("topic", c.queue.topic).
				WithInt("queueId", int64(c.queue.id)))
			return nil
		default:
			if err := hasOffset(want)(reply); err != nil {
				return err
			}
			l.count(1)
		}
		if changing = l.open() && c.offset < int64(len(entries)); changing {
			var request *remoting.Command
			request, want = change(c, entries[l.random.IntN(len(entries))])
			l.ask(request)
		}
		return nil
	}
}
