package store

import (
	"errors"
	"sync/atomic"
	"time"
)

const (
	// maxBacklog is how far memory may run ahead of the disk before Pace holds writers back.
	maxBacklog = 16 << 20
	// patience bounds the wait in Pace. Everybody shares one such wait per stall, so that a
	// thousand requests on an event loop cost it one second and not a thousand.
	patience = time.Second
	pacePoll = 500 * time.Microsecond

	// stallAfter is how long one write and sync may take before waiters hear of it. With stallPoll
	// it stays under the 3 s that clients wait for an answer.
	stallAfter = 2 * time.Second
	stallPoll  = 250 * time.Millisecond
)

// pacer notices that the disk is not keeping up.
type pacer struct {
	behindSince atomic.Pointer[time.Time]
	syncs       atomic.Uint64 // odd while one is running
	stalledSync atomic.Uint64
}

func (s *Store) logBehind() bool {
	return s.log.backlog.Load() > maxBacklog || s.member != nil && s.member.uncommittedBytes.Load() > maxBacklog
}

func (s *Store) checkpointBehind() bool {
	return s.checkpointer.tableChanges.Load() > 2*checkpointChanges || s.keysBehind()
}

// Pace holds back a caller who is about to add work while the disk is behind,
// which bounds memory. It returns ErrBusy if waiting did not help.
func (s *Store) Pace() error {
	for s.logBehind() || s.checkpointBehind() {
		if s.options.Manual {
			return s.catchUp()
		}
		s.pacer.behindSince.CompareAndSwap(nil, new(time.Now()))
		since := s.pacer.behindSince.Load()
		if err := s.Err(); err != nil || s.DiskFull() || since != nil && time.Since(*since) > patience {
			return errors.Join(ErrBusy, err)
		}
		signal(s.writer.wanted)
		time.Sleep(pacePoll)
	}
	if s.pacer.behindSince.Load() != nil {
		s.pacer.behindSince.Store(nil)
	}
	return nil
}

func (s *Store) catchUp() error {
	if s.checkpointBehind() {
		return s.Checkpoint()
	}
	if s.Sync() != nil || s.logBehind() {
		return errors.Join(ErrBusy, s.Err())
	}
	return nil
}

// Stalled reports whether the sync in progress has hung.
func (s *Store) Stalled() bool {
	running := s.pacer.syncs.Load()
	return running%2 == 1 && running == s.pacer.stalledSync.Load()
}

// watchSyncs tells those who wait for a sync that hangs, since silence crashes some clients.
func (s *Store) watchSyncs() {
	ticker := time.NewTicker(stallPoll)
	defer ticker.Stop()
	var seen uint64
	var running time.Duration
	for {
		select {
		case <-s.closing:
			return
		case <-ticker.C:
		}
		if now := s.pacer.syncs.Load(); now != seen || now%2 == 0 {
			seen, running = now, 0
		} else if running += stallPoll; running >= stallAfter {
			s.pacer.stalledSync.Store(now)
			s.commits.nudge()
		}
	}
}
