package consume

import (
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
	out, next, limit = dst, span.From, min(max(limit, 1), MaxMessages)
	if sifts := selector.filter != nil && selector.tags == nil; sifts && !mayBlock && span.To-span.From > maxSifted {
		return out, 0, next, ErrCold
	}
	scanErr := span.Queue.Scan(span.From, min(span.To, span.From+maxExamined), func(offset, position int64, tag uint32) bool {
		if selector.MayMatch(tag) {
			if !mayBlock && c.Store.Cold(position) {
				err = ErrCold
				return false
			}
			start := len(out)
			switch out, err = c.Store.Read(out, position); {
			case errors.Is(err, store.ErrNoRecord):
				err = nil // it has just expired
			case err != nil:
				return false
			case !selector.Matches(out[start:]):
				out = out[:start]
			case count > 0 && len(out)-len(dst) > maxBytes:
				out = out[:start]
				return false
			default:
				if count++; count == 1 {
					out = slices.Grow(out, min((len(out)-start)*int(min(int64(limit), span.To-offset)-1), maxBytes))
				}
			}
		}
		next = offset + 1
		return count < limit && len(out)-len(dst) < maxBytes
	})
	if err == nil {
		err = scanErr
	}
	return out, count, next, err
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
