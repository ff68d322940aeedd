package grpcapi

import (
	"maps"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/store"
)

// A push consumer never extends a message's invisibility itself, and acknowledges with its first
// handle. So the broker renews what it holds, for as long as the client lives.

const (
	leaseInvisibility = time.Minute
	renewInterval     = 20 * time.Second
	// maxLease ends the renewals of a message whose listener never returns.
	maxLease = 3 * time.Hour
	// releaseDelay is how soon others get a message that a client can no longer settle.
	releaseDelay = time.Second

	maxLeases      = 100_000
	changesPerMove = 256
)

type leases map[pop.Receipt]lease

type lease struct{ began, renewed time.Time }

// lease reports false if the session has ended.
func (s *session) lease(receipts []pop.Receipt) bool {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	for _, receipt := range receipts {
		s.leases[receipt] = lease{now, now}
	}
	return true
}

func (s *session) dropLeases(receipts ...pop.Receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, receipt := range receipts {
		delete(s.leases, receipt)
	}
}

func (s *session) renewLeases(now time.Time) {
	var due []pop.Receipt
	s.mu.Lock()
	for receipt, held := range s.leases {
		if now.Sub(held.began) > maxLease {
			delete(s.leases, receipt)
		} else if now.Sub(held.renewed) >= renewInterval {
			s.leases[receipt], due = lease{held.began, now}, append(due, receipt)
		}
	}
	s.mu.Unlock()
	s.dropLeases(s.door.changeAll(due, pop.Change{Invisible: leaseInvisibility, KeepReceipt: true})...)
}

func (s *session) releaseLeases() {
	s.mu.Lock()
	held := slices.Collect(maps.Keys(s.leases))
	clear(s.leases)
	s.mu.Unlock()
	s.door.changeAll(held, pop.Change{Invisible: releaseDelay, KeepReceipt: true})
}

// changeAll returns the receipts that are no longer good. If the store fails, the messages come back at their old times.
func (d *Door) changeAll(receipts []pop.Receipt, change pop.Change) (void []pop.Receipt) {
	for chunk := range slices.Chunk(receipts, changesPerMove) {
		_, _ = d.core.Store.PacedUpdate(func(tx *store.Tx) error {
			for _, receipt := range chunk {
				if d.core.Pops.Change(tx, receipt, change) != pop.Done {
					void = append(void, receipt)
				}
			}
			return nil
		})
		d.core.Store.Flush()
	}
	return void
}
