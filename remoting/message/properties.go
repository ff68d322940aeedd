package message

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
)

// Property names that brokers and clients act on.
const (
	Tags            = "TAGS"
	Keys            = "KEYS"
	UniqueKey       = "UNIQ_KEY"
	Wait            = "WAIT"
	Cluster         = "CLUSTER"
	Region          = "MSG_REGION"
	TraceOn         = "TRACE_ON"
	RealTopic       = "REAL_TOPIC"
	RealQueue       = "REAL_QID"
	RetryTopic      = "RETRY_TOPIC"
	OriginMessageID = "ORIGIN_MESSAGE_ID"
	DelayLevel      = "DELAY"
	DeliverAtMillis = "TIMER_DELIVER_MS"
	DelayMillis     = "TIMER_DELAY_MS"
	DelaySeconds    = "TIMER_DELAY_SEC"
	TimerDue        = "TIMER_OUT_MS"
	TimerEnqueued   = "TIMER_ENQUEUE_MS"
	TimerDequeued   = "TIMER_DEQUEUE_MS"
	TimerDeleteKey  = "TIMER_DEL_UNIQKEY"
	Transactional   = "TRAN_MSG"
	ProducerGroup   = "PGROUP"
	TransactionID   = "__transactionId__"
	CheckTimes      = "TRANSACTION_CHECK_TIMES"
	CheckImmunity   = "CHECK_IMMUNITY_TIME_IN_SECONDS"
	ReplyToClient   = "REPLY_TO_CLIENT"
	PushReplyTime   = "PUSH_REPLY_TIME"
	Priority        = "_SYS_MSG_PRIORITY_"
	ShardingKey     = "__SHARDINGKEY"
	LiteTopic       = "__LITE_TOPIC"
	PopReceipt      = "POP_CK"
)

const (
	nameEnd  = 1
	valueEnd = 2
)

// Properties is a message's property string: name, 0x01, value, 0x02, repeated.
// The last 0x02 is optional when reading. The With methods append in place.
type Properties []byte

// Next returns the first pair and what follows it. A pair that clients would
// drop, for want of a name or a value, has a nil name.
func (p Properties) Next() (name, value []byte, rest Properties) {
	pair := []byte(p)
	if end := bytes.IndexByte(p, valueEnd); end >= 0 {
		pair, rest = p[:end], p[end+1:]
	}
	split := bytes.IndexByte(pair, nameEnd)
	if split <= 0 || split == len(pair)-1 {
		return nil, nil, rest
	}
	return pair[:split], pair[split+1:], rest
}

// CutLast splits off the value of the last pair, in properties that the With methods built.
func (p Properties) CutLast() (before Properties, value []byte) {
	p = bytes.TrimSuffix(p, []byte{valueEnd})
	start := bytes.LastIndexByte(p, valueEnd) + 1
	_, value, _ = p[start:].Next()
	return p[:start:start], value
}

// All yields each name and value.
func (p Properties) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := p; len(rest) > 0; {
			var name, value []byte
			if name, value, rest = rest.Next(); name != nil && !yield(name, value) {
				return
			}
		}
	}
}

// Get returns the value of a property, or nil. As in clients, the last of a repeated name wins.
func (p Properties) Get(wanted string) (found []byte) {
	for name, value := range p.All() {
		if string(name) == wanted {
			found = value
		}
	}
	return found
}

// Map copies the properties into a map.
func (p Properties) Map() map[string]string {
	all := map[string]string{}
	for name, value := range p.All() {
		all[string(name)] = string(value)
	}
	return all
}

// With appends a pair.
func (p Properties) With(name, value string) Properties {
	return append(append(append(append(p, name...), nameEnd), value...), valueEnd)
}

// WithBytes appends a pair.
func (p Properties) WithBytes(name string, value []byte) Properties {
	return append(append(append(append(p, name...), nameEnd), value...), valueEnd)
}

// WithInt appends a pair whose value is a decimal number.
func (p Properties) WithInt(name string, value int64) Properties {
	return append(strconv.AppendInt(append(append(p, name...), nameEnd), value, 10), valueEnd)
}

// WithPair appends a pair as Next returned it.
func (p Properties) WithPair(name, value []byte) Properties {
	return append(append(append(append(p, name...), nameEnd), value...), valueEnd)
}

// WithAllOf appends the pairs of source, apart from those named.
func (p Properties) WithAllOf(source Properties, except ...string) Properties {
	for name, value := range source.All() {
		if !slices.ContainsFunc(except, func(excepted string) bool { return excepted == string(name) }) {
			p = p.WithPair(name, value)
		}
	}
	return p
}
