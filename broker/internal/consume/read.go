package consume

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/rocketlet/rocketlet/broker/internal/filter"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// What one read may return and look at. It always returns the first match, however large.
const (
	MaxMessages = 32
	maxBytes    = 256 << 10
	maxExamined = 4096
	// maxSifted is how many messages a read that may not block will load just to see their properties.
	maxSifted = 256
)

// ErrCold stops a read that may not block, where it would wait for the disk or sift a backlog.
var ErrCold = errors.New("the messages cannot be read at once")

// Selector applies a filter, by the queue's index where it can.
type Selector struct {
	filter *filter.Filter
	tags   []uint32
}

// NewSelector accepts a nil filter, which passes everything.
func NewSelector(f *filter.Filter) Selector {
	s := Selector{filter: f}
	if f != nil {
		for _, tag := range f.Tags() {
			s.tags = append(s.tags, store.TagHash([]byte(tag)))
		}
	}
	return s
}

// MayMatch reports whether a message with this tag hash is worth reading.
func (s *Selector) MayMatch(tag uint32) bool { return s.tags == nil || slices.Contains(s.tags, tag) }

// Matches applies the filter to an encoded record.
func (s *Selector) Matches(encoded []byte) bool {
	if s.filter == nil {
		return true
	}
	var r message.Record
	_, err := r.Decode(encoded)
	return err == nil && s.filter.Match(r.Properties)
}

// Span is the offsets [From, To) of a queue.
type Span struct {
	Queue    *store.Queue
	From, To int64
}

// Read appends the matching records of a span to dst, within the limits, and returns how many
// and where to go on. With an error it also returns what it had read before.
func (c *Consumers) Read(dst []byte, span Span, limit int, selector *Selector, mayBlock bool) (out []byte, count int, next int64, err error) {
	if sifts := selector.filter != nil && selector.tags == nil; sifts && !mayBlock && span.To-span.From > maxSifted {
		return dst, 0, span.From, ErrCold
	}
	r := reading{store: c.Store, selector: selector, mayBlock: mayBlock, limit: min(max(limit, 1), MaxMessages),
		out: dst, full: len(dst) + maxBytes, next: span.From}
	more := true
	scanErr := span.Queue.Scan(span.From, min(span.To, span.From+maxExamined), func(offset, position int64, tag uint32) bool {
		if r.next = offset + 1; selector.MayMatch(tag) {
			r.offsets[r.gathered], r.positions[r.gathered] = offset, position
			if r.gathered++; r.count+r.gathered == r.limit {
				more = r.takeGathered()
			}
		}
		return more
	})
	if more {
		r.takeGathered()
	}
	return r.out, r.count, r.next, cmp.Or(r.err, scanErr)
}

// reading gathers candidates from a queue's index, since the store reads several at once more cheaply.
type reading struct {
	store    *store.Store
	selector *Selector
	mayBlock bool
	limit    int
	full     int // the length at which out has no more room

	offsets, positions [MaxMessages]int64
	gathered           int

	out   []byte
	count int
	next  int64
	err   error
}

// takeGathered appends the candidates that match, and reports whether more are wanted.
func (r *reading) takeGathered() bool {
	for i := 0; i < r.gathered; {
		if !r.mayBlock && r.store.Cold(r.positions[i]) {
			r.next, r.err = r.offsets[i], ErrCold
			return false
		}
		run, err := r.store.ReadRun(r.out, r.positions[i:r.gathered], r.full-len(r.out))
		run, r.out = run[len(r.out):], run[:len(r.out)]
		for ; len(run) > 0; i++ {
			record := run[:message.Size(run)]
			if run = run[len(record):]; !r.selector.Matches(record) {
				continue
			}
			if r.count > 0 && len(r.out)+len(record) > r.full {
				r.next = r.offsets[i]
				return false
			}
			end := len(r.out)
			if r.out = r.out[:end+len(record)]; &r.out[end] != &record[0] {
				copy(r.out[end:], record) // over those that did not match
			}
			r.count++
		}
		switch {
		case errors.Is(err, store.ErrNoRecord):
			i++ // it has just expired
		case err != nil:
			r.next, r.err = r.offsets[i], err
			return false
		case i < r.gathered && len(r.out) >= r.full:
			r.next = r.offsets[i]
			return false
		}
	}
	r.gathered = 0
	return r.count < r.limit && len(r.out) < r.full
}

var scratchMessages = sync.Pool{New: func() any { return new(store.Message) }}

// StoreTime returns when the message at an offset was stored.
func (c *Consumers) StoreTime(q *store.Queue, offset int64) (int64, error) {
	position, err := q.Position(offset)
	if err != nil {
		return 0, err
	}
	m := scratchMessages.Get().(*store.Message)
	defer scratchMessages.Put(m)
	err = m.Load(c.Store, position)
	return m.StoreTime, err
}

// OffsetAt returns the first offset whose message was stored at or after a time, or the queue's end.
func (c *Consumers) OffsetAt(q *store.Queue, time int64) (int64, error) {
	low, high, err := q.Bounds()
	skip := sort.Search(int(high-low), func(i int) bool {
		stored, readErr := c.StoreTime(q, low+int64(i))
		if readErr != nil && !errors.Is(readErr, store.ErrNoRecord) {
			err = readErr
		}
		return readErr == nil && stored >= time
	})
	return low + int64(skip), err
}
