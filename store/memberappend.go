package store

import "fmt"

// termGap is how many segment numbers a new leader skips. The one before it may have
// used some for batches that were never committed, and a position must not name two messages.
const termGap = 16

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
