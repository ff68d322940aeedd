package remoting

// The bits of a topic's permission.
const (
	PermInherit = 1
	PermWrite   = 2
	PermRead    = 4
)

// SingleTag is the topic filter type that every client sends.
const SingleTag = "SINGLE_TAG"

// TopicConfig is a topic as one broker has it.
type TopicConfig struct {
	TopicName       string        `json:"topicName"`
	ReadQueueNums   int32         `json:"readQueueNums"`
	WriteQueueNums  int32         `json:"writeQueueNums"`
	Perm            int32         `json:"perm"`
	TopicFilterType string        `json:"topicFilterType,omitempty"` // Java takes a missing one as SINGLE_TAG
	TopicSysFlag    int32         `json:"topicSysFlag"`
	Order           bool          `json:"order"`
	Attributes      Table[string] `json:"attributes"`
}

// DataVersion tells one state of a table from another.
type DataVersion struct {
	// Counter must fit 32 bits for the Go client's admin package.
	Counter      int64 `json:"counter"`
	StateVersion int64 `json:"stateVersion"`
	Timestamp    int64 `json:"timestamp"`
}

// TopicConfigTable is all of a broker's topics: the response body of GET_ALL_TOPIC_CONFIG, and part of a registration.
type TopicConfigTable struct {
	DataVersion DataVersion        `json:"dataVersion"`
	Topics      Table[TopicConfig] `json:"topicConfigTable"`
}

// TopicList is the response body of the requests that list topics.
type TopicList struct {
	Topics     List[string] `json:"topicList"`
	BrokerAddr string       `json:"brokerAddr,omitempty"`
}
