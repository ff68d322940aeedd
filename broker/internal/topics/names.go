package topics

import (
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
)

// The topics that the broker itself keeps.
const (
	Template    = "TBW102" // producers send through its route while their own topic has none
	Half        = "RMQ_SYS_TRANS_HALF_TOPIC"
	Op          = "RMQ_SYS_TRANS_OP_HALF_TOPIC"
	Parked      = "TRANS_CHECK_MAX_TIME_TOPIC"
	Schedule    = "SCHEDULE_TOPIC_XXXX"
	Timer       = "rmq_sys_wheel_timer"
	SelfTest    = "SELF_TEST_TOPIC"
	OffsetMoved = "OFFSET_MOVED_EVENT"
)

// A group's own topics are its name behind one of these.
const (
	RetryPrefix      = "%RETRY%"
	DeadLetterPrefix = "%DLQ%"
)

const (
	systemPrefix = "rmq_sys_"

	maxTopicName      = 127
	maxGroupTopicName = 255
)

// RetryGroup returns the group whose retry topic this is.
func RetryGroup(topic string) (group string, ok bool) { return strings.CutPrefix(topic, RetryPrefix) }

// DeadLetterGroup returns the group whose dead-letter topic this is.
func DeadLetterGroup(topic string) (group string, ok bool) {
	return strings.CutPrefix(topic, DeadLetterPrefix)
}

// CheckName refuses an illegal topic name.
func CheckName(name string) error {
	if strings.HasPrefix(name, RetryPrefix) || strings.HasPrefix(name, DeadLetterPrefix) {
		return CheckSpelling("topic", name, maxGroupTopicName)
	}
	return CheckSpelling("topic", name, maxTopicName)
}

// CheckSpelling applies the rule that topic and group names share.
func CheckSpelling(what, name string, limit int) error {
	illegal := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("%|_-", c)
	}
	switch {
	case name == "":
		return refusal.Invalid.Errorf("the %s name is blank", what)
	case len(name) > limit:
		return refusal.Invalid.Errorf("the %s name %.40q... is longer than %d characters", what, name, limit)
	case strings.ContainsFunc(name, illegal):
		return refusal.Invalid.Errorf("the %s name %q has illegal characters: use letters, digits, %%, |, _ and -", what, name)
	}
	return nil
}
