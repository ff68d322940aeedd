package schedule

import (
	"bytes"
	"context"
	"math"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// FastForward makes the pending deadlines of a topic, or of all if topic is empty, due
// sooner, and returns once those that are now due have fired and are committed. The clock
// is left alone, so later deadlines take their full time.
func (s *Scheduler) FastForward(ctx context.Context, by time.Duration, topic string) error {
	if err := s.moveSooner(by.Milliseconds(), topic); err != nil {
		return err
	}
	if _, err := s.FireDue(ctx); err != nil {
		return err
	}
	return s.store.Commit(ctx, func(*store.Tx) error { return nil })
}

// Concerns reports whether a deadline is for a topic, or for a retry of one of its messages.
func (d *Deadline) Concerns(log store.Reader, topic string) bool {
	if topic == string(d.Topic) {
		return true
	}
	var held store.Message
	return bytes.HasPrefix(d.Topic, []byte(topics.RetryPrefix)) && held.Load(log, d.Payload) == nil &&
		string(held.Properties.Get(message.RetryTopic)) == topic
}

func (s *Scheduler) moveSooner(millis int64, topic string) error {
	// Nothing fires meanwhile, or a moved deadline could overtake one that is yet to move.
	s.firing.Lock()
	defer s.firing.Unlock()
	newest, err := s.store.Update(func(*store.Tx) error { return nil })
	var found batch
	from := deadlineKey(nil, math.MinInt64, 0)
	for more := true; more && err == nil; {
		_, err = s.store.PacedUpdate(func(tx *store.Tx) error {
			found.reset()
			tx.Scan(from, tables.Deadlines.Key().End(), func(key, value []byte) bool {
				found.add(key, value)
				return len(found.deadlines) < firingsPerMove
			})
			for _, d := range found.deadlines {
				if d.ID <= newest && (topic == "" || d.Concerns(tx, topic)) {
					s.Remove(tx, d.Due, d.ID)
					s.addMoved(tx, d, d.Due-millis)
				}
				from = deadlineKey(from, d.Due, d.ID+1)
			}
			more = len(found.deadlines) == firingsPerMove
			return nil
		})
	}
	return err
}
