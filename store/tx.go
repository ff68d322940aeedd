package store

import (
	"errors"
	"time"

	"github.com/rocketlet/rocketlet/remoting/message"
)

var errAbandonedMove = errors.New("a move was abandoned half done")

// Tx is one move, valid inside Update. It has no rollback: decide first, then change.
type Tx struct {
	store *Store
	time  time.Time
}

// Update runs move alone, and returns the position to wait for before acknowledging
// it. Changes made before move returns an error stand. If it panics after a change,
// the store fails rather than commit half a move.
func (s *Store) Update(move func(*Tx) error) (int64, error) {
	s.sequencer.Lock()
	start, finished := s.log.end, false
	defer func() {
		if !finished && s.log.end != start {
			s.fail(errAbandonedMove)
		}
		s.sequencer.Unlock()
	}()
	if err := s.Err(); err != nil {
		return 0, err
	}
	if s.log.following {
		return 0, ErrNotLeader
	}
	s.tx.time = time.Time{}
	err := move(&s.tx)
	finished = true
	s.afterMove()
	if failure := s.Err(); failure != nil {
		return 0, failure
	}
	return s.log.end, err
}

func (s *Store) afterMove() {
	if s.log.open != nil && len(s.log.open.data) >= fullBatchSize {
		s.log.seal()
	}
	if active := s.log.segment; active != nil && (active.size >= s.options.SegmentSize || active.keys.held.Load() >= maxKeyRuns) {
		s.tx.Roll()
	}
	s.countChanges()
}

func (s *Store) countChanges() {
	changes := s.table.changes()
	if int64(changes) != s.checkpointer.tableChanges.Load() {
		s.checkpointer.tableChanges.Store(int64(changes))
	}
	if changes >= checkpointChanges {
		signal(s.checkpointer.wanted)
	}
}

// Time is the time of this move.
func (tx *Tx) Time() time.Time {
	if tx.time.IsZero() {
		tx.time = tx.store.options.Now()
	}
	return tx.time
}

// Now is Time in epoch milliseconds.
func (tx *Tx) Now() int64 { return tx.Time().UnixMilli() }

// Position is the end of the log so far. It grows with every change, so it can serve as an id.
func (tx *Tx) Position() int64 { return tx.store.log.end }

// Queue is Store.Queue.
func (tx *Tx) Queue(topic string, id int32) *Queue { return tx.store.queues.topics[topic][id] }

// Append adds r to the queue that it names, and fills in its QueueOffset, Position and StoreTime.
func (tx *Tx) Append(r *message.Record) {
	b, start := tx.beginEntry()
	q := tx.store.queues.ensure(r.Topic, r.QueueID)
	r.QueueOffset = q.next()
	r.Position = b.header.position + int64(len(b.data))
	r.StoreTime = tx.Now()
	b.data = r.Append(b.data)
	tx.logEntry(entryMessage, start)
	tx.store.enqueue(b, q, r, r.Position)
}

// Keep appends an encoded record again, unchanged and in no queue, so that it
// outlives its segment. It returns the position of the copy.
func (tx *Tx) Keep(record []byte) int64 {
	b, start := tx.beginEntry()
	position := b.header.position + int64(len(b.data))
	b.data = append(b.data, record...)
	tx.endEntry(entryKept, start)
	return position
}

// Set stores a value.
func (tx *Tx) Set(key, value []byte) { tx.put(entrySet, key, value) }

// Insert is Set for a key that the caller knows to be absent. Deleted soon
// enough, such a key never reaches the checkpoint.
func (tx *Tx) Insert(key, value []byte) { tx.put(entryInsert, key, value) }

func (tx *Tx) put(kind entryKind, key, value []byte) {
	b, start := tx.beginEntry()
	b.data = append(append(be.AppendUint16(b.data, uint16(len(key))), key...), value...)
	tx.endEntry(kind, start)
}

// Delete removes a key.
func (tx *Tx) Delete(key []byte) {
	b, start := tx.beginEntry()
	b.data = append(b.data, key...)
	tx.endEntry(entryDelete, start)
}

// Get returns a value, which the caller must not change. A read error fails the store.
func (tx *Tx) Get(key []byte) (value []byte, found bool) {
	value, found, err := tx.store.table.get(key)
	if err != nil {
		tx.store.fail(err)
	}
	return value, found
}

// Scan visits the keys in [from, to) in order until visit returns false. visit
// must neither keep its arguments nor change the store. A read error fails the store.
func (tx *Tx) Scan(from, to []byte, visit func(key, value []byte) bool) {
	cursor, err := tx.store.table.cursor(from, to, false)
	if err == nil {
		err = cursor.run(visit)
	}
	if err != nil {
		tx.store.fail(err)
	}
}

// Trim hides all that a queue holds so far. Offsets go on from where they were.
func (tx *Tx) Trim(q *Queue) {
	b, start := tx.beginEntry()
	b.data = append(be.AppendUint64(be.AppendUint32(b.data, uint32(q.id)), uint64(q.next())), q.topic...)
	tx.endEntry(entryTrim, start)
}

// DropTopic removes a topic's queues. If it comes back, its offsets start from 0.
func (tx *Tx) DropTopic(topic string) {
	b, start := tx.beginEntry()
	b.data = append(b.data, topic...)
	tx.endEntry(entryDropTopic, start)
}

// Expire gives up the log before position, which is the End of a sealed Segment.
// The next checkpoint deletes the files.
func (tx *Tx) Expire(position int64) {
	b, start := tx.beginEntry()
	b.data = be.AppendUint64(b.data, uint64(position))
	tx.endEntry(entryExpire, start)
}

// Roll seals the active segment. It must be the last change of its move.
func (tx *Tx) Roll() {
	s := tx.store
	if s.log.segment != nil {
		s.log.seal()
		s.log.segment = nil
		s.countUnsavedKeys()
		signal(s.checkpointer.wanted)
	}
}

func (tx *Tx) beginEntry() (b *batch, start int) {
	if tx.store.log.open == nil {
		tx.store.openBatch()
	}
	b = tx.store.log.open
	start = len(b.data)
	b.data = append(b.data, make([]byte, entryHeaderSize)...)
	return b, start
}

// endEntry completes the entry that begins at start, and applies it.
func (tx *Tx) endEntry(kind entryKind, start int) {
	s, b := tx.store, tx.store.log.open
	if err := s.apply(b, kind, tx.logEntry(kind, start), b.header.position+int64(start+entryHeaderSize)); err != nil {
		s.fail(err)
	}
}

func (tx *Tx) logEntry(kind entryKind, start int) (payload []byte) {
	b := tx.store.log.open
	payload = b.data[start+entryHeaderSize:]
	entryHeader{size: int64(len(payload)), sum: payloadSum(kind, payload), kind: kind}.encode(b.data[start:])
	b.header.entriesSum = foldEntrySum(b.header.entriesSum, b.data[start:])
	b.header.time = max(b.header.time, tx.Now())
	tx.store.log.grew()
	return payload
}
