package txn

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

var halfTopic = []byte(topics.Half)

// Origin is who sent a half, and how.
type Origin struct {
	Group     []byte
	UniqueKey []byte
	Immunity  []byte // seconds until the first check, if the message says
	Sender    int64  // the serial of the client, which is asked first
}

// Prepare stores r as a half, and gives r the half's Position and QueueOffset.
// A resend of a half that is still open gets those of the first.
func (m *Manager) Prepare(tx *store.Tx, r *message.Record, origin Origin) error {
	current := m.parts.Settings()
	if current.RejectTransactionMessage {
		return refusal.Forbidden.Errorf("transactional messages are refused: rejectTransactionMessage is true")
	}
	if len(origin.Group) == 0 || len(origin.Group) > 255 || bytes.IndexByte(origin.Group, 0) >= 0 {
		return refusal.IllegalMessage.Errorf("a transactional message needs its producer group, of up to 255 characters, in the property %s", message.ProducerGroup)
	}
	// A resend may go to another queue, so that comes last, outside what is compared.
	content := m.properties[:0].
		WithAllOf(r.Properties, message.RealTopic, message.RealQueue, message.TransactionID, message.CheckTimes).
		WithBytes(message.TransactionID, origin.UniqueKey).WithBytes(message.RealTopic, r.Topic)
	t := Transaction{State: Open, Group: string(origin.Group), sender: origin.Sender,
		contentHash: int64(xxhash.Sum64(content) ^ uint64(r.BodyCRC))}

	if id, taken := m.contents.find(tx, t.contentHash); taken {
		if first, same := m.sameAs(tx, id, r.Body, content); same {
			first.sender = origin.Sender
			m.save(tx, &first, Open)
			r.Position, r.QueueOffset, r.QueueID = first.ID, first.queueOffset, int32(realQueue(&m.half.Record))
			return nil
		}
		t.contentHash = 0
	}

	half := *r
	m.properties = content.WithInt(message.RealQueue, int64(r.QueueID))
	half.Topic, half.QueueID, half.Properties = halfTopic, 0, m.properties
	half.SysFlag &^= message.TransactionMask
	tx.Append(&half)
	r.Position, r.QueueOffset = half.Position, half.QueueOffset

	t.ID, t.Payload, t.queueOffset = half.Position, half.Position, half.QueueOffset
	if t.contentHash != 0 {
		m.contents.add(tx, t.contentHash, t.ID)
	}
	m.wait(tx, &t, r.Topic, schedule.After(tx, firstCheckDelay(origin.Immunity, current.TransactionTimeOut)))
	m.save(tx, &t, 0)
	return nil
}

func (m *Manager) sameAs(tx *store.Tx, id int64, body []byte, content message.Properties) (Transaction, bool) {
	first, found := m.Get(tx, id)
	if !found || first.State != Open || m.half.Load(tx, first.Payload) != nil {
		return first, false
	}
	firstContent, _ := m.half.Properties.CutLast()
	return first, bytes.Equal(firstContent, content) && bytes.Equal(m.half.Body, body)
}

func firstCheckDelay(immunity []byte, usual time.Duration) time.Duration {
	if immunity == nil {
		return usual
	}
	seconds, err := strconv.ParseInt(string(immunity), 10, 64)
	if err != nil || seconds < 0 {
		return usual
	}
	return time.Duration(min(seconds, math.MaxInt32)) * time.Second
}

// destination splits a half's properties into the rest and the two that Prepare wrote last.
func destination(half *message.Record) (rest message.Properties, topic, queue []byte) {
	rest, queue = half.Properties.CutLast()
	rest, topic = rest.CutLast()
	return rest, topic, queue
}

func realQueue(half *message.Record) int {
	_, _, text := destination(half)
	queue, _ := strconv.Atoi(string(text))
	return queue
}
