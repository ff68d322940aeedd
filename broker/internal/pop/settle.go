package pop

import (
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/store"
)

// MaxInvisible is the longest that a message can be hidden at a time.
const MaxInvisible = 365 * 24 * time.Hour

// Receipt names one delivery of a message.
type Receipt struct {
	groups.Place
	Offset int64
	// PopTime is that of the batch, or of the last Change that renewed the receipt.
	PopTime int64
}

// Outcome is what a receipt turned out to be.
type Outcome int

// The outcomes. Only with the first has anything changed.
const (
	Done    Outcome = iota
	Stale           // the message has been handed out again since
	Settled         // the message is not in flight
)

func (m *Manager) redeem(tx *store.Tx, receipt Receipt) (*lane, flight, Outcome) {
	l := m.existingLane(receipt.Place)
	if l == nil {
		return nil, flight{}, Settled
	}
	switch f, found := m.get(tx, l, receipt.Offset); {
	case !found:
		return l, f, Settled
	case f.popTime != receipt.PopTime:
		return l, f, Stale
	default:
		return l, f, Done
	}
}

// Ack settles a message. A late one counts, as long as nobody else has been handed the message.
func (m *Manager) Ack(tx *store.Tx, receipt Receipt) Outcome {
	l, f, outcome := m.redeem(tx, receipt)
	if outcome == Done {
		m.remove(tx, l, f)
		if f.deliveries == 1 && m.consumers.Faults.Twice(l.Topic, l.Group) {
			m.add(tx, l, f, false) // as if the acknowledgement had been lost
		}
		m.release(tx, l)
	}
	return outcome
}

// IsInFlight reports whether the message at an offset was handed out and is not acknowledged.
func (m *Manager) IsInFlight(tx *store.Tx, place groups.Place, offset int64) bool {
	_, _, outcome := m.redeem(tx, Receipt{Place: place, Offset: offset})
	return outcome != Settled
}

// DeadLetter gives up on a message at the consumer's wish.
func (m *Manager) DeadLetter(tx *store.Tx, receipt Receipt) (Outcome, error) {
	l, f, outcome := m.redeem(tx, receipt)
	if outcome != Done {
		return outcome, nil
	}
	group, err := m.consumers.Groups.Ensure(tx, receipt.Group)
	if err == nil {
		err = m.deadLetter(tx, group, f)
	}
	if err != nil {
		return outcome, err
	}
	m.remove(tx, l, f)
	m.release(tx, l)
	return Done, nil
}

// Change is a new invisibility, counted from now.
type Change struct {
	Invisible time.Duration
	// KeepReceipt leaves the old receipt valid. Otherwise the new one has the time of the move as its PopTime.
	KeepReceipt bool
	// Uncounted keeps this delivery from counting towards the group's limit.
	Uncounted bool
}

// Change hides a message for longer or shorter.
func (m *Manager) Change(tx *store.Tx, receipt Receipt, change Change) Outcome {
	l, f, outcome := m.redeem(tx, receipt)
	if outcome != Done {
		return outcome
	}
	m.remove(tx, l, f)
	if !change.KeepReceipt {
		f.popTime = tx.Now()
	}
	if change.Uncounted {
		f.deliveries = max(f.deliveries-1, 0)
	}
	f.due = visibleAt(tx, change.Invisible)
	m.add(tx, l, f, true)
	return Done
}

func visibleAt(tx *store.Tx, invisible time.Duration) int64 {
	return schedule.After(tx, min(max(invisible, 0), MaxInvisible))
}
