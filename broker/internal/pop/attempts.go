package pop

import (
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/store"
)

// Attempts returns how often a message in flight has been handed out, and when it is visible again if it is hidden.
func (m *Manager) Attempts(tx *store.Tx, place groups.Place, offset int64) (count int, visibleAt int64) {
	_, f, _ := m.redeem(tx, Receipt{Place: place, Offset: offset})
	if f.isReady() {
		return int(f.deliveries), 0
	}
	return int(f.deliveries), f.due
}
