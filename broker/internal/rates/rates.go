// Package rates turns the counters that sends and pulls keep anyway into rates, by sampling them now and then.
package rates

import (
	"slices"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/store"
)

// Interval is how often Sample is to be called.
const Interval = 10 * time.Second

// Key names a counter of messages: those sent to a topic or, with a group, those that the group got from it.
type Key struct{ Topic, Group string }

// The totals, whose names no topic can have. Sent leaves out what the broker writes to its own topics.
var (
	Sent      = Key{Topic: "*"}
	Delivered = Key{Topic: "*", Group: "*"}
)

// Window is how much a counter grew over about the time asked for, or since the start if that is shorter.
type Window struct {
	Sum       int64
	PerSecond float64
}

// Days is a total as it stood at the last two local midnights, and now.
type Days struct{ Yesterday, Today, Now int64 }

type sample struct{ time, value int64 }

// series keeps a counter's past, thinned with age.
type series struct {
	samples []sample
	raw     int64 // the counter's own value, which restarts with a topic that is made again
	days    Days
}

// Meter is safe for concurrent use.
type Meter struct {
	store   *store.Store
	topics  *topics.Table
	offsets *groups.Offsets
	now     func() time.Time
	// Started is when the counters were zero.
	Started time.Time
	held    map[string]int64

	mu      sync.Mutex
	series  map[Key]*series
	sampled time.Time
}

// New returns a meter that counts from now.
func New(s *store.Store, table *topics.Table, offsets *groups.Offsets, now func() time.Time) *Meter {
	m := &Meter{store: s, topics: table, offsets: offsets, now: now, Started: now(), sampled: now(), series: map[Key]*series{}, held: map[string]int64{}}
	for _, name := range []string{topics.Half, topics.Schedule, topics.Timer} {
		m.held[name] = m.appended(name)
	}
	return m
}

func (m *Meter) appended(topic string) (count int64) {
	for _, q := range m.store.Queues(topic) {
		count += q.Max()
	}
	return count
}

func (m *Meter) read(key Key) (count int64) {
	if before, isHeld := m.held[key.Topic]; isHeld && key.Group == "" {
		return m.appended(key.Topic) - before
	}
	if topic := m.topics.Get(key.Topic); topic != nil && key.Group == "" {
		return topic.Traffic.Messages.Load()
	}
	for _, p := range m.offsets.OfGroup(key.Group) {
		if p.Topic == key.Topic {
			count += p.Delivered.Load()
		}
	}
	return count
}

func (m *Meter) of(key Key) *series {
	if m.series[key] == nil {
		m.series[key] = &series{samples: []sample{{time: m.Started.UnixMilli()}, {time: m.sampled.UnixMilli()}}}
	}
	return m.series[key]
}

// note brings a series, and its total, up to date.
func (m *Meter) note(key Key, raw int64) {
	if raw == 0 && m.series[key] == nil {
		return
	}
	s := m.of(key)
	grown := raw - s.raw
	if s.raw = raw; grown < 0 {
		grown = raw
	}
	s.days.Now += grown
	if _, isHeld := m.held[key.Topic]; key.Group != "" {
		m.of(Delivered).days.Now += grown
	} else if !isHeld {
		m.of(Sent).days.Now += grown
	}
}

func (m *Meter) noteAll() {
	counts := map[Key]int64{Sent: 0, Delivered: 0}
	for _, topic := range m.topics.All() {
		counts[Key{Topic: topic.Name}] = m.read(Key{Topic: topic.Name})
	}
	for _, p := range m.offsets.Matching(func(groups.Place) bool { return true }) {
		counts[Key{p.Topic, p.Group}] += p.Delivered.Load()
	}
	for key := range m.series {
		if _, exists := counts[key]; !exists {
			delete(m.series, key)
		}
	}
	for key, count := range counts {
		if key != Sent && key != Delivered {
			m.note(key, count)
		}
	}
}

// Sample records every counter that has moved since the start.
func (m *Meter) Sample() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteAll()
	now := m.now()
	for _, s := range m.series {
		if now.YearDay() != m.sampled.YearDay() {
			s.days.Yesterday, s.days.Today = s.days.Today, s.days.Now
		}
		s.samples = thin(append(s.samples, sample{now.UnixMilli(), s.days.Now}), now.UnixMilli())
	}
	m.sampled = now
}

// thin keeps the first sample of each step. Steps grow with age, so a day takes about 70 samples.
func thin(samples []sample, now int64) []sample {
	previous := sample{time: -1}
	return slices.DeleteFunc(samples, func(s sample) bool {
		age, step := time.Duration(now-s.time)*time.Millisecond, time.Millisecond
		switch {
		case age > 26*time.Hour:
			return true
		case age > 70*time.Minute:
			step = time.Hour
		case age > 12*time.Minute:
			step = 4 * time.Minute
		case age > 80*time.Second:
			step = time.Minute
		}
		if previous.time >= 0 && s.time/step.Milliseconds() == previous.time/step.Milliseconds() {
			return true
		}
		previous = s
		return false
	})
}

// Over returns a counter's growth in each of these spans, up to now, and its value by day.
func (m *Meter) Over(key Key, spans ...time.Duration) ([]Window, Days) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if key == Sent || key == Delivered {
		m.noteAll()
	} else {
		m.note(key, m.read(key))
	}
	windows, s, now := make([]Window, len(spans)), m.series[key], m.now().UnixMilli()
	if s == nil {
		return windows, Days{}
	}
	for i, span := range spans {
		from := s.samples[0]
		for _, candidate := range s.samples {
			if candidate.time <= now-span.Milliseconds() {
				from = candidate
			}
		}
		sum := s.days.Now - from.value
		windows[i] = Window{sum, float64(sum) * 1000 / float64(max(now-from.time, 1))}
	}
	return windows, s.days
}

// PerSecond returns a counter's rate over the last minute.
func (m *Meter) PerSecond(key Key) float64 {
	windows, _ := m.Over(key, time.Minute)
	return windows[0].PerSecond
}
