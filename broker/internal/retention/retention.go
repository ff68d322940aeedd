// Package retention deletes old segments, after appending again whatever is
// still pending in them, and refuses sends when the disk is nearly full.
package retention

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Carrier owns records that must outlive their segment.
type Carrier interface {
	// Candidates visits the first positions, before end, of records that may be pending.
	Candidates(end int64, visit func(position int64) error) error
	// Carry calls keep, and remembers the position that it returns, if the record is its own and is pending there.
	Carry(tx *store.Tx, record *message.Record, position int64, keep func() int64)
	// Forget drops what is remembered of settled records before end.
	Forget(end int64) error
}

// churnPause stops retention by size from copying the same pending data round and round.
const churnPause = time.Minute

// Sweeper expires segments.
type Sweeper struct {
	store    *store.Store
	settings func() *settings.Settings
	now      func() time.Time
	board    *notices.Board
	carriers []Carrier

	mu         sync.Mutex
	sizePaused time.Time
}

// NewSweeper returns a sweeper that spares what the carriers have pending.
func NewSweeper(s *store.Store, current func() *settings.Settings, now func() time.Time, board *notices.Board, carriers ...Carrier) *Sweeper {
	return &Sweeper{store: s, settings: current, now: now, board: board, carriers: carriers}
}

// Sweep expires the segments that are past fileReservedTime, or over maxStoreBytes.
func (w *Sweeper) Sweep(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	current, now := w.settings(), w.now()
	cutoff := now.Add(-current.FileReservedTime).UnixMilli()
	segments := w.store.Segments()
	var total int64
	for _, segment := range segments {
		total += segment.Bytes
	}
	for _, segment := range segments {
		tooLarge := current.MaxStoreBytes > 0 && total > current.MaxStoreBytes && now.After(w.sizePaused)
		if !segment.Sealed && segment.Oldest < cutoff {
			// A quiet broker would otherwise never fill the segment, nor let its messages go.
			_, err := w.store.Update(func(tx *store.Tx) error { tx.Roll(); return nil })
			return err
		}
		if !segment.Sealed || segment.Newest >= cutoff && !tooLarge {
			return nil
		}
		carried, err := w.expire(ctx, segment.End)
		if err != nil {
			return err
		}
		if total -= segment.Bytes - carried; carried > segment.Bytes/2 {
			w.sizePaused = now.Add(churnPause)
		}
	}
	return nil
}

// expire gives up the log before end, and returns the bytes that it carried forward.
func (w *Sweeper) expire(ctx context.Context, end int64) (carried int64, err error) {
	// Candidates come from queues, which show only what is committed.
	if err := w.store.Commit(ctx, func(*store.Tx) error { return nil }); err != nil {
		return 0, err
	}
	var m store.Message
	carry := func(tx *store.Tx, position int64) {
		for _, carrier := range w.carriers {
			carrier.Carry(tx, &m.Record, position, func() int64 {
				kept := tx.Keep(m.Encoded)
				tx.Insert(tables.Carried.Key().Int(kept), nil)
				carried += int64(len(m.Encoded))
				return kept
			})
		}
	}
	visit := func(position int64) error {
		switch err := cmp.Or(ctx.Err(), m.Load(w.store, position)); {
		case errors.Is(err, store.ErrCorrupt):
			// Keeping it would keep every later segment too, until the disk is full.
			w.board.Report(notices.Cause{Kind: notices.DamagedRecord}, "a delayed or transactional message expires, even if it is still pending: %v", err)
			return nil
		case errors.Is(err, store.ErrNoRecord):
			return nil // a repair gave it up
		case err != nil:
			return err
		}
		_, err := w.store.PacedUpdate(func(tx *store.Tx) error { carry(tx, position); return nil })
		return err
	}

	var visitErr error
	err = w.store.Scan(tables.Carried.Key(), tables.Carried.Key().Int(end), func(key, _ []byte) bool {
		position := tables.ReadKey(key)
		visitErr = visit(position.Int())
		return visitErr == nil
	})
	if err := errors.Join(err, visitErr); err != nil {
		return carried, err
	}
	if err := tables.Carried.DeleteIDsBefore(w.store, end); err != nil {
		return carried, err
	}
	for _, carrier := range w.carriers {
		if err := carrier.Candidates(end, visit); err != nil {
			return carried, err
		}
	}
	restated, err := w.restate(end)
	if carried += restated; err != nil {
		return carried, err
	}
	// Lookups see only what is committed, so the copies must be before the originals go.
	if err := w.store.Commit(ctx, func(*store.Tx) error { return nil }); err != nil {
		return carried, err
	}
	err = w.store.Commit(ctx, func(tx *store.Tx) error { tx.Expire(end); return nil })
	for _, carrier := range w.carriers {
		if err == nil {
			err = carrier.Forget(end)
		}
	}
	return carried, err
}
