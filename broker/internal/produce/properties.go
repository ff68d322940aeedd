package produce

import (
	"bytes"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// Room is kept for the properties that checks, timers, retries and pops add later,
// so that an accepted message can always be moved. A retry has used some of it already.
const (
	reservedForMoves   = 1536
	reservedForRetries = 768
)

// Region is what the broker reports as its region.
const Region = "DefaultRegion"

// marks is what a message's properties ask of the broker. It aliases them.
type marks struct {
	timer         timer.Request
	uniqueKey     []byte
	producerGroup []byte
	immunity      []byte
	priority      []byte
	replyTo       []byte
	transactional bool
	sharded       bool
	lite          bool
}

// read notes the marks in one pass, and appends to dst the properties that are kept.
func (m *marks) read(dst, properties message.Properties) message.Properties {
	for name, value := range properties.All() {
		switch string(name) {
		case message.Tags, message.Keys, message.Wait:
		case message.UniqueKey:
			m.uniqueKey = value
		case message.Transactional:
			m.transactional = bytes.EqualFold(value, []byte("true"))
		case message.ProducerGroup:
			m.producerGroup = value
		case message.CheckImmunity:
			m.immunity = value
		case message.Priority:
			m.priority = value
		case message.ReplyToClient:
			m.replyTo = value
		case message.ShardingKey:
			m.sharded = true
		case message.LiteTopic:
			m.lite = true
		case message.Cluster, message.Region, message.TraceOn, message.PopReceipt, message.TimerDue:
			continue // a forwarded message brings these from its last trip
		default:
			m.timer.Observe(name, value)
		}
		dst = dst.WithPair(name, value)
	}
	return dst
}

func (m *marks) check(properties message.Properties, reserved int) error {
	if m.lite {
		return refusal.IllegalMessage.Errorf("lite topics are not supported, so the property %s cannot be honoured", message.LiteTopic)
	}
	if m.transactional {
		reserved += len(m.uniqueKey) // a half repeats it as its transaction id
	}
	if limit := message.MaxProperties - reserved; len(properties) > limit {
		return refusal.IllegalMessage.Errorf("the properties take %d bytes, and the limit is %d", len(properties), limit)
	}
	return nil
}
