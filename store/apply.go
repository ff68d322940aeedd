package store

import (
	"github.com/rocketlet/rocketlet/remoting/message"
)

// apply makes one entry of b take effect. It is the same live and in recovery,
// and reads no clock and no settings.
func (s *Store) apply(b *batch, kind entryKind, payload []byte, position int64) error {
	switch kind {
	case entryMessage, entryKept:
		var r message.Record
		if _, err := r.Decode(payload); err != nil {
			return err
		}
		if kind == entryKept {
			b.segment.keys.addRecord(&r, position)
			return nil
		}
		q, err := s.reach(b, r.Topic, r.QueueID, r.QueueOffset)
		if err != nil {
			return err
		}
		s.enqueue(b, q, &r, position)
	case entryInsert, entrySet:
		if len(payload) < 2 || int(be.Uint16(payload)) > len(payload)-2 {
			return errBadEntry
		}
		s.table.set(string(payload[2:]), int(be.Uint16(payload)), kind == entryInsert)
	case entryDelete:
		s.table.delete(payload)
	case entryDeleteBefore:
		if len(payload) < 2 {
			return errBadEntry
		}
		s.table.deleteBefore(string(payload))
	case entryTrim:
		if len(payload) < 12 {
			return errBadEntry
		}
		q := s.queues.ensure(payload[12:], int32(be.Uint32(payload)))
		q.raiseMin(int64(be.Uint64(payload[4:])))
		s.queues.markChanged(q)
	case entryBounds:
		if len(payload) < 20 {
			return errBadEntry
		}
		q, err := s.reach(b, payload[20:], int32(be.Uint32(payload)), int64(be.Uint64(payload[12:])))
		if err != nil {
			return err
		}
		q.raiseMin(int64(be.Uint64(payload[4:])))
	case entryLost:
	case entryDropTopic:
		s.queues.drop(string(payload))
	case entryExpire:
		if len(payload) != 8 {
			return errBadEntry
		}
		s.segments.start.Store(max(s.Start(), int64(be.Uint64(payload))))
		signal(s.checkpointer.wanted)
	default:
		return errBadEntry
	}
	return nil
}

// enqueue is the effect of a message. Tx.Append comes straight here, since it has the record decoded and its queue found.
func (s *Store) enqueue(b *batch, q *Queue, r *message.Record, position int64) {
	b.segment.oldest = min(b.segment.oldest, r.StoreTime) // a batch has the time of its latest move
	q.add(slot{position: position, tag: b.segment.keys.addRecord(r, position)})
	s.queues.markChanged(q)
	b.noteArrival(q)
}

func (b *batch) noteArrival(q *Queue) {
	if q.arrivalBatch != b.header.index {
		q.arrivalBatch, q.arrivalSlot = b.header.index, len(b.arrivals)
		b.arrivals = append(b.arrivals, arrival{queue: q})
	}
	b.arrivals[q.arrivalSlot].end = q.next()
}
