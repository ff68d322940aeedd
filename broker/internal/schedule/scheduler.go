package schedule

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

const (
	// One move fires at most this many deadlines, or writes this many bytes.
	firingsPerMove = 256
	bytesPerMove   = 1 << 20

	// retryMillis postpones a deadline that could not fire, so that it holds up no other.
	retryMillis = 60_000
	// longestSleep bounds how late a jump of the wall clock is noticed.
	longestSleep = time.Second
	stallPause   = 50 * time.Millisecond
)

// Scheduler fires deadlines.
type Scheduler struct {
	Lateness Lateness

	store  *store.Store
	now    func() time.Time
	logger zerolog.Logger
	owners map[Kind]Owner
	sooner store.Signal

	firing sync.Mutex
	due    batch

	// Guarded by the sequencer. No deadline sorts before the floor, which lets a
	// scan skip the deleted ones that the checkpoint still holds.
	floorDue, floorID int64
	scratch           []byte
}

// New returns a scheduler over the deadlines that the store holds.
func New(s *store.Store, now func() time.Time, logger zerolog.Logger) *Scheduler {
	return &Scheduler{store: s, now: now, logger: logger, owners: map[Kind]Owner{},
		sooner: make(store.Signal, 1), floorDue: math.MinInt64}
}

// Own names the owner of a kind, before anything runs.
func (s *Scheduler) Own(kind Kind, owner Owner) { s.owners[kind] = owner }

// After returns the due time that is no less than delay after a move.
func After(tx *store.Tx, delay time.Duration) int64 {
	return tx.Time().Add(delay).Add(time.Millisecond - 1).UnixMilli()
}

// Add stores a deadline that is not stored yet.
func (s *Scheduler) Add(tx *store.Tx, d Deadline) {
	var key [17]byte
	s.scratch = d.appendValue(s.scratch[:0])
	tx.Insert(deadlineKey(key[:], d.Due, d.ID), s.scratch)
	if d.Due < s.floorDue {
		s.sooner.Wake()
	}
	s.lowerFloor(d)
}

func (s *Scheduler) lowerFloor(d Deadline) {
	if d.Due < s.floorDue || d.Due == s.floorDue && d.ID < s.floorID {
		s.floorDue, s.floorID = d.Due, d.ID
	}
}

// Remove cancels a deadline.
func (s *Scheduler) Remove(tx *store.Tx, due, id int64) {
	var key [17]byte
	tx.Delete(deadlineKey(key[:], due, id))
}

// Get returns a deadline if it is pending.
func (s *Scheduler) Get(tx *store.Tx, due, id int64) (Deadline, bool) {
	key := deadlineKey(nil, due, id)
	value, found := tx.Get(key)
	if !found {
		return Deadline{}, false
	}
	return decodeDeadline(key, value), true
}

// Scan visits the pending deadlines from (due, id) on, in order. visit must not keep their slices.
func (s *Scheduler) Scan(due, id int64, visit func(Deadline) bool) error {
	_, err := s.store.Update(func(*store.Tx) error {
		if due < s.floorDue {
			due, id = s.floorDue, s.floorID
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.store.Scan(deadlineKey(nil, due, id), tables.Deadlines.Key().End(), func(key, value []byte) bool {
		return visit(decodeDeadline(key, value))
	})
}

// Run fires deadlines as they fall due, until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.sooner:
		case <-alarm.C:
		}
		next, err := s.FireDue(ctx)
		if now := s.now(); err != nil {
			alarm.Reset(stallPause)
		} else {
			alarm.Reset(time.UnixMilli(min(next, now.Add(longestSleep).UnixMilli())).Sub(now))
		}
	}
}

// FireDue fires all that is due, and returns the next due time.
func (s *Scheduler) FireDue(ctx context.Context) (next int64, err error) {
	s.firing.Lock()
	defer s.firing.Unlock()
	warmed := false
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := s.store.Pace(); err != nil {
			return 0, err
		}
		cold := false
		_, err := s.store.Update(func(tx *store.Tx) error {
			if cold = s.collectDue(tx) && !warmed; !cold {
				s.fireCollected(tx)
			}
			next, more = s.floorDue, s.floorDue <= tx.Now()
			return nil
		})
		if err != nil {
			return 0, err
		}
		if warmed = cold; cold {
			for _, d := range s.due.deadlines {
				s.store.Warm(d.Payload)
			}
		}
		s.store.Flush()
	}
	return next, nil
}

// collectDue raises the floor to the first deadline, and reports whether any that is due needs the disk.
func (s *Scheduler) collectDue(tx *store.Tx) (cold bool) {
	s.due.reset()
	if s.floorDue > tx.Now() {
		return false
	}
	from := deadlineKey(nil, s.floorDue, s.floorID)
	s.floorDue, s.floorID = math.MaxInt64, 0
	tx.Scan(from, tables.Deadlines.Key().End(), func(key, value []byte) bool {
		d := decodeDeadline(key, value)
		if len(s.due.deadlines) == 0 {
			s.floorDue, s.floorID = d.Due, d.ID
		}
		if s.due.nextDue, s.due.nextID = d.Due, d.ID; d.Due > tx.Now() || len(s.due.deadlines) == firingsPerMove {
			return false
		}
		s.due.add(key, value)
		s.due.nextDue, s.due.nextID = math.MaxInt64, 0
		cold = cold || s.store.Cold(d.Payload)
		return true
	})
	return cold
}

func (s *Scheduler) fireCollected(tx *store.Tx) {
	if len(s.due.deadlines) == 0 {
		return
	}
	s.floorDue, s.floorID = s.due.nextDue, s.due.nextID
	// They are the first deadlines of all, so one entry removes them.
	last := s.due.deadlines[len(s.due.deadlines)-1]
	tx.DeleteBefore(deadlineKey(nil, last.Due, last.ID+1))
	start := tx.Position() // only now is it in the segment that this move writes to
	for _, d := range s.due.deadlines {
		if tx.Position()-start > bytesPerMove {
			s.Add(tx, d) // for the next move
		} else if err := s.owners[d.Kind].Fire(tx, d); err != nil {
			s.logger.Error().Err(err).Bytes("topic", d.Topic).Int64("id", d.ID).Msg("a deadline cannot fire, and will be tried again in a minute")
			s.addMoved(tx, d, tx.Now()+retryMillis)
		} else if d.Kind == Delivery {
			s.Lateness.observe(tx.Now() - d.Due)
		}
	}
}

func (s *Scheduler) addMoved(tx *store.Tx, d Deadline, due int64) {
	d.Due = due
	s.owners[d.Kind].Moving(tx, &d)
	s.Add(tx, d)
}
