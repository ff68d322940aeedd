package timer

import (
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// Mend brings the timers' tables in line with their deadlines, after a repair that may have lost part of a move.
func (t *Timers) Mend() error {
	var pending int64
	err := t.scheduler.Prune(schedule.Delivery, func(tx *store.Tx, d schedule.Deadline) bool {
		if _, recalled := t.RecalledAt(tx, d.ID); recalled {
			return false
		}
		pending++
		return true
	})
	if err != nil {
		return err
	}
	err = tables.MovedTimers.Review(t.store, func(tx *store.Tx, key []byte, due tables.Reader) {
		id := tables.ReadKey(key)
		if _, found := t.scheduler.Get(tx, due.Int(), id.Int()); !found {
			tx.Delete(key)
		}
	})
	if err != nil {
		return err
	}
	return t.pending.Correct(t.store, pending)
}
