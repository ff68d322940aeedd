package txn

import (
	"errors"

	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// Candidates visits the positions before end of the unsettled halves that have not been carried forward.
func (m *Manager) Candidates(end int64, visit func(position int64) error) error {
	// Open comes first and last, since a resumed transaction moves against the order of the others.
	for _, state := range []State{Open, Parked, Doubted, Open} {
		var err error
		scanErr := m.Scan(state, m.parts.Store.Start(), func(t Transaction) bool {
			if t.Payload < end {
				err = visit(t.Payload)
			}
			return t.ID < end && err == nil
		})
		if err := errors.Join(err, scanErr); err != nil {
			return err
		}
	}
	return nil
}

// Carry points a half's transaction, if a commit could still publish it, to the copy that keep makes.
func (m *Manager) Carry(tx *store.Tx, half *message.Record, position int64, keep func() int64) {
	if string(half.Topic) != topics.Half {
		return
	}
	t, found := m.Get(tx, half.Position)
	if !found || t.State.Settled() || t.Payload != position {
		return
	}
	if t.Payload = keep(); t.Due != 0 {
		_, topic, _ := destination(half)
		m.stopWaiting(tx, &t)
		m.wait(tx, &t, topic, t.Due)
	}
	m.save(tx, &t, t.State)
}

// Forget drops the verdicts on the halves before end. A later one is refused, and publishes nothing.
func (m *Manager) Forget(end int64) error {
	return tables.SettledTransactions.DeleteIDsBefore(m.parts.Store, end)
}
