package pop

import (
	"context"
	"errors"

	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// firstPopTime is the property that a redelivered message gains.
const firstPopTime = "1ST_POP_TIME"

// takeFrom adds one queue's messages to the batch: redeliveries first. Records are read
// between moves, so that a cold disk holds up only this lane.
func (r *receive) takeFrom(ctx context.Context, place groups.Place) error {
	progress, err := r.consumers.Offsets.Track(place)
	if err != nil {
		return err
	}
	l, q := r.lane(place), r.store.OpenQueue(place.Topic, place.Queue)
	l.taking.Lock()
	defer l.taking.Unlock()
	defer func() { r.batch.Rest += max(q.Max()-progress.Committed(), 0) + l.ready.Load() }()
	l.ordered.Store(r.Ordered)
	if err := r.settleStart(l, q, progress); err != nil || r.room() == 0 {
		return err
	}

	before := len(r.batch.Deliveries)
	blocked := r.Ordered && l.invisible.Load() > 0
	if repeated := blocked && r.AttemptID != "" && r.AttemptID == l.attemptID; repeated || !blocked && l.ready.Load() > 0 {
		err = r.redeliver(l, q, repeated)
	}
	mayTakeNew := !blocked && l.ready.Load() == 0 && l.invisible.Load() < maxInFlight
	for more := mayTakeNew; more && err == nil && r.room() > 0 && progress.Committed() < q.Max(); {
		if err = ctx.Err(); err == nil {
			more, err = r.takeNew(l, q, progress)
		}
	}
	if len(r.batch.Deliveries) > before {
		l.attemptID = r.AttemptID
		progress.Delivered.Add(int64(len(r.batch.Deliveries) - before))
	}
	return err
}

// settleStart gives a new group its offset, and honours a reset.
func (r *receive) settleStart(l *lane, q *store.Queue, progress *groups.Progress) error {
	if progress.Committed() >= 0 && progress.Committed() <= q.Max() && !progress.Resetting() {
		return nil
	}
	start, high, err := q.Bounds()
	if err != nil {
		return err
	}
	if young, err := r.consumers.IsYoung(q); err != nil {
		return err
	} else if !young && !r.FromFirst {
		start = high - 1 // as in Apache, the newest message is included
	}
	return r.move(func(tx *store.Tx) error {
		if tx.Queue(l.Topic, l.Queue) != q {
			return nil
		}
		if committed := progress.Committed(); committed >= 0 {
			start = min(committed, q.Max())
			r.clear(tx, l)
		}
		return r.consumers.Offsets.Set(tx, l.Place, start, false)
	})
}

func (r *receive) move(change func(*store.Tx) error) error {
	position, err := r.store.Update(change)
	r.commit = max(r.commit, position)
	return err
}

// handOut hides a flight that is not stored.
func (r *receive) handOut(tx *store.Tx, l *lane, f flight) {
	if len(r.batch.Deliveries) == 0 {
		r.batch.PopTime, r.batch.Deliveries = tx.Now(), make([]Delivery, 0, r.MaxMessages)
	}
	if f.firstPop == 0 {
		f.firstPop = r.batch.PopTime
	}
	f.popTime, f.due = r.batch.PopTime, visibleAt(tx, r.Invisible)
	r.add(tx, l, f, true)
	r.batch.Deliveries = append(r.batch.Deliveries, Delivery{Queue: l.Queue, Offset: f.offset, Redeliveries: int32(max(f.deliveries-1, 0))})
}

func (r *receive) redeliver(l *lane, q *store.Queue, repeated bool) error {
	low, _, err := q.Bounds()
	if err != nil {
		return err
	}
	var taken []flight
	first := len(r.batch.Deliveries)
	err = r.move(func(tx *store.Tx) error {
		var candidates []flight
		if repeated {
			candidates = r.flights(tx, l)
		} else {
			candidates = r.readyFlights(tx, l, r.room())
		}
		size := int64(len(r.batch.Records))
		for _, f := range candidates {
			if r.room() == 0 || size >= maxBatchBytes {
				break
			}
			if r.remove(tx, l, f); f.offset < low {
				continue // it has expired
			}
			if !repeated {
				f.deliveries++
			}
			r.handOut(tx, l, f)
			taken, size = append(taken, f), size+f.size
		}
		return nil
	})

	// One that cannot be read stays in flight, and comes round again.
	handedOut := r.batch.Deliveries[first:]
	r.batch.Deliveries = r.batch.Deliveries[:first]
	var m store.Message
	for i, f := range taken {
		if loadErr := m.Load(r.store, f.position); loadErr == nil {
			m.ReconsumeTimes += handedOut[i].Redeliveries
			m.Properties = message.Properties(nil).WithAllOf(m.Properties, firstPopTime).WithInt(firstPopTime, f.firstPop)
			r.batch.Records, r.batch.Deliveries = m.Append(r.batch.Records), append(r.batch.Deliveries, handedOut[i])
		} else if !errors.Is(loadErr, store.ErrNoRecord) {
			err = errors.Join(err, loadErr)
		}
	}
	return err
}

// takeNew hands out messages from the group's offset on, and reports whether that moved it.
func (r *receive) takeNew(l *lane, q *store.Queue, progress *groups.Progress) (moved bool, err error) {
	low, high, err := q.Bounds()
	if err != nil {
		return false, err
	}
	from, start := progress.Committed(), len(r.batch.Records)
	records, _, next, readErr := r.consumers.Read(r.batch.Records, consume.Span{Queue: q, From: max(from, low), To: high}, r.room(), &r.selector, true)
	err = r.move(func(tx *store.Tx) error {
		undisturbed := r.existingLane(l.Place) == l && r.consumers.Offsets.Get(l.Place) == progress && progress.Committed() == from && !progress.Resetting()
		if moved = undisturbed && next > from; !moved {
			return nil
		}
		var record message.Record
		for rest := records[start:]; len(rest) > 0; {
			size := len(rest)
			rest, _ = record.Decode(rest)
			// A pull consumer of the group, or an operator, may have moved the offset back over it.
			if record.QueueOffset <= l.highest {
				if earlier, found := r.get(tx, l, record.QueueOffset); found {
					r.remove(tx, l, earlier)
				}
			}
			r.handOut(tx, l, flight{offset: record.QueueOffset, position: record.Position, size: int64(size - len(rest)), deliveries: 1})
		}
		r.batch.Records = records
		progress.Pulled.Store(next)
		progress.DeliveredBytes.Add(int64(len(records) - start))
		return r.consumers.Offsets.Set(tx, l.Place, next, false)
	})
	return moved, errors.Join(err, readErr)
}
