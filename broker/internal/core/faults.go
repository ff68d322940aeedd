package core

import (
	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/faults"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/store"
)

// Faults returns the faults that a test has injected.
func (c *Core) Faults() *faults.Set { return &c.Consumers.Faults }

// FaultOnEnd returns what goes wrong with a verdict. It goes by the half's own topic and
// group, since clients do not name them reliably. It must not be called inside a move.
func (c *Core) FaultOnEnd(id int64, source txn.Source) faults.Effect {
	if !c.Faults().Armed() {
		return faults.Effect{}
	}
	var topic, group string
	_, _ = c.Store.Update(func(tx *store.Tx) error { // the verdict itself meets any error again
		topic, group = c.Transactions.Owner(tx, id)
		return nil
	})
	if source == txn.CheckBack {
		return c.Faults().OnCheckAnswer(topic, group)
	}
	return c.Faults().On(api.EndTransaction, topic, group)
}
