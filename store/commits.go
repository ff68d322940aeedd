package store

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
)

// Waker is told that something it waited for may have happened. Wake must not
// block or call into the store.
type Waker interface{ Wake() }

// Signal is a Waker for a goroutine. Make it with room for one value.
type Signal chan struct{}

// Wake makes the channel ready.
func (s Signal) Wake() { signal(s) }

// waitList holds wakers until a counter reaches their marks. Its owner locks it.
type waitList []waiter

type waiter struct {
	mark  int64
	waker Waker
}

func (l *waitList) release(reached int64) {
	kept := (*l)[:0]
	for _, w := range *l {
		if w.mark <= reached {
			w.waker.Wake()
		} else {
			kept = append(kept, w)
		}
	}
	clear((*l)[len(kept):])
	*l = kept
}

// commits is the commit watermark and those who wait for it.
type commits struct {
	position atomic.Int64

	mu      sync.Mutex
	waiters waitList
}

// publish shows messages to readers before their senders can be answered.
func (c *commits) publish(done progress) {
	for _, a := range done.arrivals {
		a.queue.show(a.end)
	}
	c.position.Store(done.end)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiters.release(done.end)
}

// nudge wakes the waiters and keeps them, so that they can see that the disk is full or stalled.
func (c *commits) nudge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.waiters {
		w.waker.Wake()
	}
}

func (c *commits) wakeAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiters.release(math.MaxInt64)
}

// Committed returns the position up to which moves may be acknowledged.
func (s *Store) Committed() int64 { return s.commits.position.Load() }

// Notify wakes waker when position is committed or the store has failed, and also before
// that for as long as the disk is full or stalled, or the replica group is stuck.
func (s *Store) Notify(position int64, waker Waker) {
	s.commits.mu.Lock()
	defer s.commits.mu.Unlock()
	if position <= s.Committed() || s.Err() != nil {
		waker.Wake()
		return
	}
	s.commits.waiters = append(s.commits.waiters, waiter{position, waker})
}

// Await flushes, and returns once position is committed, or with ErrDiskFull if that has to wait for room.
func (s *Store) Await(ctx context.Context, position int64) error {
	if s.Flush(); position <= s.Committed() {
		return nil
	}
	if s.options.Manual {
		if err := s.Sync(); err != nil || s.member == nil {
			return err
		}
		return s.member.exchangeUntil(position)
	}
	done := make(Signal, 1)
	s.Notify(position, done)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-done:
		}
		switch err := s.Err(); {
		case position <= s.Committed():
			return nil
		case err != nil:
			return err
		case s.DiskFull():
			return ErrDiskFull
		case errors.Is(s.Hindrance(), ErrGroupStuck):
			return ErrGroupStuck
		}
	}
}

// Commit is Update, then Await.
func (s *Store) Commit(ctx context.Context, move func(*Tx) error) error {
	position, err := s.Update(move)
	if err != nil {
		return err
	}
	return s.Await(ctx, position)
}

// PacedUpdate is Pace, then Update, for moves that a client can ask for without end.
func (s *Store) PacedUpdate(move func(*Tx) error) (int64, error) {
	if err := s.Pace(); err != nil {
		return 0, err
	}
	return s.Update(move)
}
