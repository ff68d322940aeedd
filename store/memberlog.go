package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// termGap is how many segment numbers a new leader skips. The one before it may have
// used some for batches that were never committed, and a position must not name two messages.
const termGap = 16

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

// Follow appends and applies the leader's next batch, which it takes over.
func (l *MemberLog) Follow(next Batch) error {
	s, b := l.store, next.batch
	s.sequencer.Lock()
	defer s.sequencer.Unlock()
	h := b.header
	continues := s.log.segment != nil && h.position == s.log.end && h.term == s.log.term
	begins := h.position%segmentSpan == 0 && h.position>>segmentBits >= s.log.nextSegment && h.term >= s.log.term
	if h.index != s.log.index+1 || !continues && !begins {
		return fmt.Errorf("the leader's batch %d at position %d does not follow batch %d, which ends at %d", h.index, h.position, s.log.index, s.log.end)
	}
	if h.term > s.log.term {
		l.noteTerm(h.term)
	}
	if s.log.index = h.index; begins {
		s.tx.Roll()
		s.beginSegment(h.position >> segmentBits)
	}
	b.segment, s.log.open = s.log.segment, b
	s.log.grew()
	err := s.applyWhole(b, b.data)
	if s.Start() > b.segment.start() {
		err = errBadEntry // Raft cannot do without the last batch
	}
	if err != nil {
		s.fail(fmt.Errorf("the leader's batch %d cannot be applied: %w", h.index, err))
	}
	s.log.seal()
	s.countChanges()
	return s.Err()
}

// Behind reports whether Follow should wait for the disk. A checkpoint that waits for a commit
// does not count, since that commit may need the next batch.
func (l *MemberLog) Behind() bool {
	return l.store.log.backlog.Load() > maxBacklog || l.store.checkpointBehind() && !l.checkpointWaits.Load()
}

// BeginTerm appends the empty batch with which a leader starts, and writes the log so that it can be sent. The sync comes later.
func (l *MemberLog) BeginTerm(term uint64) error {
	s := l.store
	s.sequencer.Lock()
	if s.tx.Roll(); s.log.index > 0 {
		s.log.nextSegment += termGap
	}
	l.noteTerm(term)
	s.openBatch()
	s.log.open.header.time = s.options.Now().UnixMilli()
	s.log.grew()
	s.sequencer.Unlock()

	s.writer.writing.Lock()
	defer s.writer.writing.Unlock()
	if err := s.write(); isDiskFull(err) && s.Err() == nil {
		return ErrDiskFull
	}
	return s.Err()
}

// noteTerm comes before a term's first batch is appended, and needs the sequencer.
func (l *MemberLog) noteTerm(term uint64) {
	s := l.store
	s.log.term = term
	l.termBegan.Store(s.log.index + 1)
	signal(s.writer.wanted)
}

// AllowMoves lets Update add to the log, or refuses it again. It returns the last batch so far.
func (l *MemberLog) AllowMoves(allowed bool) (last uint64) {
	l.store.sequencer.Lock()
	defer l.store.sequencer.Unlock()
	l.store.log.following = !allowed
	return l.store.log.index
}

// Hinder sets what Store.Hindrance returns. With ErrGroupStuck it wakes those who wait for a commit.
func (l *MemberLog) Hinder(reason error) {
	if reason == nil {
		l.hindrance.Store(nil)
		return
	}
	if l.hindrance.Store(&reason); errors.Is(reason, ErrGroupStuck) {
		l.store.commits.nudge()
	}
}

// Hindrance returns ErrGroupStuck or ErrGroupCrowded while a replica group should be given no sends.
func (s *Store) Hindrance() error {
	if s.member != nil {
		if reason := s.member.hindrance.Load(); reason != nil {
			return *reason
		}
	}
	return nil
}

// Abandon ends all waits with ErrNotLeader, and leaves the store fit only to be closed.
func (l *MemberLog) Abandon() { l.store.fail(ErrNotLeader) }

func (l *MemberLog) wrote(b *batch) {
	l.mu.Lock()
	l.uncommitted = append(l.uncommitted, writtenBatch{progress{b.header.index, b.end(), slices.Clone(b.arrivals)}, b.header.size})
	l.mu.Unlock()
	l.uncommittedBytes.Add(b.header.size)
	l.written.Store(b.header.index)
}

// Commit shows the written batches up to index, and lets them be acknowledged.
func (l *MemberLog) Commit(index uint64) {
	if errors.Is(l.store.Hindrance(), ErrGroupStuck) {
		l.Hinder(nil)
	}
	l.mu.Lock()
	count := 0
	for count < len(l.uncommitted) && l.uncommitted[count].index <= index {
		count++
	}
	committed := l.uncommitted[:count]
	l.uncommitted = l.uncommitted[count:]
	l.mu.Unlock()
	for _, b := range committed {
		l.uncommittedBytes.Add(-b.size)
		l.store.commits.publish(b.progress)
	}
}

// holdCheckpoint returns once position is committed: what a checkpoint covers can never be cut.
func (l *MemberLog) holdCheckpoint(position int64) error {
	s := l.store
	l.checkpointWaits.Store(true)
	woken := make(Signal, 1)
	if !s.options.Manual {
		s.Notify(position, woken)
	}
	for s.Committed() < position {
		if s.options.Manual {
			return ErrUncommitted
		}
		select {
		case <-woken:
		case <-s.closing:
			return ErrUncommitted
		case <-s.failed:
			return s.Err()
		}
	}
	l.checkpointWaits.Store(false)
	return nil
}

func (l *MemberLog) exchangeUntil(position int64) error {
	s := l.store
	for s.Committed() < position {
		if s.Err() != nil || s.options.Exchange == nil || !s.options.Exchange() {
			return cmp.Or(s.Err(), ErrUncommitted)
		}
	}
	return nil
}
