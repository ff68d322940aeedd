package remoting

// HeartbeatData is the body of HEART_BEAT.
type HeartbeatData struct {
	ClientID    string             `json:"clientID"`
	Producers   List[ProducerData] `json:"producerDataSet"`
	Consumers   List[ConsumerData] `json:"consumerDataSet"`
	Fingerprint int32              `json:"heartbeatFingerprint"`
	// WithoutSub says that the subscriptions were left out, not that there are none.
	WithoutSub bool `json:"withoutSub"`
}

// ProducerData is one producer group of a client.
type ProducerData struct {
	GroupName string `json:"groupName"`
}

// ConsumerData is one consumer group of a client.
type ConsumerData struct {
	GroupName        string                 `json:"groupName"`
	ConsumeType      string                 `json:"consumeType"`
	MessageModel     string                 `json:"messageModel"`
	ConsumeFromWhere string                 `json:"consumeFromWhere"`
	UnitMode         bool                   `json:"unitMode"`
	Subscriptions    List[SubscriptionData] `json:"subscriptionDataSet"`
}

// The values of the enumerations in [ConsumerData] and [SubscriptionData].
const (
	ConsumePassively = "CONSUME_PASSIVELY" // push
	ConsumeActively  = "CONSUME_ACTIVELY"  // pull
	ConsumePop       = "CONSUME_POP"

	Clustering   = "CLUSTERING"
	Broadcasting = "BROADCASTING"

	ConsumeFromLastOffset  = "CONSUME_FROM_LAST_OFFSET"
	ConsumeFromFirstOffset = "CONSUME_FROM_FIRST_OFFSET"
	ConsumeFromTimestamp   = "CONSUME_FROM_TIMESTAMP"

	ExpressionTag   = "TAG"
	ExpressionSQL92 = "SQL92"
)

// SubscriptionData is a subscription to one topic. It leaves out codeSet, whose type and hashes differ between Java and Go.
type SubscriptionData struct {
	Topic     string `json:"topic"`
	SubString string `json:"subString"`
	// ExpressionType may be empty from Go, which means TAG.
	ExpressionType string `json:"expressionType"`
	// Tags is for display. Filter by SubString.
	Tags List[string] `json:"tagsSet"`
	// SubVersion is in milliseconds from Java and in nanoseconds from Go.
	SubVersion      int64 `json:"subVersion"`
	ClassFilterMode bool  `json:"classFilterMode"`
}

// CheckClientRequest is the body of CHECK_CLIENT_CONFIG.
type CheckClientRequest struct {
	ClientID     string           `json:"clientId"`
	Group        string           `json:"group"`
	Subscription SubscriptionData `json:"subscriptionData"`
}

// ConsumerList is the response body of GET_CONSUMER_LIST_BY_GROUP.
type ConsumerList struct {
	ClientIDs List[string] `json:"consumerIdList"`
}
