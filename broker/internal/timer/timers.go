// Package timer delays messages, by level or until a time. A delayed message
// waits in a system topic, and one move publishes it and removes its deadline.
package timer

import (
	"errors"
	"strconv"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

var (
	scheduleTopic = []byte(topics.Schedule)
	timerTopic    = []byte(topics.Timer)
	// movedMark is the data of a deadline that is no longer due when its record says.
	movedMark = []byte{1}
)

// Timers holds the delayed messages.
type Timers struct {
	store     *store.Store
	settings  func() *settings.Settings
	topics    *topics.Table
	scheduler *schedule.Scheduler
	board     *notices.Board
	pending   *tables.Counter

	// Guarded by the sequencer.
	held       store.Message
	properties message.Properties
}

// Load takes up the delayed messages that the store holds.
func Load(s *store.Store, current func() *settings.Settings, table *topics.Table, scheduler *schedule.Scheduler, board *notices.Board) (*Timers, error) {
	pending, err := tables.LoadCounter(s, "timers")
	t := &Timers{store: s, settings: current, topics: table, scheduler: scheduler, board: board, pending: pending}
	scheduler.Own(schedule.Delivery, t)
	return t, err
}

// Pending returns how many messages are waiting.
func (t *Timers) Pending() int64 { return t.pending.Value() }

// Publish appends r to its queue, or holds it until it is due. Either way r gets the
// Position and QueueOffset of the record that was stored.
func (t *Timers) Publish(tx *store.Tx, r *message.Record, plan Plan) {
	if !plan.Delayed() {
		tx.Append(r)
		return
	}
	t.hold(tx, r, plan)
	t.scheduler.Add(tx, schedule.Deadline{Due: plan.Due, ID: r.Position, Kind: schedule.Delivery, Payload: r.Position, Topic: r.Topic})
	t.pending.Add(tx, 1)
}

func (t *Timers) hold(tx *store.Tx, r *message.Record, plan Plan) {
	held := *r
	p := t.properties[:0]
	if plan.Level > 0 {
		held.Topic, held.QueueID = scheduleTopic, plan.Level-1
		p = p.WithAllOf(r.Properties, message.RealTopic, message.RealQueue, message.TimerDue, message.DelayLevel,
			message.DelaySeconds, message.DelayMillis, message.DeliverAtMillis).WithInt(message.DelayLevel, int64(plan.Level))
	} else {
		held.Topic, held.QueueID = timerTopic, 0
		p = p.WithAllOf(r.Properties, message.RealTopic, message.RealQueue, message.TimerDue, message.TimerEnqueued, message.TimerDequeued)
	}
	t.properties = p.WithBytes(message.RealTopic, r.Topic).WithInt(message.RealQueue, int64(r.QueueID)).WithInt(message.TimerDue, plan.Due)
	held.Properties = t.properties
	tx.Append(&held)
	r.Position, r.QueueOffset, r.StoreTime = held.Position, held.QueueOffset, held.StoreTime
}

// Fire publishes a message that is due.
func (t *Timers) Fire(tx *store.Tx, d schedule.Deadline) error {
	topic := t.topics.InMove(tx, d.Topic)
	if topic == nil {
		t.board.Report(notices.Cause{Kind: notices.Undeliverable, Topic: string(d.Topic)},
			"a delayed message fell due after its topic %s was deleted, and is dropped", d.Topic)
		t.forget(tx, d)
		return nil
	}
	if err := t.held.Load(tx, d.Payload); errors.Is(err, store.ErrNoRecord) {
		t.board.Report(notices.Cause{Kind: notices.DamagedRecord, Topic: topic.Name},
			"the delayed message for %s that was stored at offset %d is lost to damage on the disk", topic.Name, d.ID)
		t.forget(tx, d)
		return nil
	} else if err != nil {
		return err
	}
	r := t.held.Record
	// hold wrote these last, so only the tail of the properties needs reading.
	rest, _ := r.Properties.CutLast()
	_, queue := rest.CutLast()
	if string(r.Topic) == topics.Timer {
		t.properties = append(t.properties[:0], r.Properties...).
			WithInt(message.TimerEnqueued, r.StoreTime).WithInt(message.TimerDequeued, tx.Now())
		rest = t.properties
	}
	r.Topic, r.QueueID, r.Properties = topic.NameBytes, topic.LandingQueue(queue), rest
	tx.Append(&r)
	t.forget(tx, d)
	return nil
}

// Moving records the new due time, so that the deadline can still be found from its record.
func (t *Timers) Moving(tx *store.Tx, d *schedule.Deadline) {
	d.Data = movedMark
	tx.Set(tables.MovedTimers.Key().Int(d.ID), tables.Key(nil).Int(d.Due))
}

// forget removes all but the deadline itself.
func (t *Timers) forget(tx *store.Tx, d schedule.Deadline) {
	if len(d.Data) > 0 {
		tx.Delete(tables.MovedTimers.Key().Int(d.ID))
	}
	t.pending.Add(tx, -1)
}

// Cancel drops a pending message for good.
func (t *Timers) Cancel(tx *store.Tx, d schedule.Deadline) {
	t.scheduler.Remove(tx, d.Due, d.ID)
	t.forget(tx, d)
	tx.Set(tables.RecalledTimers.Key().Int(d.ID), tables.Key(nil).Int(tx.Now()))
}

// IsHeld reports whether r is a record in which a delayed message waits, or waited.
func IsHeld(r *message.Record) bool {
	return string(r.Topic) == topics.Timer || string(r.Topic) == topics.Schedule
}

// DueOf returns the due time that a held record was given.
func DueOf(held *message.Record) int64 {
	_, text := held.Properties.CutLast()
	due, _ := strconv.ParseInt(string(text), 10, 64)
	return due
}

// Deadline returns the deadline of the held record with this id and DueOf, if it is still pending.
func (t *Timers) Deadline(tx *store.Tx, id, due int64) (schedule.Deadline, bool) {
	if d, pending := t.scheduler.Get(tx, due, id); pending {
		return d, true
	}
	value, moved := tx.Get(tables.MovedTimers.Key().Int(id))
	if reader := tables.Reader(value); moved {
		return t.scheduler.Get(tx, reader.Int(), id)
	}
	return schedule.Deadline{}, false
}

// RecalledAt returns when a held record was cancelled, if it was.
func (t *Timers) RecalledAt(tx *store.Tx, id int64) (at int64, recalled bool) {
	value, recalled := tx.Get(tables.RecalledTimers.Key().Int(id))
	if reader := tables.Reader(value); recalled {
		at = reader.Int()
	}
	return at, recalled
}

// Candidates visits the positions before end of the held records that are still in their queues.
func (t *Timers) Candidates(end int64, visit func(position int64) error) error {
	for _, q := range append(t.store.Queues(topics.Timer), t.store.Queues(topics.Schedule)...) {
		low, high, err := q.Bounds()
		if err != nil {
			return err
		}
		scanErr := q.Scan(low, high, func(_, position int64, _ uint32) bool {
			if position < end {
				err = visit(position)
			}
			return position < end && err == nil
		})
		if err := errors.Join(err, scanErr); err != nil {
			return err
		}
	}
	return nil
}

// Carry points the deadline of a held record, if that is pending, to the copy that keep makes.
func (t *Timers) Carry(tx *store.Tx, held *message.Record, position int64, keep func() int64) {
	if !IsHeld(held) {
		return
	}
	if d, pending := t.Deadline(tx, held.Position, DueOf(held)); pending && d.Payload == position {
		t.scheduler.Remove(tx, d.Due, d.ID)
		d.Payload = keep()
		t.scheduler.Add(tx, d)
	}
}

// Forget drops what is remembered of the records before end.
func (t *Timers) Forget(end int64) error { return tables.RecalledTimers.DeleteIDsBefore(t.store, end) }
