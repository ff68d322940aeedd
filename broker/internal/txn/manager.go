// Package txn runs transactional messages. A half waits in its system topic
// under one identity, however often it is checked, and is published at most once.
package txn

import (
	"math"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Parts is what transactions are built on.
type Parts struct {
	Store     *store.Store
	Settings  func() *settings.Settings
	Topics    *topics.Table
	Scheduler *schedule.Scheduler
	Timers    *timer.Timers
	Clients   *clients.Registry
	Board     *notices.Board
}

// Manager holds the transactions.
type Manager struct {
	parts  Parts
	counts [Doubted + 1]*tables.Counter
	Totals Totals

	unasked unaskedGroups

	// Guarded by the sequencer.
	contents   contentIndex
	half       store.Message
	properties message.Properties
	value      tables.Key
}

// Totals count since the start.
type Totals struct {
	Checks, Commits, Rollbacks, Conflicts atomic.Int64
}

// Load takes up the transactions that the store holds.
func Load(parts Parts) (m *Manager, err error) {
	m = &Manager{parts: parts, unasked: unaskedGroups{ready: map[string]int64{}, wanted: make(store.Signal, 1)}}
	for state, name := range map[State]string{Open: "open", Parked: "parked", Doubted: "doubted"} {
		if m.counts[state], err = tables.LoadCounter(parts.Store, name+" transactions"); err != nil {
			return nil, err
		}
	}
	parts.Scheduler.Own(schedule.Transaction, m)
	parts.Clients.ProducerArrived = m.producerArrived
	return m, m.contents.load(parts.Store)
}

// Count returns how many transactions are Open, Parked or Doubted.
func (m *Manager) Count(state State) int64 { return m.counts[state].Value() }

// Get returns the transaction whose half was first stored at id.
func (m *Manager) Get(tx *store.Tx, id int64) (Transaction, bool) {
	var key [9]byte
	for _, state := range [...]State{Open, Committed, Parked, Doubted} {
		if value, found := tx.Get(state.table().In(key[:]).Int(id)); found {
			return decode(id, value), true
		}
	}
	return Transaction{}, false
}

// Scan visits the transactions that are Open, Parked or Doubted, oldest first, from an id on.
func (m *Manager) Scan(state State, from int64, visit func(Transaction) bool) error {
	table := state.table()
	return m.parts.Store.Scan(table.Key().Int(from), table.Key().End(), func(key, value []byte) bool {
		id := tables.ReadKey(key)
		return visit(decode(id.Int(), value))
	})
}

// Find returns the id of the newest half of a topic that has this unique key.
func (m *Manager) Find(topic, uniqueKey string) (id int64, found bool, err error) {
	query := store.KeyQuery{Topic: topics.Half, Kind: store.ByUniqueKey, Value: uniqueKey, To: math.MaxInt64}
	err = m.parts.Store.Lookup(query, func(half *store.Message, _ int64) bool {
		id, found = half.Position, topic == "" || string(half.Properties.Get(message.RealTopic)) == topic
		return !found
	})
	return id, found, err
}

// save stores t, which was last stored in the state from, or is new if that is 0.
func (m *Manager) save(tx *store.Tx, t *Transaction, from State) {
	var key [9]byte
	m.value = t.appendValue(m.value[:0])
	if t.State.table() == from.table() && from != 0 {
		tx.Set(from.table().In(key[:]).Int(t.ID), m.value)
		return
	}
	if from != 0 {
		tx.Delete(from.table().In(key[:]).Int(t.ID))
		m.counts[from].Add(tx, -1)
	}
	if from == Open && t.contentHash != 0 {
		m.contents.remove(tx, t.contentHash)
	}
	tx.Insert(t.State.table().In(key[:]).Int(t.ID), m.value)
	if !t.State.Settled() {
		m.counts[t.State].Add(tx, 1)
	}
}

// wait gives t its next deadline. The caller saves it.
func (m *Manager) wait(tx *store.Tx, t *Transaction, topic []byte, due int64) {
	t.Due = due
	m.parts.Scheduler.Add(tx, schedule.Deadline{Due: due, ID: t.ID, Kind: schedule.Transaction, Payload: t.Payload, Topic: topic})
}

// stopWaiting undoes wait, or takes t out of the line for a producer.
func (m *Manager) stopWaiting(tx *store.Tx, t *Transaction) {
	if t.Due == 0 {
		tx.Delete(unaskedKey(t.Group, t.ID))
	} else {
		m.parts.Scheduler.Remove(tx, t.Due, t.ID)
	}
}

// Moving keeps a transaction in step with its deadline.
func (m *Manager) Moving(tx *store.Tx, d *schedule.Deadline) {
	if t, found := m.Get(tx, d.ID); found {
		t.Due = d.Due
		m.save(tx, &t, t.State)
	}
}
