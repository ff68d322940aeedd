package control

import (
	"context"
	"math"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// Reset throws away every message, timer, transaction, fault and notice, and keeps topics, groups and
// connections. Clients cache offsets, so it raises each queue's minimum and never rewinds.
func (c *Controls) Reset(ctx context.Context) error {
	c.core.Faults().Clear()
	// From here on, a consumer's failure with an old message makes no retry.
	end, err := c.core.Store.Update(func(tx *store.Tx) error {
		c.core.Consumers.ClearedBefore.Store(tx.Position())
		return nil
	})
	if err == nil {
		err = c.core.Transactions.Discard(end)
	}
	if err == nil {
		err = c.cancelTimers()
	}
	if err == nil {
		// Whatever those published before their turn came is trimmed too.
		err = c.core.Store.Commit(ctx, c.trim)
	}
	if err == nil {
		// What was not committed at the trim is beyond the offsets that it could set.
		err = c.core.Store.Commit(ctx, c.raiseOffsets)
	}
	c.core.Notices.Clear()
	return err
}

func (c *Controls) cancelTimers() error {
	type key struct{ due, id int64 }
	var pending []key
	err := c.core.Scheduler.Scan(math.MinInt64, 0, func(d schedule.Deadline) bool {
		if d.Kind == schedule.Delivery {
			pending = append(pending, key{d.Due, d.ID})
		}
		return true
	})
	if err != nil {
		return err
	}
	return tables.ChangeEach(c.core.Store, pending, func(tx *store.Tx, k key) error {
		if d, found := c.core.Timers.Deadline(tx, k.id, k.due); found {
			c.core.Timers.Cancel(tx, d)
		}
		return nil
	})
}

func (c *Controls) trim(tx *store.Tx) error {
	c.core.Consumers.ClearedBefore.Store(tx.Position())
	c.core.Pops.Drop(tx, func(groups.Place) bool { return true })
	for _, topic := range c.core.Topics.All() {
		for _, q := range c.core.Store.Queues(topic.Name) {
			tx.Trim(q)
		}
	}
	return nil
}

func (c *Controls) raiseOffsets(tx *store.Tx) error {
	for _, progress := range c.core.Offsets.Matching(func(groups.Place) bool { return true }) {
		q := tx.Queue(progress.Topic, progress.Queue)
		low, _, err := q.Bounds()
		if err == nil && (progress.Committed() < low || progress.Resetting()) {
			err = c.core.Offsets.Set(tx, progress.Place, low, false)
		}
		if err != nil {
			return err
		}
		q.WakeAll() // an ordered receive may have been waiting for what is gone
	}
	return nil
}
