package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
)

// The model knows nothing of logs, checkpoints or segments.
type model struct {
	now     time.Time
	logEnd  int64 // before the operation that is being applied
	arrival int

	topics       map[string]bool
	queues       map[queue][]published
	offsets      map[groups.Place]int64
	timers       []*delayed
	recalled     map[string]bool
	transactions []*transaction
	flights      []*flight
	popRetries   int32
}

type queue struct {
	topic string
	id    int32
}

type content struct {
	body       string
	reconsumes int32
}

type published struct {
	content
	time   time.Time
	logEnd int64
}

// deadline is unset while due is 0.
type deadline struct {
	due     int64
	arrival int
}

type delayed struct {
	deadline
	content
	to      queue
	retryOf string // the topic that a retry was first sent to
}

type transaction struct {
	deadline
	id, halfOffset int64
	body           string
	to             queue
	delay          time.Duration
	state          txn.State
	checks         int64
	resumed        bool
}

type flight struct {
	deadline
	from       queue
	offset     int64
	deliveries int32
	popTime    int64
}

func newModel() *model {
	return &model{topics: map[string]bool{}, queues: map[queue][]published{}, offsets: map[groups.Place]int64{},
		recalled: map[string]bool{}, popRetries: groups.Default("").RetryMaxTimes}
}

// after rounds up, since nothing may be early.
func (m *model) after(delay time.Duration) int64 {
	return (m.now.Add(delay).UnixNano() + 999_999) / 1_000_000
}

func (m *model) newDeadline(delay time.Duration) deadline {
	m.arrival++
	return deadline{m.after(delay), m.arrival}
}

func (m *model) publish(to queue, c content, delay time.Duration) {
	if delay > 0 {
		m.timers = append(m.timers, &delayed{m.newDeadline(delay), c, to, ""})
		return
	}
	m.queues[to] = append(m.queues[to], published{c, m.now, m.logEnd})
}

func (m *model) publishToOwnTopic(topic string, c content, delay time.Duration) {
	m.topics[topic] = true
	m.publish(queue{topic, 0}, c, delay)
}

func (m *model) deleteTopic(name string) {
	delete(m.topics, name)
	maps.DeleteFunc(m.queues, func(q queue, _ []published) bool { return q.topic == name })
	maps.DeleteFunc(m.offsets, func(p groups.Place, _ int64) bool { return p.Topic == name })
	m.flights = slices.DeleteFunc(m.flights, func(f *flight) bool { return f.from.topic == name })
}

// recall reports whether the message will never be delivered.
func (m *model) recall(body string) bool {
	if i := slices.IndexFunc(m.timers, func(d *delayed) bool { return d.body == body && d.reconsumes == 0 }); i >= 0 {
		m.timers, m.recalled[body] = slices.Delete(m.timers, i, i+1), true
	}
	return m.recalled[body]
}

// prepare returns the id of the transaction that the half belongs to.
func (m *model) prepare(id int64, h half) int64 {
	m.topics[h.to.topic] = true
	for _, t := range m.transactions {
		if t.body == h.body && t.state == txn.Open && !t.resumed {
			return t.id
		}
	}
	halves := queue{topics.Half, 0}
	m.transactions = append(m.transactions, &transaction{deadline: m.newDeadline(firstCheck), id: id,
		halfOffset: int64(len(m.queues[halves])), body: h.body, to: h.to, delay: h.delay, state: txn.Open})
	m.publish(halves, content{body: h.body}, 0)
	return id
}

func (m *model) transaction(id int64) *transaction {
	if i := slices.IndexFunc(m.transactions, func(t *transaction) bool { return t.id == id }); i >= 0 {
		return m.transactions[i]
	}
	return nil
}

// end returns the state that the verdict leaves, or 0 if there is no such transaction.
func (m *model) end(id int64, verdict txn.Verdict, source txn.Source) txn.State {
	t := m.transaction(id)
	if t == nil {
		return 0
	}
	if t.state.Settled() || verdict == txn.Unknown {
		return t.state
	}
	if t.state != txn.Doubted {
		m.publish(queue{topics.Op, 0}, content{body: fmt.Sprint(t.halfOffset, ",")}, 0)
	}
	switch {
	case verdict == txn.Commit:
		if t.state, t.due = txn.Committed, 0; m.topics[t.to.topic] {
			m.publish(t.to, content{body: t.body}, t.delay)
		}
	case source == txn.CheckBack:
		t.state, t.due = txn.Doubted, m.after(reserved)
	default:
		t.state, t.due = txn.RolledBack, 0
	}
	return t.state
}

