package core

import (
	"cmp"
	"slices"

	"github.com/rocketlet/rocketlet/store"
)

// Mend brings the tables of a repaired store in line with each other. It changes nothing
// in a sound one. The core must not be running.
func (c *Core) Mend() error {
	return cmp.Or(c.restoreTopics(), c.Timers.Mend(), c.Transactions.Mend(), c.Pops.Mend())
}

// restoreTopics gives plain settings to the topics that have messages and have lost their own.
func (c *Core) restoreTopics() error {
	_, err := c.Store.Update(func(tx *store.Tx) error {
		for _, q := range slices.Backward(c.Store.AllQueues()) { // a topic's highest queue comes first
			if q.Max() == 0 || c.Topics.Get(q.Topic()) != nil {
				continue
			}
			_, err := c.Topics.Ensure(tx, q.Topic(), q.ID()+1)
			c.logger.Warn().Err(err).Str("topic", q.Topic()).Int32("queues", q.ID()+1).Msg("a topic's settings are lost, and it gets plain ones")
		}
		return nil
	})
	return err
}
