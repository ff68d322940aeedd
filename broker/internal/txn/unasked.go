package txn

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// A transaction that is due while nobody can be asked has no deadline. It stands in its
// group's line, at no cost, until a producer connects or catches up.

const (
	asksPerMove = 128
	// congestionPause is how long producers that are behind get before the line is tried again.
	congestionPause = 10 * time.Millisecond
)

// unaskedGroups is the groups whose line may be able to move, each with the id to look from.
type unaskedGroups struct {
	mu     sync.Mutex
	ready  map[string]int64
	wanted store.Signal
}

func (u *unaskedGroups) mark(group string, from int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if earlier, marked := u.ready[group]; marked {
		from = min(from, earlier)
	}
	u.ready[group] = from
}

func (u *unaskedGroups) take() map[string]int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := maps.Clone(u.ready)
	clear(u.ready)
	return taken
}

func unaskedKey(group string, id int64) tables.Key {
	return tables.UnaskedTransactions.Key().Name(group).Int(id)
}

func nobodyToAsk(group string) notices.Cause {
	return notices.Cause{Kind: notices.NobodyToAsk, Group: group}
}

func (m *Manager) producerArrived(group string) {
	m.parts.Board.Withdraw(nobodyToAsk(group))
	m.unasked.mark(group, math.MinInt64)
	m.unasked.wanted.Wake()
}

func (m *Manager) lineUp(tx *store.Tx, t *Transaction) {
	t.Due = 0
	tx.Insert(unaskedKey(t.Group, t.ID), nil)
	if len(m.parts.Clients.Producers(t.Group)) > 0 {
		m.unasked.mark(t.Group, t.ID)
		m.unasked.wanted.Wake()
		return
	}
	m.parts.Board.Report(nobodyToAsk(t.Group), "a transaction of the producer group %q is due for a check, and no producer of that group "+
		"is connected. It stays undecided until one sends a message or a heartbeat", t.Group)
}

// Run works off the lines as producers become available, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	wanted, again := m.unasked.wanted, (<-chan time.Time)(nil)
	for {
		select {
		case <-ctx.Done():
			return
		case <-wanted:
		case <-again:
		}
		if wanted, again = m.unasked.wanted, nil; m.AskWaiting() {
			wanted, again = nil, time.After(congestionPause)
		}
	}
}

// AskWaiting checks the transactions that are in line, as far as producers take them, and reports whether any are left for later.
func (m *Manager) AskWaiting() (congested bool) {
	for group, from := range m.unasked.take() {
		for more, blocked := true, false; more; {
			err := m.parts.Store.Pace()
			if err == nil {
				_, err = m.parts.Store.Update(func(tx *store.Tx) error {
					more, blocked = m.askLine(tx, group, &from)
					return nil
				})
			}
			if blocked || err != nil {
				m.unasked.mark(group, from)
				congested, more = true, false
			}
		}
	}
	return congested
}

func (m *Manager) askLine(tx *store.Tx, group string, from *int64) (more, blocked bool) {
	var ids []int64
	tx.Scan(unaskedKey(group, *from), unaskedKey(group, math.MaxInt64), func(key, _ []byte) bool {
		id := tables.Reader(key[len(key)-8:])
		ids = append(ids, id.Int())
		return len(ids) < asksPerMove
	})
	for _, id := range ids {
		*from = id
		t, _ := m.Get(tx, id)
		asked, err := m.ask(tx, &t)
		if err != nil {
			// The scheduler reports an unreadable half, and keeps trying it.
			m.wait(tx, &t, nil, schedule.After(tx, 0))
		} else if asked {
			m.waitAfterCheck(tx, &t)
		} else {
			return false, len(m.parts.Clients.Producers(group)) > 0
		}
		tx.Delete(unaskedKey(group, id))
		m.save(tx, &t, Open)
	}
	return len(ids) == asksPerMove, false
}
