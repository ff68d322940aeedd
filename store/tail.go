package store

import (
	"sync"
	"sync/atomic"
)

// fullBatchSize ends a batch at the next boundary between moves.
const fullBatchSize = 1 << 20

// batch is the moves that share one header and one write.
type batch struct {
	header   batchHeader
	segment  *segment
	data     []byte
	arrivals []arrival
}

// arrival is how far a queue reaches once a batch is committed.
type arrival struct {
	queue *Queue
	end   int64
}

var batchPool = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) end() int64 { return b.header.position + int64(len(b.data)) }

func (b *batch) recycle() {
	clear(b.arrivals)
	*b = batch{data: b.data[:0], arrivals: b.arrivals[:0]}
	batchPool.Put(b)
}

// logTail is the end of the log, guarded by the sequencer.
type logTail struct {
	segment     *segment // nil until the next batch opens a new one
	nextSegment int64
	open        *batch
	unwritten   []*batch // sealed, oldest first
	index       uint64   // of the newest batch
	term        uint64   // of the newest batch
	end         int64
	following   bool // batches come from a leader, and no move may add any

	backlog atomic.Int64 // bytes decided and not yet written
}

func (s *Store) openBatch() {
	s.log.index++
	if s.log.segment == nil {
		s.beginSegment(s.log.nextSegment)
	}
	b := batchPool.Get().(*batch)
	b.segment = s.log.segment
	b.header = batchHeader{term: s.log.term, index: s.log.index, position: b.segment.start() + b.segment.size}
	b.data = append(b.data, make([]byte, batchHeaderSize)...)
	s.log.open = b
}

// beginSegment opens a segment for the newest batch.
func (s *Store) beginSegment(number int64) {
	seg := newSegment(s.folder, number)
	seg.firstIndex, seg.term = s.log.index, s.log.term
	s.log.segment, s.log.nextSegment = seg, number+1
	s.segments.add(seg)
}

// grew accounts for what was added to the open batch.
func (t *logTail) grew() {
	t.end = t.open.end()
	t.backlog.Add(t.end - t.segment.start() - t.segment.size)
	t.segment.cover(t.end, t.open.header.time)
}

func (t *logTail) seal() {
	if t.open != nil {
		t.unwritten = append(t.unwritten, t.open)
		t.open = nil
	}
}

// holding returns the batch in memory that covers position, if any.
func (t *logTail) holding(position int64) *batch {
	if t.open != nil && position >= t.open.header.position {
		return t.open
	}
	for i := len(t.unwritten) - 1; i >= 0; i-- {
		if position >= t.unwritten[i].header.position {
			return t.unwritten[i]
		}
	}
	return nil
}
