package produce

import (
	"math/rand/v2"
	"net/netip"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// firstRetryLevel is the delay level of a first retry. Each later one takes the next.
const firstRetryLevel = 3

// Failure is a consumer's report that it could not handle a message.
type Failure struct {
	Group string
	// Level is the delay before the next try: 0 lets the broker choose, and a negative one gives up.
	Level int32
	// MaxReconsumeTimes is the consumer's limit. Negative means the group's own.
	MaxReconsumeTimes int32
	// Host is the store host in the offset id that the consumer saw.
	Host netip.AddrPort
}

// SendBack copies a message to its group's retry topic after a delay, or to the
// dead-letter topic once its retries are used up. It returns the position to wait for.
func (p *Parts) SendBack(failed *message.Record, failure Failure) (int64, error) {
	return p.Store.PacedUpdate(func(tx *store.Tx) error {
		group, err := p.Groups.Ensure(tx, failure.Group)
		if err != nil {
			return err
		}
		// With no retry queue Apache drops the message. It is kept as a dead letter instead.
		if failure.Level < 0 || failed.ReconsumeTimes >= retryLimit(group, failure.MaxReconsumeTimes) || group.RetryQueues <= 0 {
			return p.DeadLetter(tx, group, failed, failure.Host)
		}
		if failure.Level == 0 {
			failure.Level = firstRetryLevel + min(max(failed.ReconsumeTimes, 0), topics.MaxQueues)
		}
		topic, err := p.Topics.Ensure(tx, group.RetryTopic(), group.RetryQueues)
		if err != nil {
			return err
		}
		return p.publishCopy(tx, topic, failed, failure.Host, p.Timers.AtLevel(tx, failure.Level))
	})
}

// DeadLetter copies a message to its group's dead-letter topic.
func (p *Parts) DeadLetter(tx *store.Tx, group *groups.Group, failed *message.Record, host netip.AddrPort) error {
	topic, err := p.Topics.Ensure(tx, group.DeadLetterTopic(), 1)
	if err != nil {
		return err
	}
	return p.publishCopy(tx, topic, failed, host, timer.Plan{})
}

func (p *Parts) publishCopy(tx *store.Tx, topic *topics.Topic, failed *message.Record, host netip.AddrPort, plan timer.Plan) error {
	if topic.Permission&topics.Write == 0 || topic.WriteQueues == 0 {
		return refusal.Forbidden.Errorf("the topic %s is not writable", topic.Name)
	}
	properties := make(message.Properties, 0, len(failed.Properties)+256).
		WithAllOf(failed.Properties, message.DelayLevel, message.Wait).With(message.Wait, "false").WithInt(message.DelayLevel, int64(plan.Level))
	if properties.Get(message.RetryTopic) == nil {
		properties = properties.WithBytes(message.RetryTopic, failed.Topic)
	}
	if properties.Get(message.OriginMessageID) == nil {
		properties = properties.WithBytes(message.OriginMessageID, message.AppendOffsetID(nil, host, failed.Position))
	}
	r := *failed
	r.Topic, r.QueueID, r.Properties, r.PreparedPosition = topic.NameBytes, rand.Int32N(topic.WriteQueues), properties, 0
	r.ReconsumeTimes++
	p.Timers.Publish(tx, &r, plan)
	return nil
}

// routeRetry handles a plain send to a retry topic, which clients fall back on, and with which
// orderly consumers give up. It reports whether the send was turned into a dead letter.
func (s *Sender) routeRetry(tx *store.Tx, send *Send) (exhausted bool, err error) {
	name, _ := topics.RetryGroup(string(send.Topic))
	group, err := s.parts.Groups.Ensure(tx, name)
	if err != nil {
		return false, err
	}
	if send.ReconsumeTimes <= retryLimit(group, send.MaxReconsumeTimes) && !s.parts.Locks.AnyHeld(tx, name) {
		topic, err := s.parts.Topics.Ensure(tx, group.RetryTopic(), max(1, group.RetryQueues))
		if err == nil && send.QueueID >= topic.WriteQueues {
			send.QueueID = -1 // the client went by the template's route
		}
		return false, err
	}
	topic, err := s.parts.Topics.Ensure(tx, group.DeadLetterTopic(), 1)
	if err != nil {
		return false, err
	}
	send.Topic, send.QueueID = topic.NameBytes, -1
	send.Properties = message.Properties(nil).WithAllOf(send.Properties, message.DelayLevel).WithInt(message.DelayLevel, -1)
	return true, nil
}

func retryLimit(group *groups.Group, requested int32) int32 {
	if requested < 0 {
		return group.RetryMaxTimes
	}
	return requested
}
