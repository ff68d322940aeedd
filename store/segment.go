package store

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

type segment struct {
	number int64
	path   string
	keys   keyIndex
	// Of its first batch. A new term opens a new segment.
	firstIndex, term uint64

	// Guarded by the sequencer.
	size           int64
	oldest, newest int64 // times of its moves

	file     *mappedFile  // set before readable leaves 0
	readable atomic.Int64 // bytes in the file
}

func newSegment(f folder, number int64) *segment {
	return &segment{number: number, path: f.segmentPath(number, segmentSuffix)}
}

func (s *segment) start() int64 { return s.number << segmentBits }

// cover extends the segment to the position end, for a move made at time.
func (s *segment) cover(end, time int64) {
	if s.size == 0 {
		s.oldest = time
	}
	s.size, s.oldest, s.newest = end-s.start(), min(s.oldest, time), max(s.newest, time)
}

func (s *segment) close() error {
	s.readable.Store(0)
	return errors.Join(s.file.close(), s.keys.close())
}

// segmentList is the retained segments, oldest first. Readers hold mu while
// they touch a file, since closing one unmaps it.
type segmentList struct {
	mu    sync.RWMutex
	all   []*segment
	start atomic.Int64 // the first position that has not expired
	hot   atomic.Int64 // the first position that is likely to be in the page cache
}

// hotSegments is how many of the newest segments are taken to be cached.
const hotSegments = 8

func (l *segmentList) add(s *segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, s)
	if len(l.all) > hotSegments {
		l.hot.Store(max(l.hot.Load(), l.all[len(l.all)-1-hotSegments].start()))
	}
}

func (l *segmentList) snapshot() []*segment {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.Clone(l.all)
}

// find needs mu.
func (l *segmentList) find(position int64) *segment {
	i, found := slices.BinarySearchFunc(l.all, position>>segmentBits, func(s *segment, number int64) int {
		return cmp.Compare(s.number, number)
	})
	if !found {
		return nil
	}
	return l.all[i]
}

// detachBefore takes out the segments that start before position. No reader can reach them afterwards.
func (l *segmentList) detachBefore(position int64) []*segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := 0
	for count < len(l.all) && l.all[count].start() < position {
		count++
	}
	detached := slices.Clone(l.all[:count])
	l.all = slices.Delete(l.all, 0, count)
	return detached
}

func (l *segmentList) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.all {
		err = errors.Join(err, s.close())
	}
	l.all = nil
	return err
}

// Segment describes one file of the log. Times are epoch milliseconds.
type Segment struct {
	Start, End     int64 // the positions that it spans
	Bytes          int64
	Oldest, Newest int64
	Sealed         bool

	firstIndex, term uint64
}

// Segments lists the segments that have not expired, oldest first.
func (s *Store) Segments() []Segment {
	s.sequencer.Lock()
	defer s.sequencer.Unlock()
	return s.describeSegments()
}

func (s *Store) describeSegments() []Segment {
	var described []Segment
	for _, seg := range s.segments.snapshot() {
		if seg.start() >= s.Start() {
			described = append(described, Segment{
				Start: seg.start(), End: seg.start() + segmentSpan, Bytes: seg.size,
				Oldest: seg.oldest, Newest: seg.newest, Sealed: seg != s.log.segment, firstIndex: seg.firstIndex, term: seg.term,
			})
		}
	}
	return described
}

// Start returns the first position that has not expired.
func (s *Store) Start() int64 { return s.segments.start.Load() }
