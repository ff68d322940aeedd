package consume

import (
	"context"
	"errors"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/store"
)

// youngBytes is how much log may follow a queue's first message while a new group still starts from it.
const youngBytes = 4 << 30

// Commit stores a group's offset, and returns the position to wait for.
func (c *Consumers) Commit(place groups.Place, offset int64) (int64, error) {
	return c.Store.PacedUpdate(func(tx *store.Tx) error {
		if _, err := c.Groups.Ensure(tx, place.Group); err != nil {
			return err
		}
		if _, err := c.Topics.Require(place.Topic); err != nil {
			return err
		}
		if place.Queue < 0 || place.Queue >= topics.MaxQueues {
			return refusal.Invalid.Errorf("queue %d is illegal", place.Queue)
		}
		return c.Offsets.Commit(tx, place, offset)
	})
}

// Start returns where a group that has no offset begins, or false to leave it to the
// client's own setting. It may read from the disk.
func (c *Consumers) Start(place groups.Place, asker *clients.Client) (offset int64, decided bool, err error) {
	if c.Topics.Get(place.Topic) == nil {
		return 0, false, nil
	}
	q := c.Store.Queue(place.Topic, place.Queue)
	low, high, err := q.Bounds()
	if err != nil {
		return 0, false, err
	}
	member := c.Clients.Membership(asker, place.Group)
	if members := c.Clients.Members(place.Group); member == nil && len(members) > 0 {
		member = members[len(members)-1]
	}
	_, isRetry := topics.RetryGroup(place.Topic)
	switch {
	case member == nil && low == high:
		return 0, false, nil
	case member != nil && (isRetry || member.Start == clients.FromFirst):
		return low, true, nil
	case member != nil && member.Start == clients.FromTimestamp:
		return 0, false, nil
	}
	if young, err := c.IsYoung(q); young || err != nil {
		return low, young, err
	}
	// "Last" means as of the group's start, not of this question, so that nothing sent since is skipped.
	since, subscribed := c.Clients.SubscribedSince(place.Group, place.Topic)
	if !subscribed {
		return 0, false, nil
	}
	offset, err = c.OffsetAt(q, since.UnixMilli())
	return offset, err == nil, err
}

// IsYoung reports whether a group that asks for the last offset gets the whole queue. Tutorials
// send first and consume after, and rely on this, as they do with Apache.
func (c *Consumers) IsYoung(q *store.Queue) (bool, error) {
	low, high, err := q.Bounds()
	if err != nil || low == high {
		return err == nil, err
	}
	if low > 0 && c.Store.Start() > 0 {
		return false, nil
	}
	first, err := q.Position(low)
	if errors.Is(err, store.ErrNoRecord) {
		return false, nil
	}
	var following int64
	for _, segment := range c.Store.Segments() {
		if segment.End > first {
			following += segment.Bytes
		}
	}
	return err == nil && following <= youngBytes, err
}

// Reset moves a group's offsets in a topic, given by queue, whether or not it is online. Each
// holds, against the consumers' own commits too, until a pull starts from it.
func (c *Consumers) Reset(tx *store.Tx, group, topic string, offsets map[int32]int64) error {
	for queue, offset := range offsets {
		if err := c.Offsets.Set(tx, groups.Place{Group: group, Topic: topic, Queue: queue}, offset, true); err != nil {
			return err
		}
		tx.Queue(topic, queue).WakeAll()
	}
	return nil
}

// OffsetsAt returns, for each read queue of a topic, the offset as of a time. A negative time means the end.
func (c *Consumers) OffsetsAt(ctx context.Context, topic *topics.Topic, time int64) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	for queue := range topic.ReadQueues {
		q := c.Store.Queue(topic.Name, queue)
		offset, err := q.Max(), ctx.Err()
		if time >= 0 && err == nil {
			offset, err = c.OffsetAt(q, time)
		}
		if err != nil {
			return nil, err
		}
		offsets[queue] = offset
	}
	return offsets, nil
}
