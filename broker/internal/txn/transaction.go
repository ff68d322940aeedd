package txn

import (
	"encoding/binary"

	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// State is where a transaction stands. The values are part of the store format, as are those of EventKind.
type State byte

// The states. In the first three a commit still publishes.
const (
	Open       State = 1
	Parked     State = 2 // its checks ran out
	Doubted    State = 3 // a check answered rollback, perhaps before the local transaction had ended
	Committed  State = 4
	RolledBack State = 5
)

// Settled reports whether nothing can change the outcome.
func (s State) Settled() bool { return s >= Committed }

func (s State) table() tables.Table {
	switch s {
	case Open:
		return tables.OpenTransactions
	case Parked:
		return tables.ParkedTransactions
	case Doubted:
		return tables.DoubtedTransactions
	default:
		return tables.SettledTransactions
	}
}

// Verdict is an outcome that somebody reports.
type Verdict byte

// The verdicts.
const (
	Unknown Verdict = iota
	Commit
	Rollback
)

// Source is who gave a verdict.
type Source byte

// The sources. Only a check's rollback can be overruled.
const (
	Producer Source = iota
	CheckBack
	Operator
)

// EventKind is a step in a transaction's life.
type EventKind byte

// The steps.
const (
	Checked   EventKind = 1
	Answered  EventKind = 2 // a verdict was given, whether or not it stood
	WasParked EventKind = 3
	Resumed   EventKind = 4
	Lapsed    EventKind = 5 // no commit came within fileReservedTime
)

// Event is one step. Verdict and Source belong to Answered.
type Event struct {
	Kind    EventKind
	Verdict Verdict
	Source  Source
	Time    int64
}

// maxEvents bounds a history. Past it, the newest event replaces the one before.
const maxEvents = 64

// Transaction is what is stored about a half message. A settled one keeps only State and Events.
type Transaction struct {
	ID     int64 // the position at which the half was first stored
	State  State
	Events []Event

	Checks  int64
	Due     int64 // 0 while it is due and waits for a producer
	Payload int64 // where the half is now
	Group   string

	queueOffset int64
	sender      int64
	contentHash int64
}

func (t *Transaction) record(tx *store.Tx, event Event) {
	event.Time = tx.Now()
	t.Events = append(t.Events[:min(len(t.Events), maxEvents-1)], event)
}

// The value: state 1 | event count 1 | events, each kind 1 | verdict 1 | source 1 | time 8
// then, until it is settled, varints checks | due | payload | queue offset | sender | content hash, and the group.
func (t *Transaction) appendValue(dst tables.Key) tables.Key {
	dst = append(dst, byte(t.State), byte(len(t.Events)))
	for _, e := range t.Events {
		dst = append(dst, byte(e.Kind), byte(e.Verdict), byte(e.Source)).Int(e.Time)
	}
	if t.State.Settled() {
		return dst
	}
	for _, n := range [...]int64{t.Checks, t.Due, t.Payload, t.queueOffset, t.sender, t.contentHash} {
		dst = binary.AppendVarint(dst, n)
	}
	return append(dst, t.Group...)
}

func decode(id int64, value tables.Reader) Transaction {
	t := Transaction{ID: id, State: State(value[0])}
	count := int(value[1])
	value = value[2:]
	for range count {
		e := Event{Kind: EventKind(value[0]), Verdict: Verdict(value[1]), Source: Source(value[2])}
		value = value[3:]
		e.Time = value.Int()
		t.Events = append(t.Events, e)
	}
	if t.State.Settled() {
		return t
	}
	for _, field := range [...]*int64{&t.Checks, &t.Due, &t.Payload, &t.queueOffset, &t.sender, &t.contentHash} {
		n, size := binary.Varint(value)
		*field, value = n, value[size:]
	}
	t.Group = string(value)
	return t
}