func (m *model) resume(id int64) bool {
	t := m.transaction(id)
	if t == nil || t.state != txn.Parked {
		return false
	}
	t.state, t.checks, t.resumed, t.due = txn.Open, 0, true, m.now.UnixMilli()
	return true
}

func (m *model) check(t *transaction) int64 {
	t.checks++
	t.due = m.after(checkInterval)
	return t.id
}

func (m *model) askWaiting() (asked []int64) {
	for _, t := range m.transactions {
		if t.state == txn.Open && t.due == 0 {
			asked = append(asked, m.check(t))
		}
	}
	return asked
}

func (m *model) fastForward(by time.Duration, topic string) {
	move := func(d *deadline, of queue) {
		if d.due != 0 && of.topic == topic {
			d.due -= by.Milliseconds()
		}
	}
	for _, d := range m.timers {
		move(&d.deadline, d.to)
		move(&d.deadline, queue{topic: d.retryOf})
	}
	for _, t := range m.transactions {
		move(&t.deadline, t.to)
	}
	for _, f := range m.flights {
		move(&f.deadline, f.from)
	}
}

// fire does all that is due, by due time and then by arrival. first is where each queue starts now.
func (m *model) fire(connected bool, first map[queue]int64) (asked []int64) {
	type firing struct {
		deadline
		do func()
	}
	var due []firing
	add := func(d deadline, do func()) {
		if d.due != 0 && d.due <= m.now.UnixMilli() {
			due = append(due, firing{d, do})
		}
	}
	for _, d := range m.timers {
		add(d.deadline, func() {
			if m.timers = without(m.timers, d); m.topics[d.to.topic] {
				m.publish(d.to, d.content, 0)
			}
		})
	}
	for _, t := range m.transactions {
		add(t.deadline, func() {
			switch {
			case t.state != txn.Open:
				t.state, t.due = txn.RolledBack, 0
			case t.checks >= maxChecks:
				t.state, t.due = txn.Parked, m.after(reserved)
				m.publish(queue{topics.Parked, 0}, content{body: t.body}, 0)
			case connected:
				asked = append(asked, m.check(t))
			default:
				t.due = 0
			}
		})
	}
	for _, f := range m.flights {
		add(f.deadline, func() {
			if f.due = 0; f.deliveries <= m.popRetries {
				return
			}
			if m.flights = without(m.flights, f); f.offset >= first[f.from] {
				m.publishToOwnTopic(topics.DeadLetterPrefix+popGroup, content{m.queues[f.from][f.offset].body, f.deliveries}, 0)
			}
		})
	}
	slices.SortFunc(due, func(a, b firing) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.arrival, b.arrival)) })
	for _, f := range due {
		f.do()
	}
	return asked
}

// receive hands out what is visible again, and then what is new in [low, high).
func (m *model) receive(from queue, low, high int64, limit int, invisible time.Duration) (offsets []int64) {
	place := groups.Place{Group: popGroup, Topic: from.topic, Queue: from.id}
	if _, started := m.offsets[place]; !started {
		m.offsets[place] = low
	}
	handOut := func(f *flight) {
		f.deadline, f.popTime = m.newDeadline(invisible), m.now.UnixMilli()
		f.deliveries++
		offsets = append(offsets, f.offset)
	}
	ready := slices.DeleteFunc(slices.Clone(m.flights), func(f *flight) bool { return f.from != from || f.due != 0 })
	for _, f := range ready[:min(len(ready), limit)] {
		if f.offset < low {
			m.flights = without(m.flights, f)
		} else {
			handOut(f)
		}
	}
	if len(ready) > limit || len(offsets) == limit {
		return offsets
	}
	for m.offsets[place] = max(m.offsets[place], low); m.offsets[place] < high && len(offsets) < limit; m.offsets[place]++ {
		m.flights = append(m.flights, &flight{from: from, offset: m.offsets[place]})
		handOut(m.flights[len(m.flights)-1])
	}
	return offsets
}

func (m *model) ack(from queue, offset, popTime int64) bool {
	before := len(m.flights)
	m.flights = slices.DeleteFunc(m.flights, func(f *flight) bool { return f.from == from && f.offset == offset && f.popTime == popTime })
	return len(m.flights) < before
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
