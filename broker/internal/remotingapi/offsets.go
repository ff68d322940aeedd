package remotingapi

import (
	"errors"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

func offsetResponse(offset int64) *remoting.Command { return success().WithInt("offset", offset) }

var errNoOffset = refusal.NotFound.Errorf("the group has no offset in this queue yet")

func (s *session) queryOffset(request *remoting.Command) error {
	fields := request.Reader()
	place := readPlace(&fields)
	if err := fields.Err(); err != nil {
		return err
	}
	if offset := s.core.Offsets.Get(place).Committed(); offset >= 0 {
		s.reply(request, offsetResponse(offset))
		return nil
	}
	if !fields.BoolOr("setZeroIfNotFound", true) {
		return errNoOffset
	}
	s.leaveLoop(request, route{essential: true, offLoop: func(*session, *remoting.Command) (*remoting.Command, error) {
		offset, decided, err := s.core.Consumers.Start(place, s.client)
		if err == nil && !decided {
			err = errNoOffset
		}
		return offsetResponse(offset), err
	}})
	return nil
}

func (s *session) updateOffset(request *remoting.Command) error {
	fields := request.Reader()
	place, offset := readPlace(&fields), fields.Int64("commitOffset")
	if err := fields.Err(); err != nil {
		return refusal.Invalid.Errorf("%v", err) // Apache checks these fields itself, and so has a code for them
	}
	position, err := s.core.Consumers.Commit(place, offset)
	return s.succeedOnCommit(request, position, err)
}

// readQueue returns nil for an unknown queue, which reads as empty.
func (s *session) readQueue(fields *remoting.FieldReader) *store.Queue {
	return s.core.Store.Queue(fields.String("topic"), fields.Int32("queueId"))
}

func (s *session) maxOffset(request *remoting.Command) error {
	fields := request.Reader()
	q := s.readQueue(&fields)
	if fields.Err() == nil {
		s.reply(request, offsetResponse(q.Max()))
	}
	return fields.Err()
}

func (s *session) minOffset(request *remoting.Command) error {
	fields := request.Reader()
	low, _, err := s.readQueue(&fields).Bounds()
	if err = errors.Join(fields.Err(), err); err == nil {
		s.reply(request, offsetResponse(low))
	}
	return err
}

// searchOffset finds the first message stored at or after a time or, with the upper boundary, the last at or before it.
func (s *session) searchOffset(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	q, time := s.readQueue(&fields), fields.Int64("timestamp")
	if err := fields.Err(); err != nil {
		return nil, err
	}
	if !strings.EqualFold(fields.OptionalString("boundaryType"), "UPPER") {
		offset, err := s.core.Consumers.OffsetAt(q, time)
		return offsetResponse(offset), err
	}
	after, err := s.core.Consumers.OffsetAt(q, max(time, time+1))
	low, _, boundsErr := q.Bounds()
	return offsetResponse(max(low, after-1)), errors.Join(err, boundsErr)
}

func (s *session) earliestStoreTime(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	q := s.readQueue(&fields)
	low, _, err := q.Bounds()
	if err := errors.Join(fields.Err(), err); err != nil {
		return nil, err
	}
	time, err := s.core.Consumers.StoreTime(q, low)
	if errors.Is(err, store.ErrNoRecord) {
		time, err = -1, nil
	}
	return success().WithInt("timestamp", time), err
}

// resetOffsets works on the broker's side, so the group may be offline.
func (s *session) resetOffsets(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	name, group := fields.String("topic"), fields.String("group")
	time, only, exact := fields.Int64Or("timestamp", -1), fields.Int32Or("queueId", -1), fields.Int64Or("offset", -1)
	if err := fields.Err(); err != nil {
		return nil, err
	}
	topic, err := s.core.Topics.Require(name)
	if err != nil {
		return nil, err
	}
	offsets, err := s.core.Consumers.OffsetsAt(s.ctx, topic, time)
	if err != nil {
		return nil, err
	}
	if only >= topic.ReadQueues {
		return nil, refusal.Failed.Errorf("the topic %s has no queue %d", name, only)
	} else if only >= 0 {
		offsets = map[int32]int64{only: offsets[only]}
	}
	if only >= 0 && exact >= 0 {
		low, high, err := s.core.Store.Queue(name, only).Bounds()
		if err != nil {
			return nil, err
		}
		if exact < low || exact > high+1 {
			return nil, refusal.Failed.Errorf("the offset %d is outside the queue, which runs from %d to %d", exact, low, high)
		}
		offsets[only] = min(exact, high)
	}
	body := remoting.OffsetTable{Offsets: remoting.QueueMap[int64]{}}
	for queue, offset := range offsets {
		body.Offsets[s.queueName(name, queue)] = offset
	}
	return remoting.JSONResponse(body), s.core.ResetOffsets(s.ctx, group, name, offsets)
}
