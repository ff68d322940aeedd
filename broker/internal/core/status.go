package core

import (
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
)

// Alive returns an error once only a restart can help.
func (c *Core) Alive() error {
	if c.Store.Err() != nil {
		return refusal.Unavailable.Errorf("the store has failed: the log says why")
	}
	return nil
}

// Ready returns why a send would be refused now, or nil.
func (c *Core) Ready() error {
	if err := c.Alive(); err != nil {
		return err
	}
	if permission := c.Settings().BrokerPermission; permission&topics.Write == 0 {
		return refusal.Forbidden.Errorf("the broker takes no sends: brokerPermission is %d", permission)
	}
	return c.Producers.Space.Admit(0)
}

// OldestStored returns when the oldest segment was begun, or zero.
func (c *Core) OldestStored() time.Time {
	if segments := c.Store.Segments(); len(segments) > 0 && segments[0].Oldest > 0 && segments[0].Oldest <= c.Now().UnixMilli() {
		return time.UnixMilli(segments[0].Oldest)
	}
	return time.Time{}
}
