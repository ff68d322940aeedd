package api

import "time"

// Message is one stored record. A message that is held, retried or dead-lettered has several, all with one ID.
type Message struct {
	ID          string `json:"id"`       // The unique key, which clients call the message id.
	OffsetID    string `json:"offsetId"` // Names this record alone.
	Topic       string `json:"topic"`
	RealTopic   string `json:"realTopic,omitempty"` // For a half, a held message, a retry or a dead letter: the topic that the producer sent to.
	Queue       int32  `json:"queue"`
	QueueOffset int64  `json:"queueOffset"`

	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Properties map[string]string `json:"properties"`

	Body        string `json:"body"`                  // The body if it is UTF-8, unpacked if the producer compressed it.
	Binary      []byte `json:"bodyBase64,omitempty"`  // The body if it is not UTF-8.
	BodyCut     bool   `json:"bodyCut,omitempty"`     // The body is longer than what is shown.
	StoredBytes int    `json:"storedBytes"`           // The size of the body as stored.
	Compression string `json:"compression,omitempty"` // zlib, lz4 or zstd.

	ReconsumeTimes int32     `json:"reconsumeTimes"`
	BornHost       string    `json:"bornHost,omitempty"`
	BornTime       time.Time `json:"bornTime"`
	StoreTime      time.Time `json:"storeTime"`
}

// Order is the direction of a list of messages.
type Order string

// The orders.
const (
	NewestFirst Order = "newest"
	OldestFirst Order = "oldest"
)

// Match selects the messages that meet every condition that is set.
type Match struct {
	Topic        string    `json:"topic,omitempty"`        // Empty means every topic.
	System       bool      `json:"system,omitempty"`       // Without a topic, include the broker's own, where halves and delayed messages wait.
	DeadLetters  bool      `json:"deadLetters,omitempty"`  // Only dead letters.
	Group        string    `json:"group,omitempty"`        // With deadLetters, only those of this consumer group.
	ID           string    `json:"id,omitempty"`           // A message id or an offset id.
	Key          string    `json:"key,omitempty"`          // One of the message's keys.
	Tag          string    `json:"tag,omitempty"`          // The message's tag.
	BodyContains string    `json:"bodyContains,omitempty"` // Text in the body.
	From         time.Time `json:"from,omitzero"`          // The earliest store time.
	To           time.Time `json:"to,omitzero"`            // The latest store time.
}

// MessageQuery asks for a page of messages.
type MessageQuery struct {
	Match
	Paging
	Order     Order    `json:"order,omitempty"`     // Newest first by default.
	Wait      Duration `json:"wait,omitempty"`      // With order=oldest, how long to wait for a match before returning an empty page.
	BodyLimit int      `json:"bodyLimit,omitempty"` // Bytes of each body to show: 65536 by default, at most 8388608.
}

// MessagePage is a page of messages.
type MessagePage struct {
	Page[Message]
	Tail string `json:"tail"` // The cursor that, with order=oldest, gives what was stored after this page.
}

// MessageWait asks to wait until messages that match are stored. Those stored already count.
type MessageWait struct {
	Match
	Count   int      `json:"count,omitempty"`   // How many: 1 by default, at most 1000.
	Timeout Duration `json:"timeout,omitempty"` // 10s by default, at most 5m.
}

// MessageRef names a message.
type MessageRef struct {
	ID string `json:"id"` // A message id or an offset id.
}

// MessageDetail is a record with what has become of it.
type MessageDetail struct {
	Message     Message      `json:"message"`
	Transaction *Transaction `json:"transaction,omitempty"` // For a half, or the message that its commit published.
	Timer       *Timer       `json:"timer,omitempty"`       // For a record in which a delayed message waits, or waited.
	Deliveries  []Delivery   `json:"deliveries"`            // One for each group that reads the topic.
}

// DeliveryState is how far a group has come with a message.
type DeliveryState string

// The delivery states.
const (
	Waiting   DeliveryState = "waiting"
	Delivered DeliveryState = "delivered"
	Consumed  DeliveryState = "consumed"
	Filtered  DeliveryState = "filtered"
)

// Delivery is one group's progress with one record.
type Delivery struct {
	Group string        `json:"group"`
	State DeliveryState `json:"state"` // Consumed means that the group's offset has passed the record, as it also does when a retry is scheduled.
}

// TransactionState is where a transaction stands.
type TransactionState string

// The transaction states.
const (
	Open       TransactionState = "open"
	Parked     TransactionState = "parked"
	Doubted    TransactionState = "doubted"
	Committed  TransactionState = "committed"
	RolledBack TransactionState = "rolled-back"
)

// Transaction is a half message and its history.
type Transaction struct {
	Half   Message            `json:"half"`
	Topic  string             `json:"topic"`
	Group  string             `json:"group"` // The producer group.
	State  TransactionState   `json:"state"` // Parked has run out of checks. Doubted was rolled back by a check. The producer's commit still publishes both.
	Checks int                `json:"checks"`
	Due    time.Time          `json:"due,omitzero"` // The next check, or when a parked or doubted one lapses. Absent while there is nobody to ask.
	Events []TransactionEvent `json:"events"`
}

// TransactionEvent is one step of a transaction.
type TransactionEvent struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`              // checked, answered, parked, resumed or lapsed.
	Verdict string    `json:"verdict,omitempty"` // For an answer: commit, rollback or unknown.
	Source  string    `json:"source,omitempty"`  // For an answer: producer, check or operator.
}

// TransactionQuery asks for a page of unsettled transactions, oldest first.
type TransactionQuery struct {
	State TransactionState `json:"state,omitempty"` // Open (the default), parked or doubted.
	Topic string           `json:"topic,omitempty"`
	Group string           `json:"group,omitempty"` // The producer group.
	Paging
}

// TimerState is where a delayed message stands.
type TimerState string

// The timer states.
const (
	Pending   TimerState = "pending"
	Fired     TimerState = "fired"
	Cancelled TimerState = "cancelled"
)

// Timer is a message that waits for a delay level, a deliver time or its retry.
type Timer struct {
	Message Message    `json:"message"`
	Topic   string     `json:"topic"`           // Where it will be published. For a retry, the group's retry topic.
	Level   int        `json:"level,omitempty"` // The delay level, if it has one.
	Due     time.Time  `json:"due"`
	State   TimerState `json:"state"`
}

// TimerQuery asks for a page of pending timers, soonest first.
type TimerQuery struct {
	Topic string `json:"topic,omitempty"` // Includes the retries of the topic's messages.
	Paging
}
