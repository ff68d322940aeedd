package store

import (
	"cmp"
	"errors"
	"slices"
)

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
