package store

import (
	"bytes"
	"math"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// A queue's index has a slot per message: position 8 | tag hash 4.
const (
	slotSize      = 12
	slotsPerBlock = 256
)

type slot struct {
	position int64
	tag      uint32
}

func decodeSlot(data []byte) slot {
	return slot{position: int64(be.Uint64(data)), tag: be.Uint32(data[8:])}
}

// TagHash is what Queue.Scan reports for a message with this tag.
func TagHash(tag []byte) uint32 { return uint32(xxhash.Sum64(tag)) }

// Queue is the index of one topic's queue. The reading methods accept a nil queue.
type Queue struct {
	store *Store
	topic string
	id    int32

	shown   atomic.Int64 // the offset after the last committed message
	dropped atomic.Bool

	mu       sync.Mutex
	min      int64
	minStart int64 // the log's start when min was last checked against it
	watchers watchSet
	// The slots since the last checkpoint. Changing them needs the sequencer too.
	first int64
	slots []byte

	// Guarded by the sequencer.
	changed      bool
	arrivalBatch uint64
	arrivalSlot  int
}

type queueSnapshot struct {
	queue *Queue
	min   int64
	first int64
	slots []byte
}

func (s queueSnapshot) next() int64 { return s.first + int64(len(s.slots)/slotSize) }

// ID returns the queue's number within its topic.
func (q *Queue) ID() int32 { return q.id }

// Topic returns the name of the queue's topic.
func (q *Queue) Topic() string { return q.topic }

// Max returns the offset after the last committed message.
func (q *Queue) Max() int64 {
	if q == nil || q.dropped.Load() {
		return 0
	}
	return q.shown.Load()
}

// Bounds returns the readable offsets, [low, high).
func (q *Queue) Bounds() (low, high int64, err error) {
	if high = q.Max(); high == 0 {
		return 0, 0, nil
	}
	q.mu.Lock()
	low, checked := q.min, q.minStart
	q.mu.Unlock()
	if start := q.store.Start(); start != checked {
		retained := high
		err = q.Scan(low, high, func(offset, position int64, _ uint32) bool {
			if position >= start {
				retained = offset
			}
			return position < start
		})
		if err != nil {
			return 0, 0, err
		}
		q.mu.Lock()
		q.min, q.minStart = max(q.min, retained), start
		low = q.min
		q.mu.Unlock()
	}
	return min(low, high), high, nil
}

// Scan visits the committed messages in [from, to) that still have a slot, until visit returns false.
func (q *Queue) Scan(from, to int64, visit func(offset, position int64, tag uint32) bool) error {
	if from, to = max(from, 0), min(to, q.Max()); from >= to {
		return nil
	}
	// Slots are only ever appended or replaced whole, so the snapshot needs no lock.
	recent := q.snapshot()
	visitBlock := func(first int64, block []byte) bool {
		from = max(from, first)
		for end := min(to, first+int64(len(block)/slotSize)); from < end; from++ {
			if s := decodeSlot(block[(from-first)*slotSize:]); !visit(from, s.position, s.tag) {
				to = from
				break
			}
		}
		return from < to
	}
	for from < min(to, recent.first) {
		cached := q.store.slots.get(q, from)
		if cached == nil {
			break
		}
		visitBlock(cached.first, cached.slots)
	}
	if from < min(to, recent.first) {
		err := q.store.saved.scan(q.slotsKey(from+1), q.slotsKey(recent.first+1), func(key, block []byte) bool {
			first := int64(be.Uint64(key[len(key)-8:])) - int64(len(block)/slotSize)
			more := visitBlock(first, block)
			if !more {
				q.store.slots.put(q, first, block)
			}
			return more
		})
		if err != nil {
			return err
		}
	}
	visitBlock(recent.first, recent.slots)
	return nil
}

// Position returns where the message at offset lies, or ErrNoRecord.
func (q *Queue) Position(offset int64) (int64, error) {
	low, high, err := q.Bounds()
	if err != nil {
		return 0, err
	}
	found := int64(-1)
	if low <= offset && offset < high {
		err = q.Scan(offset, offset+1, func(_, position int64, _ uint32) bool { found = position; return false })
	}
	if err == nil && found < 0 {
		err = ErrNoRecord
	}
	return found, err
}

// Watch wakes waker, which must be comparable, once: when the message at offset is committed or the topic is dropped.
func (q *Queue) Watch(offset int64, waker Waker) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if offset < q.shown.Load() || q.dropped.Load() {
		waker.Wake()
		return
	}
	q.watchers.add(waker, offset+1)
}

// Unwatch forgets waker.
func (q *Queue) Unwatch(waker Waker) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.watchers.remove(waker)
}

// WakeAll wakes the watchers early, so that they look again.
func (q *Queue) WakeAll() {
	if q != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.watchers.release(math.MaxInt64)
	}
}

// next needs the sequencer.
func (q *Queue) next() int64 { return q.first + int64(len(q.slots)/slotSize) }

func (q *Queue) add(s slot) {
	q.mu.Lock()
	q.slots = be.AppendUint32(be.AppendUint64(q.slots, uint64(s.position)), s.tag)
	q.mu.Unlock()
}

func (q *Queue) show(end int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.shown.Store(end)
	q.watchers.release(end)
}

func (q *Queue) raiseMin(offset int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.min = max(q.min, offset)
}

func (q *Queue) drop() {
	q.dropped.Store(true)
	q.WakeAll()
}

func (q *Queue) snapshot() queueSnapshot {
	q.mu.Lock()
	defer q.mu.Unlock()
	return queueSnapshot{queue: q, min: q.min, first: q.first, slots: q.slots}
}

// forgetBefore frees the slots that the checkpoint now has.
func (q *Queue) forgetBefore(offset int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.slots, q.first = bytes.Clone(q.slots[(offset-q.first)*slotSize:]), offset
	if len(q.slots) == 0 {
		q.slots = nil
	}
}
