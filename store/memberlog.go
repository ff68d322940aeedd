package store

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// MemberLog is a store's log as Raft sees it: an entry is a batch, at the same position on
// every member. A batch takes effect when it is appended, and is shown once Commit reaches it.
// One goroutine calls the methods that change it.
type MemberLog struct {
	store      *Store
	progressed Signal

	written          atomic.Uint64
	termBegan        atomic.Uint64 // the first batch of the newest term
	uncommittedBytes atomic.Int64
	checkpointWaits  atomic.Bool
	hindrance        atomic.Pointer[error]

	mu          sync.Mutex
	uncommitted []writtenBatch
}

type writtenBatch struct {
	progress
	size int64
}

// resume ends a recovery. Only what the checkpoint covers is known to be committed, and the leader may still be filling the last segment.
func (l *MemberLog) resume(head checkpointHead) (err error) {
	s := l.store
	s.log.nextSegment = 0
	s.segments.all = slices.DeleteFunc(s.segments.all, func(seg *segment) bool {
		if seg.size == 0 {
			err = errors.Join(err, seg.close(), s.folder.removeSegment(seg.number))
			return true
		}
		if s.log.segment, s.log.nextSegment = seg, seg.number+1; seg.keys.file != nil {
			s.log.segment = nil
		}
		return false
	})
	l.written.Store(s.log.index)
	l.uncommitted = []writtenBatch{{progress: progress{index: s.log.index, end: s.log.end}}}
	s.commits.position.Store(head.end)
	return errors.Join(err, s.folder.syncDir(s.folder.path(logDir)))
}

// Store returns the store that the log belongs to.
func (l *MemberLog) Store() *Store { return l.store }

// Progressed is ready when Written or Durable may have grown.
func (l *MemberLog) Progressed() <-chan struct{} { return l.progressed }

// Written returns the last batch that a Cursor can read.
func (l *MemberLog) Written() uint64 { return l.written.Load() }

// Synced returns the last batch that is known to be on disk.
func (l *MemberLog) Synced() uint64 { return l.store.writer.synced.Load() }

// Durable returns the last batch that is as safe as the flush mode asks. A term's first batch is synced in either mode:
// if power cuts could make a majority forget it, the next leader would give out the same positions again.
func (l *MemberLog) Durable() uint64 {
	if synced := l.Synced(); l.store.options.Durability == SyncFlush || synced < l.termBegan.Load() {
		return synced
	}
	return l.Written()
}

// Checkpointed returns the last batch that the checkpoint covers. It is committed.
func (l *MemberLog) Checkpointed() uint64 { return l.store.checkpointer.index.Load() }

// Fingerprint tells copies of one stopped store from other stores. It is 0 for an empty one.
func (l *MemberLog) Fingerprint() uint64 {
	s := l.store
	s.sequencer.Lock()
	defer s.sequencer.Unlock()
	segments := s.describeSegments()
	if len(segments) == 0 {
		return 0
	}
	head := checkpointHead{index: s.log.index, end: s.log.end, segments: segments[len(segments)-1:]}
	return xxh3.Hash(head.encode()) | 1
}

// First returns the oldest batch that is still on disk, or 0.
func (l *MemberLog) First() uint64 {
	list := &l.store.segments
	list.mu.RLock()
	defer list.mu.RUnlock()
	if len(list.all) == 0 {
		return 0
	}
	return list.all[0].firstIndex
}

// LastUpTo returns the written batch after which the log has only terms above term.
func (l *MemberLog) LastUpTo(term uint64) uint64 {
	for _, seg := range l.store.segments.snapshot() {
		if seg.term > term {
			return seg.firstIndex - 1
		}
	}
	return l.Written()
}

// Stretch is the batches of one segment. They share a term.
type Stretch struct {
	First, Last uint64 // Last is only as far as they are written
	Term        uint64
	Bytes       int64
	start       int64
}

// StretchOf finds the segment of a batch that has been appended, unless it is deleted.
func (l *MemberLog) StretchOf(index uint64) (stretch Stretch, found bool) {
	list := &l.store.segments
	list.mu.RLock()
	defer list.mu.RUnlock()
	after, _ := slices.BinarySearchFunc(list.all, index+1, func(s *segment, index uint64) int { return cmp.Compare(s.firstIndex, index) })
	if after == 0 {
		return stretch, false
	}
	seg, last := list.all[after-1], l.Written()
	if after < len(list.all) {
		last = min(last, list.all[after].firstIndex-1)
	}
	return Stretch{First: seg.firstIndex, Last: last, Term: seg.term, Bytes: seg.readable.Load(), start: seg.start()}, true
}
