package inspect

import (
	"container/heap"
	"errors"
	"slices"
	"sort"

	"github.com/rocketlet/rocketlet/store"
)

// A reader's chunks start small, since a page may take one message from each of many queues.
const (
	firstChunk   = 8
	largestChunk = 2048
)

type slot struct {
	position int64
	tag      uint32
}

// queueReader reads the offsets [low, high) of a queue from one end.
type queueReader struct {
	queue     *store.Queue
	low, high int64
	chunk     int64
	slots     []slot
}

func (r *queueReader) fill(backward bool) error {
	r.chunk = min(max(2*r.chunk, firstChunk), largestChunk)
	from, to := r.low, min(r.low+r.chunk, r.high)
	if backward {
		from, to = max(r.low, r.high-r.chunk), r.high
		r.high = from
	} else {
		r.low = to
	}
	err := r.queue.Scan(from, to, func(_, position int64, tag uint32) bool {
		r.slots = append(r.slots, slot{position, tag})
		return true
	})
	if backward {
		slices.Reverse(r.slots)
	}
	return err
}

// readers is a heap by next position.
type readers struct {
	all      []*queueReader
	backward bool
}

func (h *readers) Len() int      { return len(h.all) }
func (h *readers) Swap(a, b int) { h.all[a], h.all[b] = h.all[b], h.all[a] }
func (h *readers) Push(r any)    { h.all = append(h.all, r.(*queueReader)) }

func (h *readers) Less(a, b int) bool {
	return h.all[a].slots[0].position < h.all[b].slots[0].position != h.backward
}

func (h *readers) Pop() any {
	last := h.all[len(h.all)-1]
	h.all = h.all[:len(h.all)-1]
	return last
}

// merge visits the messages of several queues in the order of the log.
func (s *search) merge(queues []*store.Queue, visit func(position int64, mayMatch bool) bool) error {
	h := &readers{backward: s.backward}
	for _, q := range queues {
		r, err := s.open(q)
		if err != nil {
			return err
		}
		if len(r.slots) > 0 {
			heap.Push(h, r)
		}
	}
	tag := store.TagHash([]byte(s.Tag))
	for h.Len() > 0 {
		r := h.all[0]
		if next := r.slots[0]; !visit(next.position, s.Tag == "" || next.tag == tag) {
			return nil
		}
		if r.slots = r.slots[1:]; len(r.slots) == 0 {
			if err := r.fill(s.backward); err != nil {
				return err
			}
		}
		if len(r.slots) == 0 {
			heap.Pop(h)
		} else {
			heap.Fix(h, 0)
		}
	}
	return nil
}

func (s *search) open(q *store.Queue) (r *queueReader, err error) {
	r = &queueReader{queue: q}
	if r.low, r.high, err = q.Bounds(); err != nil {
		return nil, err
	}
	offsetAt := func(position int64) int64 {
		reached := func(skip int) bool {
			at, readErr := q.Position(r.low + int64(skip))
			if readErr != nil && !errors.Is(readErr, store.ErrNoRecord) {
				err = readErr
			}
			return readErr == nil && at >= position
		}
		// Most searches start at an end.
		count := int(r.high - r.low)
		if count == 0 || !reached(count-1) {
			return r.high
		} else if reached(0) {
			return r.low
		}
		return r.low + int64(sort.Search(count, reached))
	}
	r.low = offsetAt(s.from)
	r.high = offsetAt(s.to)
	return r, errors.Join(err, r.fill(s.backward))
}
