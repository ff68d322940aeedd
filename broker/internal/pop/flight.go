package pop

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// flight is a message that was handed out and is not acknowledged. It is invisible
// while it has a deadline, and ready to be handed out again once it has none.
type flight struct {
	offset     int64
	position   int64
	size       int64
	deliveries int64
	firstPop   int64
	popTime    int64 // tells the current receipt from earlier ones
	due        int64
	deadlineID int64 // 0 when ready
}

func (f *flight) isReady() bool { return f.deadlineID == 0 }

// The value is these fields as varints.
func (f *flight) fields() [8]*int64 {
	return [...]*int64{&f.offset, &f.position, &f.size, &f.deliveries, &f.firstPop, &f.popTime, &f.due, &f.deadlineID}
}

func decodeFlight(value []byte) (f flight) {
	for _, field := range f.fields() {
		n, size := binary.Varint(value)
		*field, value = n, value[size:]
	}
	return f
}

func (l *lane) key(table tables.Table, offset int64) tables.Key { return l.Key(table).Int(offset) }

// flightKey is valid until its next call.
func (m *Manager) flightKey(l *lane, offset int64) tables.Key {
	m.key = append(m.key[:0], l.flightsKey...).Int(offset)
	return m.key
}

func (m *Manager) get(tx *store.Tx, l *lane, offset int64) (flight, bool) {
	value, found := tx.Get(m.flightKey(l, offset))
	if !found {
		return flight{}, false
	}
	return decodeFlight(value), true
}

func (m *Manager) flights(tx *store.Tx, l *lane) (all []flight) {
	if l.invisible.Load()+l.ready.Load() > 0 {
		tx.Scan(l.key(tables.Flights, 0), l.key(tables.Flights, math.MaxInt64), func(_, value []byte) bool {
			all = append(all, decodeFlight(value))
			return true
		})
	}
	return all
}

// readyFlights returns the lowest offsets that are ready.
func (m *Manager) readyFlights(tx *store.Tx, l *lane, limit int) (ready []flight) {
	var offsets []int64
	if limit = min(limit, int(l.ready.Load())); limit == 0 {
		return nil
	}
	tx.Scan(l.key(tables.ReadyFlights, 0), l.key(tables.ReadyFlights, math.MaxInt64), func(key, _ []byte) bool {
		offset := tables.Reader(key[len(key)-8:])
		offsets = append(offsets, offset.Int())
		return len(offsets) < limit
	})
	for _, offset := range offsets {
		f, _ := m.get(tx, l, offset)
		ready = append(ready, f)
	}
	return ready
}

// add stores a flight that is not stored, invisible until f.due if hidden and ready otherwise.
func (m *Manager) add(tx *store.Tx, l *lane, f flight, hidden bool) {
	key := m.flightKey(l, f.offset)
	if f.deadlineID = 0; hidden {
		f.deadlineID = tx.Position()
		m.scheduler.Add(tx, schedule.Deadline{Due: f.due, ID: f.deadlineID, Kind: schedule.Invisibility, Payload: f.position, Topic: l.topic, Data: key})
	} else {
		tx.Insert(l.key(tables.ReadyFlights, f.offset), nil)
	}
	tx.Insert(key, m.encode(f))
	l.count(f, 1)
}

func (m *Manager) encode(f flight) []byte {
	m.value = m.value[:0]
	for _, field := range f.fields() {
		m.value = binary.AppendVarint(m.value, *field)
	}
	return m.value
}

func (m *Manager) remove(tx *store.Tx, l *lane, f flight) {
	if f.isReady() {
		tx.Delete(l.key(tables.ReadyFlights, f.offset))
	} else {
		m.scheduler.Remove(tx, f.due, f.deadlineID)
	}
	m.forget(tx, l, f)
}

// forget is remove for a flight whose deadline is gone already.
func (m *Manager) forget(tx *store.Tx, l *lane, f flight) {
	tx.Delete(m.flightKey(l, f.offset))
	l.count(f, -1)
}

// release wakes the receivers that a lane's flights may have been holding back.
func (m *Manager) release(tx *store.Tx, l *lane) {
	invisible := l.invisible.Load()
	if l.ordered.Load() && invisible == 0 || invisible == maxInFlight-1 || !l.ordered.Load() && l.ready.Load() > 0 {
		tx.Queue(l.Topic, l.Queue).WakeAll()
	}
}

func (m *Manager) flightOf(tx *store.Tx, d *schedule.Deadline) (*lane, flight, bool) {
	key := tables.ReadKey(d.Data)
	l := m.lane(groups.ReadPlace(&key))
	f, found := m.get(tx, l, key.Int())
	return l, f, found
}

// Fire makes a message visible again, or a dead letter.
func (m *Manager) Fire(tx *store.Tx, d schedule.Deadline) error {
	l, f, found := m.flightOf(tx, &d)
	if !found {
		return nil
	}
	group := m.consumers.Groups.Get(l.Group)
	exhausted := group != nil && f.deliveries > int64(group.RetryMaxTimes)
	if exhausted {
		if err := m.deadLetter(tx, group, f); err != nil {
			return err
		}
	}
	if m.forget(tx, l, f); !exhausted {
		m.add(tx, l, f, false)
	}
	m.release(tx, l)
	return nil
}

// Moving keeps a flight in step with its deadline.
func (m *Manager) Moving(tx *store.Tx, d *schedule.Deadline) {
	if _, f, found := m.flightOf(tx, d); found {
		f.due = d.Due
		tx.Set(d.Data, m.encode(f))
	}
}

func (m *Manager) deadLetter(tx *store.Tx, group *groups.Group, f flight) error {
	var failed store.Message
	if err := failed.Load(tx, f.position); errors.Is(err, store.ErrNoRecord) {
		return nil // it has expired, like any message that is not consumed in time
	} else if err != nil {
		return err
	}
	failed.ReconsumeTimes += int32(f.deliveries - 1)
	return m.producers.DeadLetter(tx, group, &failed.Record, m.Host())
}
