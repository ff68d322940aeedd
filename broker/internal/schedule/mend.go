package schedule

import (
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// Prune removes the deadlines of a kind that their owner does not know, after a repair.
func (s *Scheduler) Prune(kind Kind, known func(tx *store.Tx, d Deadline) bool) error {
	return tables.Deadlines.Review(s.store, func(tx *store.Tx, key []byte, value tables.Reader) {
		if d := decodeDeadline(key, value); d.Kind == kind && !known(tx, d) {
			s.Remove(tx, d.Due, d.ID)
		}
	})
}
