package remoting

import (
	"cmp"
	"encoding/json"
	"strconv"
)

// MessageQueue names one queue of a topic on one broker.
type MessageQueue struct {
	BrokerName string `json:"brokerName"`
	QueueID    int32  `json:"queueId"`
	Topic      string `json:"topic"`
}

// Compare orders queues as Java does: by topic, broker and id.
func (q MessageQueue) Compare(other MessageQueue) int {
	return cmp.Or(cmp.Compare(q.Topic, other.Topic), cmp.Compare(q.BrokerName, other.BrokerName), cmp.Compare(q.QueueID, other.QueueID))
}

func (q MessageQueue) keyText() []byte { return q.AppendKey(nil) }

// AppendKey appends the queue as the key of a [QueueMap].
func (q MessageQueue) AppendKey(dst []byte) []byte {
	text := AppendJSONString(append(dst, `{"brokerName":`...), q.BrokerName)
	text = strconv.AppendInt(append(text, `,"queueId":`...), int64(q.QueueID), 10)
	return append(AppendJSONString(append(text, `,"topic":`...), q.Topic), '}')
}

// QueueMap is a map that travels with objects as its keys. Use it only through [MarshalBody] and [UnmarshalBody].
type QueueMap[V any] map[MessageQueue]V

// MarshalJSON is a step of [MarshalBody].
func (m QueueMap[V]) MarshalJSON() ([]byte, error) {
	return marshalBareKeys(m, MessageQueue.Compare, MessageQueue.keyText)
}

// UnmarshalJSON is a step of [UnmarshalBody].
func (m *QueueMap[V]) UnmarshalJSON(data []byte) error {
	var byText map[string]V
	if err := json.Unmarshal(data, &byText); err != nil {
		return err
	}
	*m = make(QueueMap[V], len(byText))
	for text, value := range byText {
		var queue MessageQueue
		if err := json.Unmarshal([]byte(text), &queue); err != nil {
			return err
		}
		(*m)[queue] = value
	}
	return nil
}

// List is a slice that is written as [] when nil: clients walk lists without checking for null.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return json.Marshal([]T(l))
}

// Table is a map that is written as {} when nil, for the same reason as [List].
type Table[V any] map[string]V

// MarshalJSON implements json.Marshaler.
func (t Table[V]) MarshalJSON() ([]byte, error) {
	if t == nil {
		return []byte("{}"), nil
	}
	return json.Marshal(map[string]V(t))
}

// KVTable is a body of plain keys and values, such as runtime information or a KV namespace.
type KVTable struct {
	Table Table[string] `json:"table"`
}

// LockBatchRequest is the body of LOCK_BATCH_MQ and UNLOCK_BATCH_MQ.
type LockBatchRequest struct {
	ConsumerGroup  string             `json:"consumerGroup"`
	ClientID       string             `json:"clientId"`
	OnlyThisBroker bool               `json:"onlyThisBroker"`
	Queues         List[MessageQueue] `json:"mqSet"`
}

// LockBatchResponse lists the queues that were granted.
type LockBatchResponse struct {
	Locked List[MessageQueue] `json:"lockOKMQSet"`
}

// OffsetTable is the body of RESET_CONSUMER_CLIENT_OFFSET, and of the response to INVOKE_BROKER_TO_RESET_OFFSET.
type OffsetTable struct {
	Offsets QueueMap[int64] `json:"offsetTable"`
}
