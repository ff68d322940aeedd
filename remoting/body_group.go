package remoting

import "encoding/json"

// SubscriptionGroupConfig is a consumer group's settings.
type SubscriptionGroupConfig struct {
	GroupName                      string           `json:"groupName"`
	ConsumeEnable                  bool             `json:"consumeEnable"`
	ConsumeFromMinEnable           bool             `json:"consumeFromMinEnable"`
	ConsumeBroadcastEnable         bool             `json:"consumeBroadcastEnable"`
	ConsumeMessageOrderly          bool             `json:"consumeMessageOrderly"`
	RetryQueueNums                 int32            `json:"retryQueueNums"`
	RetryMaxTimes                  int32            `json:"retryMaxTimes"`
	GroupRetryPolicy               GroupRetryPolicy `json:"groupRetryPolicy"`
	BrokerID                       int64            `json:"brokerId"`
	WhichBrokerWhenConsumeSlowly   int64            `json:"whichBrokerWhenConsumeSlowly"`
	NotifyConsumerIDsChangedEnable bool             `json:"notifyConsumerIdsChangedEnable"`
	GroupSysFlag                   int32            `json:"groupSysFlag"`
	ConsumeTimeoutMinute           int32            `json:"consumeTimeoutMinute"`
	Attributes                     Table[string]    `json:"attributes"`
}

// GroupRetryPolicy says how long a failed message waits. Type is CUSTOMIZED or EXPONENTIAL.
type GroupRetryPolicy struct {
	Type        string                  `json:"type"`
	Customized  *CustomizedRetryPolicy  `json:"customizedRetryPolicy,omitempty"`
	Exponential *ExponentialRetryPolicy `json:"exponentialRetryPolicy,omitempty"`
}

// CustomizedRetryPolicy lists the waits, in milliseconds.
type CustomizedRetryPolicy struct {
	Next List[int64] `json:"next"`
}

// ExponentialRetryPolicy multiplies the wait, in milliseconds, up to a maximum.
type ExponentialRetryPolicy struct {
	Initial    int64 `json:"initial"`
	Max        int64 `json:"max"`
	Multiplier int64 `json:"multiplier"`
}

// NewSubscriptionGroupConfig returns Apache's defaults.
func NewSubscriptionGroupConfig(name string) SubscriptionGroupConfig {
	return SubscriptionGroupConfig{
		GroupName:                      name,
		ConsumeEnable:                  true,
		ConsumeFromMinEnable:           true,
		ConsumeBroadcastEnable:         true,
		RetryQueueNums:                 1,
		RetryMaxTimes:                  16,
		GroupRetryPolicy:               GroupRetryPolicy{Type: "CUSTOMIZED"},
		WhichBrokerWhenConsumeSlowly:   1,
		NotifyConsumerIDsChangedEnable: true,
		ConsumeTimeoutMinute:           15,
	}
}

// UnmarshalJSON gives absent fields their defaults, as Java does.
func (g *SubscriptionGroupConfig) UnmarshalJSON(data []byte) error {
	type plain SubscriptionGroupConfig
	*g = NewSubscriptionGroupConfig("")
	return json.Unmarshal(data, (*plain)(g))
}

// SubscriptionGroupTable is the response body of GET_ALL_SUBSCRIPTIONGROUP_CONFIG.
type SubscriptionGroupTable struct {
	DataVersion DataVersion                    `json:"dataVersion"`
	Groups      Table[SubscriptionGroupConfig] `json:"subscriptionGroupTable"`
	Forbidden   Table[Table[int32]]            `json:"forbiddenTable"`
}
