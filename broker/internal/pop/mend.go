package pop

import (
	"cmp"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// Mend makes every flight either ready or due, after a repair that may have lost part of a move.
func (m *Manager) Mend() error {
	return cmp.Or(
		m.scheduler.Prune(schedule.Invisibility, func(tx *store.Tx, d schedule.Deadline) bool {
			_, f, found := m.flightOf(tx, &d)
			return found && f.deadlineID == d.ID && f.due == d.Due
		}),
		tables.ReadyFlights.Review(m.store, func(tx *store.Tx, key []byte, _ tables.Reader) {
			parts := tables.ReadKey(key)
			if f, found := m.get(tx, m.lane(groups.ReadPlace(&parts)), parts.Int()); !found || !f.isReady() {
				tx.Delete(key)
			}
		}),
		tables.Flights.Review(m.store, func(tx *store.Tx, key []byte, value tables.Reader) {
			parts := tables.ReadKey(key)
			l, f := m.lane(groups.ReadPlace(&parts)), decodeFlight(value)
			_, isDue := m.scheduler.Get(tx, f.due, f.deadlineID)
			if _, isReady := tx.Get(l.key(tables.ReadyFlights, f.offset)); !isDue && !isReady {
				m.forget(tx, l, f)
				m.add(tx, l, f, !f.isReady())
			}
		}),
	)
}
