package settings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// RequestMode says how a 5.x push consumer fetches messages.
type RequestMode string

// The request modes.
const (
	Pull RequestMode = "PULL"
	Pop  RequestMode = "POP"
)

const maxQueues = 1024

// Topic is a topic to create at start.
type Topic struct {
	Name   string
	Queues int    // 0 means defaultTopicQueueNums
	Type   string // the message.type attribute, or "" for none
}

// Messaging holds the rules for topics, groups and consumption.
type Messaging struct {
	AutoCreateTopicEnable       bool
	AutoCreateSubscriptionGroup bool
	CreateTopicOnLookup         bool
	DefaultTopicQueueNums       int
	Topics                      []Topic
	EnablePropertyFilter        bool
	TraceTopicEnable            bool
	MsgTraceTopicName           string
	DefaultMessageRequestMode   RequestMode
}

func (m *Messaging) declare() (string, []Setting) {
	return "Topics and groups", []Setting{
		declare("autoCreateTopicEnable", boolean(&m.AutoCreateTopicEnable), "true",
			"Create a topic at the first send to it.").live(),
		declare("autoCreateSubscriptionGroup", boolean(&m.AutoCreateSubscriptionGroup), "true",
			"Create a consumer group at its first use.").live(),
		declare("createTopicOnLookup", boolean(&m.CreateTopicOnLookup), "false",
			"Create a topic when a client first asks for its route, so that a consumer can start before any producer. On under --dev.").live(),
		declare("defaultTopicQueueNums", integer(&m.DefaultTopicQueueNums, 1, maxQueues), "8",
			"Queues of a topic that is created automatically. A producer may ask for fewer.").live(),
		declare("topics", list(&m.Topics, ",", parseTopic, Topic.String), "",
			"Topics to create at start, each as name[:queues[:type]], for example orders:4:FIFO,audit."),
		declare("enablePropertyFilter", boolean(&m.EnablePropertyFilter), "true",
			"Serve SQL92 subscriptions.").live(),
		declare("traceTopicEnable", boolean(&m.TraceTopicEnable), "true",
			"Create the topic that clients write message traces to."),
		declare("msgTraceTopicName", name(&m.MsgTraceTopicName), "RMQ_SYS_TRACE_TOPIC",
			"The name of that topic."),
		declare("defaultMessageRequestMode", oneOf(&m.DefaultMessageRequestMode, Pull, Pop), string(Pull),
			"PULL or POP, for consumers that let the broker assign their queues.").live(),
	}
}

func parseTopic(text string) (Topic, error) {
	parts := strings.Split(text, ":")
	if parts[0] == "" || len(parts) > 3 {
		return Topic{}, errors.New("want name[:queues[:type]]")
	}
	topic := Topic{Name: parts[0]}
	var err error
	if len(parts) > 1 && parts[1] != "" {
		if topic.Queues, err = parseInteger(parts[1], 1, maxQueues); err != nil {
			return Topic{}, fmt.Errorf("queues: %w", err)
		}
	}
	if len(parts) > 2 {
		topic.Type, err = parseChoice(parts[2], "NORMAL", "FIFO", "DELAY", "TRANSACTION", "PRIORITY", "MIXED")
		if err != nil {
			return Topic{}, fmt.Errorf("type: %w", err)
		}
	}
	return topic, nil
}

// String spells the topic as the topics setting does.
func (t Topic) String() string {
	queues := ""
	if t.Queues > 0 {
		queues = strconv.Itoa(t.Queues)
	}
	return strings.TrimRight(t.Name+":"+queues+":"+t.Type, ":")
}
