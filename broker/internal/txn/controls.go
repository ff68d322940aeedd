package txn

import (
	"math"

	"github.com/rocketlet/rocketlet/store"
)

// Owner returns the topic and the producer group of an unsettled transaction, and otherwise nothing.
func (m *Manager) Owner(tx *store.Tx, id int64) (topic, group string) {
	t, found := m.Get(tx, id)
	if !found || t.State.Settled() || m.half.Load(tx, t.Payload) != nil {
		return "", ""
	}
	_, name, _ := destination(&m.half.Record)
	return string(name), t.Group
}

// Discard forgets the transactions that began before end. A later verdict on one publishes nothing.
func (m *Manager) Discard(end int64) error {
	// A transaction moves towards the later tables, so none slips between two passes.
	for _, state := range []State{Open, Parked, Doubted} {
		err := state.table().EachID(m.parts.Store, math.MinInt64, end, func(tx *store.Tx, id int64) error {
			if t, found := m.Get(tx, id); found && !t.State.Settled() {
				from := t.State
				m.stopWaiting(tx, &t)
				t.State = RolledBack
				m.save(tx, &t, from)
				tx.Delete(RolledBack.table().Key().Int(id))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return m.Forget(end)
}
