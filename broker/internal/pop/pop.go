// Package pop hands out messages one by one, to whoever asks. A message stays in
// its queue, invisible to its group, until it is acknowledged. If that does not happen
// in time it is handed out again, and past the group's limit it becomes a dead letter.
package pop

import (
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// Manager holds the messages that are in flight. A group's offset is the first that it was never handed.
type Manager struct {
	store     *store.Store
	consumers *consume.Consumers
	producers *produce.Parts
	scheduler *schedule.Scheduler
	// Host, set before anything runs, is the store host in the origin id of a dead letter.
	Host func() netip.AddrPort

	waiting atomic.Int64

	mu    sync.RWMutex
	lanes map[groups.Place]*lane
	modes map[modeKey]Mode

	key, value tables.Key // guarded by the sequencer
}

// lane is one group's traffic in one queue.
type lane struct {
	groups.Place
	// Built once, since every message needs them several times.
	flightsKey tables.Key
	topic      []byte

	// taking lets one receiver at a time move the lane on. It comes before the sequencer.
	taking    sync.Mutex
	attemptID string // of the last ordered receive

	// Changed inside moves.
	invisible, ready atomic.Int64
	highest          int64 // no flight has a higher offset
	ordered          atomic.Bool
}

// Load takes up the messages that were in flight.
func Load(consumers *consume.Consumers, producers *produce.Parts, scheduler *schedule.Scheduler) (*Manager, error) {
	m := &Manager{store: consumers.Store, consumers: consumers, producers: producers, scheduler: scheduler,
		lanes: map[groups.Place]*lane{}, modes: map[modeKey]Mode{},
		Host: func() netip.AddrPort { return netip.AddrPortFrom(netip.IPv4Unspecified(), 0) }}
	scheduler.Own(schedule.Invisibility, m)
	err := tables.Flights.Scan(m.store, func(key, value tables.Reader) bool {
		m.lane(groups.ReadPlace(&key)).count(decodeFlight(value), 1)
		return true
	})
	if err != nil {
		return nil, err
	}
	return m, tables.LoadJSON(m.store, tables.RequestModes, func(mode Mode) { m.modes[modeKey{mode.Group, mode.Topic}] = mode })
}

func (m *Manager) existingLane(place groups.Place) *lane {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.lanes[place]
}

func (m *Manager) lane(place groups.Place) *lane {
	if l := m.existingLane(place); l != nil {
		return l
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lanes[place] == nil {
		m.lanes[place] = &lane{Place: place, flightsKey: place.Key(tables.Flights), topic: []byte(place.Topic)}
	}
	return m.lanes[place]
}

func (l *lane) count(f flight, delta int64) {
	l.highest = max(l.highest, f.offset)
	if f.isReady() {
		l.ready.Add(delta)
	} else {
		l.invisible.Add(delta)
	}
}

// InFlight returns how many messages before a group's offset it has not acknowledged.
func (m *Manager) InFlight(place groups.Place) int64 {
	if l := m.existingLane(place); l != nil {
		return l.invisible.Load() + l.ready.Load()
	}
	return 0
}

// Drop forgets what is in flight at the places that match.
func (m *Manager) Drop(tx *store.Tx, match func(groups.Place) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for place, l := range m.lanes {
		if match(place) {
			m.clear(tx, l)
			delete(m.lanes, place)
		}
	}
}

func (m *Manager) clear(tx *store.Tx, l *lane) {
	for _, f := range m.flights(tx, l) {
		m.remove(tx, l, f)
	}
}
