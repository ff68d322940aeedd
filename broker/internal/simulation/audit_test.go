package simulation

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/store"
)

// audit compares the whole broker with the model. Everything must be committed.
func (w *world) audit() {
	w.auditQueues()
	w.auditOffsetIDs()
	w.auditDeadlines()
	w.auditTables()
}

func (w *world) noteOffsetID(position int64, body string) {
	if earlier, known := w.offsetIDs[position]; known && earlier != body {
		w.require(false, "the offset id %x named %s, and now names %s", position, earlier, body)
	}
	w.offsetIDs[position] = body
}

func (w *world) read(from queue, offset int64) *store.Message {
	s, m := w.core.Store, new(store.Message)
	position, err := s.Queue(from.topic, from.id).Position(offset)
	w.noError(err)
	w.noError(m.Load(s, position))
	if got := (content{string(m.Body), m.ReconsumeTimes}); got != w.model.queues[from][offset].content || m.QueueOffset != offset {
		w.require(false, "%v has %v at offset %d, and the model %v", from, got, offset, w.model.queues[from][offset].content)
	}
	if position >= s.Committed() {
		w.require(false, "%s can be read before it is committed", m.Body)
	}
	w.noteOffsetID(position, string(m.Body))
	return m
}

func (w *world) auditQueues() {
	for _, q := range w.core.Store.AllQueues() {
		if name := q.Topic(); name != topics.Timer && name != topics.Schedule && w.model.queues[queue{name, q.ID()}] == nil {
			w.same(fmt.Sprint("the length of ", name), q.Max(), int64(0))
		}
	}
	for q, want := range w.model.queues {
		low, high := w.bounds(q)
		w.same(fmt.Sprint("the length of ", q), high, int64(len(want)))
		for _, gone := range want[:low] {
			if gone.logEnd >= w.core.Store.Start() || w.settings.MaxStoreBytes == 0 && !gone.time.Before(w.latestCutoff) {
				w.require(false, "%s has left %v before its time", gone.body, q)
			}
		}
		for offset := low; offset < high; offset++ {
			w.read(q, offset)
		}
	}
	for _, q := range userQueues {
		if low, high := w.bounds(q); low < high {
			body, found := w.model.queues[q][high-1].body, false
			query := store.KeyQuery{Topic: q.topic, Kind: store.ByUniqueKey, Value: body, To: math.MaxInt64}
			w.noError(w.core.Store.LookupQueued(query, func(*store.Message) bool { found = true; return false }))
			w.require(found, "%s is not found by its key", body)
		}
	}
}

func (w *world) auditOffsetIDs() {
	var m store.Message
	for position, body := range w.offsetIDs {
		if err := w.core.Store.Find(&m, position); !errors.Is(err, store.ErrNoRecord) {
			if w.noError(err); string(m.Body) != body {
				w.noteOffsetID(position, string(m.Body))
			}
		}
	}
}

func (w *world) auditDeadlines() {
	var got, want []int64
	add := func(d deadline, kind schedule.Kind) {
		if d.due != 0 {
			want = append(want, d.due*10+int64(kind))
		}
	}
	for _, d := range w.model.timers {
		add(d.deadline, schedule.Delivery)
	}
	for _, t := range w.model.transactions {
		add(t.deadline, schedule.Transaction)
	}
	for _, f := range w.model.flights {
		add(f.deadline, schedule.Invisibility)
	}
	w.noError(w.core.Scheduler.Scan(math.MinInt64, 0, func(d schedule.Deadline) bool {
		if got = append(got, d.Due*10+int64(d.Kind)); d.Kind != schedule.Invisibility {
			w.noError(new(store.Message).Load(w.core.Store, d.Payload))
		}
		if d.Kind == schedule.Delivery && d.Payload != d.ID {
			w.seen["carried timer"]++
		}
		return true
	}))
	slices.Sort(got)
	slices.Sort(want)
	w.same("the deadlines", got, want)
}

func (w *world) countKeys() map[tables.Table]int {
	keys := map[tables.Table]int{}
	w.noError(w.core.Store.Scan(nil, []byte{0xFF}, func(key, _ []byte) bool { keys[tables.Table(key[0])]++; return true }))
	return keys
}

func (w *world) auditTables() {
	m, c := w.model, w.core
	want := map[tables.Table]int{tables.Topics: len(m.topics), tables.Offsets: len(m.offsets), tables.Flights: len(m.flights)}
	states := map[txn.State]int{}
	w.move(func(tx *store.Tx) {
		for _, t := range m.transactions {
			got, found := c.Transactions.Get(tx, t.id)
			if found || !t.state.Settled() || t.id >= c.Store.Start() {
				w.require(got.State == t.state && (t.state.Settled() || got.Checks == t.checks && got.Due == t.due), "the broker has %+v, the model %+v", got, t)
			}
			if states[t.state]++; t.state == txn.Open && t.due == 0 {
				want[tables.UnaskedTransactions]++
			}
			if t.state == txn.Open && !t.resumed {
				want[tables.TransactionsByContent]++
			}
		}
	})
	for state, table := range map[txn.State]tables.Table{txn.Open: tables.OpenTransactions, txn.Parked: tables.ParkedTransactions, txn.Doubted: tables.DoubtedTransactions} {
		want[table] = states[state]
		w.same("a count of transactions", c.Transactions.Count(state), int64(states[state]))
	}
	w.same("the count of timers", c.Timers.Pending(), int64(len(m.timers)))
	inFlight := map[queue]int64{}
	for _, f := range m.flights {
		if inFlight[f.from]++; f.due == 0 {
			want[tables.ReadyFlights]++
		}
	}
	for _, q := range userQueues {
		w.same("the count in flight", c.Pops.InFlight(groups.Place{Group: popGroup, Topic: q.topic, Queue: q.id}), inFlight[q])
	}
	for place, offset := range m.offsets {
		w.same("an offset", c.Offsets.Get(place).Committed(), offset)
	}
	for name := range m.topics {
		w.require(c.Topics.Get(name) != nil, "the topic %s is lost", name)
	}
	if group := c.Groups.Get(popGroup); group != nil || m.popRetries != groups.Default("").RetryMaxTimes {
		w.require(group != nil && group.RetryMaxTimes == m.popRetries, "the group is %+v, and should allow %d retries", group, m.popRetries)
	}
	got := w.countKeys()
	for _, table := range []tables.Table{tables.Topics, tables.Offsets, tables.Flights, tables.ReadyFlights, tables.OpenTransactions,
		tables.ParkedTransactions, tables.DoubtedTransactions, tables.UnaskedTransactions, tables.TransactionsByContent} {
		w.require(got[table] == want[table], "the table %c has %d keys, and the model %d", table, got[table], want[table])
	}
}

func (w *world) auditDrained() {
	for table, count := range w.countKeys() {
		lasting := table == tables.Topics || table == tables.Groups || table == tables.Counters
		w.require(lasting, "%d keys have leaked in the table %c", count, table)
	}
}
