package api

import "time"

// Overview is the broker at a glance. Two of them give rates.
type Overview struct {
	Mode       string    `json:"mode"` // dev, which has the test controls, or durable.
	Cluster    string    `json:"cluster"`
	Broker     string    `json:"broker"`
	Replicated bool      `json:"replicated,omitempty"` // It leads a replica group.
	Started    time.Time `json:"started"`
	Now        time.Time `json:"now"`

	Sent     Traffic `json:"sent"`
	Consumed Traffic `json:"consumed"` // Handed to consumers, once for each group.

	PendingTimers       int64     `json:"pendingTimers"`
	OpenTransactions    int64     `json:"openTransactions"`
	ParkedTransactions  int64     `json:"parkedTransactions"`
	DoubtedTransactions int64     `json:"doubtedTransactions"`
	OldestOpen          time.Time `json:"oldestOpenTransaction,omitzero"`

	StoredBytes int64 `json:"storedBytes"`
	FreeBytes   int64 `json:"freeBytes"` // Room on the disk, or -1 if it cannot be measured.

	Topics  int `json:"topics"` // Without system and retry topics.
	Groups  int `json:"groups"`
	Clients int `json:"clients"`
	Notices int `json:"notices"`
	Faults  int `json:"faults"`
}

// Traffic counts since the broker started.
type Traffic struct {
	Messages int64 `json:"messages"`
	Bytes    int64 `json:"bytes"`
}

// TopicKind is what a topic is for.
type TopicKind string

// The kinds of topic.
const (
	UserTopic       TopicKind = "user"
	RetryTopic      TopicKind = "retry"
	DeadLetterTopic TopicKind = "dead-letter"
	SystemTopic     TopicKind = "system"
)

// Topic is a topic's settings and size.
type Topic struct {
	Name        string    `json:"name"`
	Kind        TopicKind `json:"kind"`
	Type        string    `json:"type,omitempty"` // The declared message type, such as FIFO.
	ReadQueues  int32     `json:"readQueues"`
	WriteQueues int32     `json:"writeQueues"`
	Permission  int32     `json:"permission"` // 4 to read, 2 to write, 6 both.
	Messages    int64     `json:"messages"`   // How many it holds now.
	Sent        Traffic   `json:"sent"`
	Queues      []Queue   `json:"queues,omitempty"` // Only when one topic is asked for.
	Groups      []string  `json:"groups,omitempty"` // Those that read it. Only when one topic is asked for.
}

// Queue holds the offsets from Min up to, but not including, Max.
type Queue struct {
	ID  int32 `json:"id"`
	Min int64 `json:"min"`
	Max int64 `json:"max"`
}

// TopicQuery asks for a page of topics, by name.
type TopicQuery struct {
	Contains string    `json:"contains,omitempty"` // Part of the name, in any case.
	Kind     TopicKind `json:"kind,omitempty"`     // Every kind by default.
	Paging
}

// TopicRef names a topic.
type TopicRef struct {
	Topic string `json:"topic"`
}

// Group is a consumer group.
type Group struct {
	Name        string       `json:"name"`
	Lag         int64        `json:"lag"` // Messages that the group has not finished, in all its topics.
	DeadLetters int64        `json:"deadLetters"`
	Consumed    Traffic      `json:"consumed"`
	Topics      []string     `json:"topics"`
	Members     []Member     `json:"members"`
	Queues      []GroupQueue `json:"queues,omitempty"` // Only when one group is asked for.
}

// Member is a connected consumer.
type Member struct {
	ClientID      string         `json:"clientId"`
	Address       string         `json:"address"`
	Language      string         `json:"language"`
	Mode          string         `json:"mode"` // push, pull or pop.
	Broadcast     bool           `json:"broadcast"`
	Subscriptions []Subscription `json:"subscriptions"`
}

// Subscription is a member's interest in a topic.
type Subscription struct {
	Topic      string `json:"topic"`
	Kind       string `json:"kind"` // TAG or SQL92.
	Expression string `json:"expression"`
	Error      string `json:"error,omitempty"` // Why the expression cannot be used.
}

// GroupQueue is a group's place in one queue.
type GroupQueue struct {
	Topic string `json:"topic"`
	Queue
	Committed int64 `json:"committed"` // Where the group resumes, or -1 if it has not said.
	Lag       int64 `json:"lag"`
}

// GroupQuery asks for a page of consumer groups, by name.
type GroupQuery struct {
	Contains string `json:"contains,omitempty"` // Part of the name, in any case.
	Paging
}

// GroupRef names a consumer group.
type GroupRef struct {
	Group string `json:"group"`
}

// GroupWait asks to wait until a group has read a topic and has no lag.
type GroupWait struct {
	Group   string   `json:"group"`
	Topic   string   `json:"topic,omitempty"`   // By default, all the group's topics.
	Timeout Duration `json:"timeout,omitempty"` // 10s by default, at most 5m.
}

// Client is a connection, or a gRPC client.
type Client struct {
	ID             string    `json:"id,omitempty"` // Absent until its first heartbeat.
	Address        string    `json:"address"`
	Language       string    `json:"language,omitempty"`
	Version        int32     `json:"version,omitempty"`
	Heartbeat      time.Time `json:"heartbeat,omitzero"`
	ProducerGroups []string  `json:"producerGroups,omitempty"`
	ConsumerGroups []string  `json:"consumerGroups,omitempty"`
}

// Notice says why something surprising happened. There is one for each cause.
type Notice struct {
	Kind  string    `json:"kind"` // Such as subscriptions-differ or nobody-to-ask.
	Topic string    `json:"topic,omitempty"`
	Group string    `json:"group,omitempty"`
	Text  string    `json:"text"`
	Count int64     `json:"count"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}
