package txn

import (
	"errors"
	"slices"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

var parkedTopic = []byte(topics.Parked)

// Fire takes a transaction's next step. Parking comes one interval after the last check, which leaves time for its answer.
func (m *Manager) Fire(tx *store.Tx, d schedule.Deadline) error {
	t, found := m.Get(tx, d.ID)
	from := t.State
	switch {
	case !found || from.Settled():
		return nil
	case from != Open:
		t.State = RolledBack
		t.record(tx, Event{Kind: Lapsed})
	case t.Checks >= int64(m.parts.Settings().TransactionCheckMax):
		if err := m.park(tx, &t); err != nil {
			return m.giveUpIfLost(tx, &t, err)
		}
	default:
		if asked, err := m.ask(tx, &t); err != nil {
			return m.giveUpIfLost(tx, &t, err)
		} else if asked {
			m.waitAfterCheck(tx, &t)
		} else {
			m.lineUp(tx, &t)
		}
	}
	m.save(tx, &t, from)
	return nil
}

// giveUpIfLost settles an open transaction whose half is gone for good, and returns any other error.
func (m *Manager) giveUpIfLost(tx *store.Tx, t *Transaction, err error) error {
	if !errors.Is(err, store.ErrNoRecord) {
		return err
	}
	m.parts.Board.Report(notices.Cause{Kind: notices.DamagedRecord, Group: t.Group},
		"the half message at offset %d, of the producer group %q, is lost to damage on the disk", t.ID, t.Group)
	t.State = RolledBack
	t.record(tx, Event{Kind: Lapsed})
	m.save(tx, t, Open)
	return nil
}

// ask sends a check, to the sender first and then to the others in turn. Only a check
// that was sent counts. The caller saves t.
func (m *Manager) ask(tx *store.Tx, t *Transaction) (asked bool, err error) {
	producers := m.parts.Clients.Producers(t.Group)
	if len(producers) == 0 {
		return false, nil
	}
	half, err := m.halfWithChecks(tx, t, t.Checks+1)
	if err != nil {
		return false, err
	}
	_, half.Topic, _ = destination(&m.half.Record)
	half.QueueID = int32(realQueue(&m.half.Record))

	first := max(0, slices.IndexFunc(producers, func(c *clients.Client) bool { return c.Serial == t.sender }))
	for turn := range producers {
		if producers[(first+int(t.Checks)+turn)%len(producers)].CheckTransaction(&half) {
			t.Checks++
			t.record(tx, Event{Kind: Checked})
			m.Totals.Checks.Add(1)
			return true, nil
		}
	}
	return false, nil
}

// waitAfterCheck needs the half that ask loaded.
func (m *Manager) waitAfterCheck(tx *store.Tx, t *Transaction) {
	_, topic, _ := destination(&m.half.Record)
	m.wait(tx, t, topic, schedule.After(tx, m.parts.Settings().TransactionCheckInterval))
}

func (m *Manager) halfWithChecks(tx *store.Tx, t *Transaction, checks int64) (message.Record, error) {
	err := m.half.Load(tx, t.Payload)
	half := m.half.Record
	m.properties = append(m.properties[:0], half.Properties...).WithInt(message.CheckTimes, checks)
	half.Properties = m.properties
	return half, err
}

// park copies the half to the parked topic. The copy's PreparedPosition is the transaction's id.
func (m *Manager) park(tx *store.Tx, t *Transaction) error {
	parked, err := m.halfWithChecks(tx, t, t.Checks)
	if err != nil {
		return err
	}
	parked.Topic, parked.PreparedPosition = parkedTopic, t.ID
	tx.Append(&parked)
	_, topic, _ := destination(&m.half.Record)
	m.wait(tx, t, topic, schedule.After(tx, m.parts.Settings().FileReservedTime))
	t.State = Parked
	t.record(tx, Event{Kind: WasParked})

	hint := "Each answer was unknown"
	if !slices.ContainsFunc(t.Events, func(e Event) bool { return e.Kind == Answered && e.Source == CheckBack }) {
		hint = "No check was answered. Go producers that share a process answer only for the first one's group: give each its own instance name"
	}
	m.parts.Board.Report(notices.Cause{Kind: notices.ChecksUnanswered, Topic: string(topic), Group: t.Group},
		"a transaction for %s, of the producer group %q, has no verdict after %d checks and is parked in %s. %s", topic, t.Group, t.Checks, topics.Parked, hint)
	return nil
}

// CheckNow asks about an open transaction without waiting for its deadline.
func (m *Manager) CheckNow(tx *store.Tx, id int64) error {
	t, found := m.Get(tx, id)
	if !found || t.State != Open {
		return refusal.NotFound.Errorf("no open transaction has the offset %d", id)
	}
	asked, err := m.ask(tx, &t)
	if err != nil {
		return err
	}
	if !asked {
		return refusal.Offline.Errorf("no producer of the group %q can be asked now", t.Group)
	}
	m.stopWaiting(tx, &t)
	m.waitAfterCheck(tx, &t)
	m.save(tx, &t, Open)
	return nil
}

// Resume gives a parked transaction a new round of checks, starting now.
func (m *Manager) Resume(tx *store.Tx, id int64) error {
	t, found := m.Get(tx, id)
	if !found || t.State != Parked {
		return refusal.Failed.Errorf("no parked transaction has the offset %d", id)
	}
	if err := m.half.Load(tx, t.Payload); err != nil {
		return err
	}
	_, topic, _ := destination(&m.half.Record)
	m.stopWaiting(tx, &t)
	t.State, t.Checks, t.contentHash = Open, 0, 0
	t.record(tx, Event{Kind: Resumed})
	m.wait(tx, &t, topic, tx.Now())
	m.save(tx, &t, Parked)
	return nil
}
