// Package control is what a test may do to a broker: skip time, settle transactions, publish, cut connections and start afresh.
package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/faults"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/store"
)

// Controls is safe for concurrent use.
type Controls struct {
	core      *core.Core
	inspector *inspect.Inspector
}

// New returns the controls of a core.
func New(c *core.Core, inspector *inspect.Inspector) *Controls {
	return &Controls{core: c, inspector: inspector}
}

// Faults returns the injected faults.
func (c *Controls) Faults() *faults.Set { return c.core.Faults() }

// FastForward brings pending deadlines forward, and returns once those that are now due have fired.
func (c *Controls) FastForward(ctx context.Context, forward api.FastForward) error {
	if time.Duration(forward.By) < time.Millisecond {
		return refusal.Invalid.Errorf("by is %v: want a duration of at least 1ms, such as 2h", time.Duration(forward.By))
	}
	if forward.Topic != "" {
		if _, err := c.core.Topics.Require(forward.Topic); err != nil {
			return err
		}
	}
	// Due times are rounded up to the next millisecond. Once that has begun, skipping 2h fires a delay of 2h.
	time.Sleep(time.Millisecond)
	return c.core.Scheduler.FastForward(ctx, time.Duration(forward.By), forward.Topic)
}

// CheckNow asks producers about open transactions, and returns how many checks it sent. The answers come later.
func (c *Controls) CheckNow(ctx context.Context, which api.CheckNow) (checked api.Count, err error) {
	if which.ID != "" {
		if which.Topic != "" || which.Group != "" {
			return checked, refusal.Invalid.Errorf("give either id, or topic and group")
		}
		_, err := c.change(ctx, api.MessageRef{ID: which.ID}, api.Open, c.core.Transactions.CheckNow)
		return api.Count{Count: 1}, err
	}
	var ids []int64
	err = c.core.Transactions.Scan(txn.Open, 0, func(t txn.Transaction) bool {
		if cmp.Or(which.Group, t.Group) == t.Group {
			ids = append(ids, t.ID)
		}
		return true
	})
	if err != nil {
		return checked, err
	}
	var offline error
	for _, id := range ids {
		err := c.core.Store.Commit(ctx, func(tx *store.Tx) error {
			if topic, _ := c.core.Transactions.Owner(tx, id); cmp.Or(which.Topic, topic) != topic {
				return nil
			}
			err := c.core.Transactions.CheckNow(tx, id)
			if err == nil {
				checked.Count++
			}
			return err
		})
		if kind := refusal.KindOf(err); kind == refusal.Offline {
			offline = err
		} else if err != nil && kind != refusal.NotFound { // not found has been settled meanwhile
			return checked, err
		}
	}
	if checked.Count == 0 {
		return checked, offline
	}
	return checked, nil
}

// Commit publishes a transaction in its producer's place.
func (c *Controls) Commit(ctx context.Context, ref api.MessageRef) (api.Transaction, error) {
	return c.end(ctx, ref, txn.Commit)
}

// Rollback ends a transaction for good.
func (c *Controls) Rollback(ctx context.Context, ref api.MessageRef) (api.Transaction, error) {
	return c.end(ctx, ref, txn.Rollback)
}

func (c *Controls) end(ctx context.Context, ref api.MessageRef, verdict txn.Verdict) (api.Transaction, error) {
	return c.change(ctx, ref, "", func(tx *store.Tx, id int64) error {
		if t, _ := c.core.Transactions.Get(tx, id); t.State.Settled() && (t.State == txn.Committed) != (verdict == txn.Commit) {
			return refusal.IllegalOperation.Errorf("the transaction has been settled the other way")
		}
		_, err := c.core.Transactions.End(tx, txn.Ending{ID: id, Verdict: verdict, Source: txn.Operator})
		return err
	})
}

// Resume gives a parked transaction a new round of checks.
func (c *Controls) Resume(ctx context.Context, ref api.MessageRef) (api.Transaction, error) {
	return c.change(ctx, ref, api.Parked, c.core.Transactions.Resume)
}

// change acts on a transaction, which must be in the needed state if there is one, and returns it as that leaves it.
func (c *Controls) change(ctx context.Context, ref api.MessageRef, needed api.TransactionState, act func(*store.Tx, int64) error) (api.Transaction, error) {
	t, err := c.inspector.Transaction(ref)
	if err == nil && cmp.Or(needed, t.State) != t.State {
		err = refusal.IllegalOperation.Errorf("the transaction is %s, not %s", t.State, needed)
	}
	if err != nil {
		return t, err
	}
	id, err := c.inspector.TransactionID(ref)
	if err == nil {
		err = c.core.Store.Commit(ctx, func(tx *store.Tx) error { return act(tx, id) })
	}
	if err != nil {
		return t, err
	}
	return c.inspector.Transaction(ref)
}

// Disconnect cuts connections. Clients connect again by themselves.
func (c *Controls) Disconnect(which api.Disconnection) (cut api.Count) {
	for _, client := range c.core.Clients.All() {
		if c.selects(which, client) {
			c.core.Clients.Remove(client.Client)
			client.Client.Disconnect()
			cut.Count++
		}
	}
	return cut
}

func (c *Controls) selects(which api.Disconnection, client clients.Info) bool {
	subscribes := func(group string) (subscribed bool) {
		if member := c.core.Clients.Membership(client.Client, group); member != nil {
			_, subscribed = member.Subscriptions[which.Topic]
		}
		return subscribed
	}
	return cmp.Or(which.ClientID, client.ID) == client.ID &&
		(which.Group == "" || slices.Contains(client.Producers, which.Group) || slices.Contains(client.Consumers, which.Group)) &&
		(which.Topic == "" || slices.ContainsFunc(client.Consumers, subscribes))
}
