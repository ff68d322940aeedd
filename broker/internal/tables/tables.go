// Package tables divides the store's key space among the parts of the core.
// The prefixes are part of the store format.
package tables

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/store"
)

// Table is the first byte of a key.
type Table byte

// The tables, with their keys. An id is the position at which a message was first stored.
const (
	Topics   Table = 'T' // topic
	Groups   Table = 'G' // group
	Offsets  Table = 'O' // group, topic, queue
	Locks    Table = 'L' // group, topic, queue
	Counters Table = 'N' // name
	Users    Table = 'U' // name

	Deadlines Table = 'd' // due time, id
	Carried   Table = 'c' // position of a copy that retention made

	MovedTimers    Table = 'm' // id
	RecalledTimers Table = 'r' // id

	OpenTransactions      Table = 'x' // id
	ParkedTransactions    Table = 'y' // id
	DoubtedTransactions   Table = 'z' // id
	SettledTransactions   Table = 'v' // id
	UnaskedTransactions   Table = 'w' // producer group, id
	TransactionsByContent Table = 'j' // hash

	RequestModes Table = 'M' // group, topic
	Flights      Table = 'f' // group, topic, queue, offset
	ReadyFlights Table = 'g' // group, topic, queue, offset
)

// Key is a key being built. Its parts sort as their values do.
type Key []byte

// Key starts a key in this table.
func (t Table) Key() Key { return append(make(Key, 0, 32), byte(t)) }

// In starts a key in buffer, for paths that must not allocate.
func (t Table) In(buffer []byte) Key { return append(buffer[:0], byte(t)) }

// Name appends a name, which holds no zero byte.
func (k Key) Name(name string) Key { return append(append(k, name...), 0) }

// Int appends a number.
func (k Key) Int(n int64) Key { return binary.BigEndian.AppendUint64(k, uint64(n)^1<<63) }

// End returns the first key after all that start with k, which ends with a table or a name.
func (k Key) End() Key {
	end := bytes.Clone(k)
	end[len(end)-1]++
	return end
}

// Reader takes a key or a value apart, in the order that Key built it.
type Reader []byte

// ReadKey skips the table.
func ReadKey(key []byte) Reader { return key[1:] }

// Name reads a name.
func (r *Reader) Name() string {
	name, rest, _ := bytes.Cut(*r, []byte{0})
	*r = rest
	return string(name)
}

// Int reads a number.
func (r *Reader) Int() int64 {
	n := int64(binary.BigEndian.Uint64(*r) ^ 1<<63)
	*r = (*r)[8:]
	return n
}

// Scan visits a whole table.
func (t Table) Scan(s *store.Store, visit func(key, value Reader) bool) error {
	return s.Scan(t.Key(), t.Key().End(), func(key, value []byte) bool { return visit(ReadKey(key), value) })
}

// SetJSON stores a value that rarely changes.
func SetJSON(tx *store.Tx, key Key, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		tx.Set(key, data)
	}
	return err
}

// LoadJSON reads a table that SetJSON wrote.
func LoadJSON[T any](s *store.Store, t Table, visit func(T)) (err error) {
	scanErr := t.Scan(s, func(_, data Reader) bool {
		var value T
		if err = json.Unmarshal(data, &value); err == nil {
			visit(value)
		}
		return err == nil
	})
	return errors.Join(scanErr, err)
}

// chunk bounds how long a walk over many keys holds up other moves.
const chunk = 512

// EachID calls change for the ids in [from, to) of a table keyed by one number, a few to a move.
func (t Table) EachID(s *store.Store, from, to int64, change func(tx *store.Tx, id int64) error) error {
	for {
		var ids []int64
		err := s.Scan(t.Key().Int(from), t.Key().Int(to), func(key, _ []byte) bool {
			reader := ReadKey(key)
			ids = append(ids, reader.Int())
			return len(ids) < chunk
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := ChangeEach(s, ids, change); err != nil {
			return err
		}
		from = ids[len(ids)-1] + 1
	}
}

// ChangeEach gives each item a move of its own, no faster than the disk takes them.
func ChangeEach[T any](s *store.Store, items []T, change func(tx *store.Tx, item T) error) error {
	defer s.Flush()
	for _, item := range items {
		if _, err := s.PacedUpdate(func(tx *store.Tx) error { return change(tx, item) }); err != nil {
			return err
		}
	}
	return nil
}

// DeleteIDsBefore empties a table keyed by one number up to end.
func (t Table) DeleteIDsBefore(s *store.Store, end int64) error {
	return t.EachID(s, math.MinInt64, end, func(tx *store.Tx, id int64) error {
		tx.Delete(t.Key().Int(id))
		return nil
	})
}

// Counter is a stored count, which spares a start the scan of a large table.
type Counter struct {
	key   Key
	value atomic.Int64
}

// LoadCounter reads a counter, which starts at 0.
func LoadCounter(s *store.Store, name string) (*Counter, error) {
	c := &Counter{key: Counters.Key().Name(name)}
	data, found, err := s.Get(c.key)
	if reader := Reader(data); found {
		c.value.Store(reader.Int())
	}
	return c, err
}

// Add changes the count as part of a move.
func (c *Counter) Add(tx *store.Tx, delta int64) {
	var buffer [8]byte
	tx.Set(c.key, Key(buffer[:0]).Int(c.value.Add(delta)))
}

// Value returns the count.
func (c *Counter) Value() int64 { return c.value.Load() }
