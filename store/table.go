package store

import (
	"bytes"
	"maps"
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

// changeSet is one layer of the table.
type changeSet struct {
	*btree.Map[string, change]
	// floors hide the older layers' keys that sort before the floor with their first byte.
	floors map[byte]string
}

func (c *changeSet) hides(key string) bool {
	return len(c.floors) > 0 && key != "" && key < c.floors[key[0]]
}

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

func newChangeSet() *changeSet {
	return &changeSet{btree.NewMap[string, change](tableDegree), map[byte]string{}}
}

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
	if previous, found := t.recent.Delete(asString(key)); !found || !previous.fresh {
		t.recent.Set(string(key), change{deleted: true})
	}
}

func (t *table) deleteBefore(floor string) {
	t.recent.floors[floor[0]] = max(t.recent.floors[floor[0]], floor)
	var doomed []string
	t.recent.Ascend(floor[:1], func(key string, _ change) bool {
		if key < floor {
			doomed = append(doomed, key)
		}
		return key < floor
	})
	for _, key := range doomed {
		t.recent.Delete(key)
	}
}

// DeleteBefore removes the keys that start with the same byte as key, which is longer than that, and sort before it.
// However many they are, it costs the log and the checkpoint one entry.
func (tx *Tx) DeleteBefore(key []byte) {
	b, start := tx.beginEntry()
	b.data = append(b.data, key...)
	tx.endEntry(entryDeleteBefore, start)
}

func (t *table) get(key []byte) (value []byte, found bool, err error) {
	if value, found, known := t.getInMemory(key); known {
		return value, found, nil
	}
	return t.saved.get(tableKey(key))
}

func (t *table) getInMemory(key []byte) (value []byte, found, known bool) {
	for _, layer := range [...]*changeSet{t.recent, t.frozen} {
		if c, changed := layer.Get(asString(key)); changed || layer.hides(asString(key)) {
			return asBytes(c.value), changed && !c.deleted, true
		}
	}
	return nil, false, false
}

// tableCursor merges the table's layers over a range.
type tableCursor struct {
	layers [2]changeCursor // newest first
	saved  *savedCursor
}

type changeCursor struct {
	btree.MapIter[string, change]
	changes *changeSet
	valid   bool
	to      string
}

func (c *changeCursor) settle(moved bool) { c.valid = moved && c.Key() < c.to }

// cursor opens [from, to). A detached one may outlive the sequencer lock.
func (t *table) cursor(from, to []byte, detached bool) (*tableCursor, error) {
	c := new(tableCursor)
	recent := t.recent
	if detached {
		recent = &changeSet{recent.Copy(), maps.Clone(recent.floors)}
	}
	for i, changes := range [...]*changeSet{recent, t.frozen} {
		layer := &c.layers[i]
		layer.MapIter, layer.changes, layer.to = changes.Iter(), changes, string(to)
		layer.settle(layer.Seek(asString(from)))
		if changes.hides(asString(from)) { // the older layers need not step through it all
			from = asBytes(min(changes.floors[from[0]], layer.to))
		}
	}
	var err error
	c.saved, err = t.saved.cursor(tableKey(from), tableKey(to))
	return c, err
}

func (c *tableCursor) run(visit func(key, value []byte) bool) (err error) {
	defer func() { err = c.saved.close() }()
	recent, frozen := &c.layers[0], &c.layers[1]
	for savedValid := c.saved.first(); ; {
		var newest *changeCursor
		for i := range c.layers {
			if layer := &c.layers[i]; layer.valid && (newest == nil || layer.Key() < newest.Key()) {
				newest = layer
			}
		}
		if savedValid && (newest == nil || string(c.saved.key()[1:]) < newest.Key()) {
			key := c.saved.key()[1:]
			if !recent.changes.hides(asString(key)) && !frozen.changes.hides(asString(key)) && !visit(key, c.saved.value()) {
				return
			}
			savedValid = c.saved.next()
			continue
		}
		if newest == nil {
			return
		}
		key, change := newest.Key(), newest.Value()
		if !change.deleted && (newest == recent || !recent.changes.hides(key)) && !visit(asBytes(key), asBytes(change.value)) {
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
