// Package schedule keeps every deadline in one table, ordered by due time and
// then by arrival. Due times are absolute and stored, and nothing fires early.
package schedule

import (
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// Kind says who owns a deadline. The values are part of the store format.
type Kind byte

// The kinds.
const (
	Delivery     Kind = 1 // a delay level, a timer or a retry
	Transaction  Kind = 2 // the next check, or the end of the wait for a late commit
	Invisibility Kind = 3 // a popped message that has not been acknowledged
)

// Deadline is something to do at a time.
type Deadline struct {
	Due     int64 // epoch milliseconds
	ID      int64 // a log position, unique among deadlines
	Kind    Kind
	Payload int64  // the position of the record that firing reads
	Topic   []byte // for fast-forwarding one topic
	Data    []byte // the owner's
}

// Owner acts on the deadlines of one kind.
type Owner interface {
	// Fire is called, in the move that removes d, once it is due. After an error, which
	// must come before any change, the deadline is moved a little later.
	Fire(tx *store.Tx, d Deadline) error
	// Moving is called when d, with its new due time, is about to be stored again. It may change d.Data.
	Moving(tx *store.Tx, d *Deadline)
}

func deadlineKey(buffer []byte, due, id int64) tables.Key {
	return tables.Deadlines.In(buffer).Int(due).Int(id)
}

// The value: kind 1 | payload 8 | topic size 1 | topic | data
func (d *Deadline) appendValue(dst tables.Key) tables.Key {
	dst = append(append(dst, byte(d.Kind)).Int(d.Payload), byte(len(d.Topic)))
	return append(append(dst, d.Topic...), d.Data...)
}

// decodeDeadline aliases value.
func decodeDeadline(key, value []byte) Deadline {
	keyParts, rest := tables.ReadKey(key), tables.Reader(value[1:])
	d := Deadline{Due: keyParts.Int(), ID: keyParts.Int(), Kind: Kind(value[0]), Payload: rest.Int()}
	d.Topic, d.Data = rest[1:1+int(rest[0])], rest[1+int(rest[0]):]
	return d
}

// batch is deadlines copied out of a scan, into memory that is used again.
type batch struct {
	deadlines []Deadline
	values    []byte
	// The first deadline after these.
	nextDue, nextID int64
}

func (b *batch) reset() { b.deadlines, b.values = b.deadlines[:0], b.values[:0] }

func (b *batch) add(key, value []byte) {
	start := len(b.values)
	b.values = append(b.values, value...)
	b.deadlines = append(b.deadlines, decodeDeadline(key, b.values[start:len(b.values):len(b.values)]))
}
