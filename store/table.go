package store

import (
	"bytes"
	"unsafe"

	"github.com/tidwall/btree"
)

const tableDegree = 16

// change is a key's newest state in memory.
type change struct {
	value   string
	deleted bool
	fresh   bool // no older layer has the key
}

type changeSet = btree.Map[string, change]

// table is the keys and values: recent changes, over those being checkpointed,
// over the checkpoint. The sequencer guards it.
type table struct {
	recent *changeSet
	frozen *changeSet
	saved  *checkpointDB
}

func newTable(saved *checkpointDB) table {
	return table{recent: newChangeSet(), frozen: newChangeSet(), saved: saved}
}

func newChangeSet() *changeSet { return btree.NewMap[string, change](tableDegree) }

func (t *table) changes() int { return t.recent.Len() }

// set takes a key and its value as one string, to allocate once.
func (t *table) set(pair string, keySize int, absent bool) {
	key, next := pair[:keySize], change{value: pair[keySize:], fresh: absent}
	if previous, replaced := t.recent.Set(key, next); replaced && previous.fresh != absent {
		next.fresh = previous.fresh
		t.recent.Set(key, next)
	}
}

func (t *table) delete(key []byte) {
	if previous, replaced := t.recent.Set(string(key), change{deleted: true}); replaced && previous.fresh {
		t.recent.Delete(asString(key))
	}
}

func (t *table) get(key []byte) (value []byte, found bool, err error) {
	if value, found, known := t.getInMemory(key); known {
		return value, found, nil
	}
	return t.saved.get(tableKey(key))
}

func (t *table) getInMemory(key []byte) (value []byte, found, known bool) {
	c, known := t.recent.Get(asString(key))
	if !known {
		c, known = t.frozen.Get(asString(key))
	}
	return asBytes(c.value), known && !c.deleted, known
}

// tableCursor merges the table's layers over a range.
type tableCursor struct {
	layers [2]changeCursor // newest first
	saved  *savedCursor
}

type changeCursor struct {
	btree.MapIter[string, change]
	valid bool
	to    string
}

func (c *changeCursor) settle(moved bool) { c.valid = moved && c.Key() < c.to }

// cursor opens [from, to). A detached one may outlive the sequencer lock.
func (t *table) cursor(from, to []byte, detached bool) (*tableCursor, error) {
	c := new(tableCursor)
	recent := t.recent
	if detached {
		recent = recent.Copy()
	}
	for i, changes := range [...]*changeSet{recent, t.frozen} {
		layer := &c.layers[i]
		layer.MapIter, layer.to = changes.Iter(), string(to)
		layer.settle(layer.Seek(asString(from)))
	}
	var err error
	c.saved, err = t.saved.cursor(tableKey(from), tableKey(to))
	return c, err
}

func (c *tableCursor) run(visit func(key, value []byte) bool) (err error) {
	defer func() { err = c.saved.close() }()
	for savedValid := c.saved.first(); ; {
		var newest *changeCursor
		for i := range c.layers {
			if layer := &c.layers[i]; layer.valid && (newest == nil || layer.Key() < newest.Key()) {
				newest = layer
			}
		}
		if savedValid && (newest == nil || string(c.saved.key()[1:]) < newest.Key()) {
			if !visit(c.saved.key()[1:], c.saved.value()) {
				return
			}
			savedValid = c.saved.next()
			continue
		}
		if newest == nil {
			return
		}
		key, change := newest.Key(), newest.Value()
		if !change.deleted && !visit(asBytes(key), asBytes(change.value)) {
			return
		}
		for i := range c.layers {
			if layer := &c.layers[i]; layer.valid && layer.Key() == key {
				layer.settle(layer.Next())
			}
		}
		if savedValid && string(c.saved.key()[1:]) == key {
			savedValid = c.saved.next()
		}
	}
}

// Get reads a value outside any move. It may see a move that is not committed yet.
func (s *Store) Get(key []byte) (value []byte, found bool, err error) {
	s.sequencer.Lock()
	value, found, known := s.table.getInMemory(key)
	s.sequencer.Unlock()
	if known {
		return bytes.Clone(value), found, nil
	}
	return s.saved.get(tableKey(key))
}

// Scan is Tx.Scan over a snapshot, and holds up no move however long it takes.
func (s *Store) Scan(from, to []byte, visit func(key, value []byte) bool) error {
	s.sequencer.Lock()
	cursor, err := s.table.cursor(from, to, true)
	s.sequencer.Unlock()
	if err != nil {
		return err
	}
	return cursor.run(visit)
}

// asString and asBytes share memory, for arguments that are neither kept nor changed.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
func asBytes(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
