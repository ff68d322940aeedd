package txn

import (
	"cmp"

	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// Mend gives each transaction one state and one next step, after a repair that may have lost part of a move.
func (m *Manager) Mend() error {
	s := m.parts.Store
	// Where two states are stored, the one that is further along stands.
	further := []State{Committed}
	for _, state := range []State{Doubted, Parked, Open} {
		var count int64
		err := state.table().Review(s, func(tx *store.Tx, key []byte, value tables.Reader) {
			id := tables.ReadKey(key)
			t := decode(id.Int(), value)
			for _, other := range further {
				if _, found := tx.Get(other.table().Key().Int(t.ID)); found {
					tx.Delete(key)
					return
				}
			}
			count++
			m.restoreNextStep(tx, &t)
		})
		if err := cmp.Or(err, m.counts[state].Correct(s, count)); err != nil {
			return err
		}
		further = append(further, state)
	}
	return cmp.Or(
		m.parts.Scheduler.Prune(schedule.Transaction, func(tx *store.Tx, d schedule.Deadline) bool {
			t, found := m.Get(tx, d.ID)
			return found && !t.State.Settled() && t.Due == d.Due
		}),
		tables.UnaskedTransactions.Review(s, func(tx *store.Tx, key []byte, _ tables.Reader) {
			id := tables.Reader(key[len(key)-8:])
			if t, _ := m.Get(tx, id.Int()); t.State != Open || t.Due != 0 {
				tx.Delete(key)
			}
		}),
		tables.TransactionsByContent.Review(s, func(tx *store.Tx, key []byte, id tables.Reader) {
			if t, _ := m.Get(tx, id.Int()); t.State != Open {
				tx.Delete(key)
			}
		}),
	)
}

func (m *Manager) restoreNextStep(tx *store.Tx, t *Transaction) {
	if t.Due == 0 {
		if _, found := tx.Get(unaskedKey(t.Group, t.ID)); !found {
			tx.Insert(unaskedKey(t.Group, t.ID), nil)
		}
	} else if _, found := m.parts.Scheduler.Get(tx, t.Due, t.ID); !found {
		m.wait(tx, t, nil, t.Due)
	}
}
