// Package topics keeps the topics and their settings.
package topics

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
)

// Permission bits.
const (
	Inherit   = 1 // new topics may be made from this one
	Write     = 2
	Read      = 4
	ReadWrite = Read | Write
)

// MaxQueues is the most queues that a topic can have.
const MaxQueues = 1024

// TypeAttribute declares the one type of message that a topic is meant for.
const TypeAttribute = "message.type"

// PriorityType makes receivers drain a topic's highest queue first.
const PriorityType = "PRIORITY"

// Config is a topic's settings, as stored.
type Config struct {
	Name        string            `json:"name"`
	ReadQueues  int32             `json:"readQueues"`
	WriteQueues int32             `json:"writeQueues"`
	Permission  int32             `json:"permission"`
	MultiTag    bool              `json:"multiTag,omitempty"`
	SysFlag     int32             `json:"sysFlag,omitempty"`
	Ordered     bool              `json:"ordered,omitempty"`
	Attributes  map[string]string `json:"attributes,omitempty"`
}

// Plain returns the settings of an ordinary topic.
func Plain(name string, queues int32) Config {
	return Config{Name: name, ReadQueues: queues, WriteQueues: queues, Permission: ReadWrite}
}

// Type returns the declared message type, or "".
func (c Config) Type() string { return c.Attributes[TypeAttribute] }

// Queues is how many queues may hold messages.
func (c Config) Queues() int32 { return max(c.ReadQueues, c.WriteQueues) }

// Topic never changes: a change of settings replaces it.
type Topic struct {
	Config
	NameBytes []byte
	System    bool // built in: it cannot be changed or deleted
	Closed    bool // only the broker writes to it
	Traffic   *Traffic
}

// Traffic counts what producers have sent since the start.
type Traffic struct {
	Messages, Bytes atomic.Int64
}

// CheckReadable refuses to read a queue that consumers may not.
func (t *Topic) CheckReadable(queue int32) error {
	if t.Permission&Read == 0 {
		return refusal.Forbidden.Errorf("the topic %s is not readable", t.Name)
	}
	if queue < 0 || queue >= t.ReadQueues {
		return refusal.Invalid.Errorf("queue %d is illegal: the topic %s has %d read queues", queue, t.Name, t.ReadQueues)
	}
	return nil
}

func (c Config) check() error {
	if err := CheckName(c.Name); err != nil {
		return err
	}
	if min(c.ReadQueues, c.WriteQueues) < 0 || c.Queues() > MaxQueues {
		return refusal.Invalid.Errorf("a topic has 0 to %d queues, not %d to read and %d to write", MaxQueues, c.ReadQueues, c.WriteQueues)
	}
	for name, value := range c.Attributes {
		if err := checkAttribute(name, value); err != nil {
			return err
		}
	}
	return nil
}

func checkAttribute(name, value string) error {
	known := false
	switch name {
	case TypeAttribute:
		if value == "LITE" {
			return refusal.Unsupported.Errorf("lite topics are not supported")
		}
		known = slices.Contains([]string{"UNSPECIFIED", "NORMAL", "FIFO", "DELAY", "TRANSACTION", PriorityType, "MIXED"}, value)
	case "lite.topic.expiration":
		return refusal.Unsupported.Errorf("lite topics are not supported")
	case "cleanup.policy":
		if value == "COMPACTION" {
			return refusal.Unsupported.Errorf("compaction is not supported")
		}
		known = value == "DELETE"
	case "queue.type":
		if value == "BatchCQ" {
			return refusal.Unsupported.Errorf("batch consume queues are not supported")
		}
		known = value == "SimpleCQ"
	case "reserve.time":
		if known = value == "-1"; !known {
			return refusal.Unsupported.Errorf("retention by topic (reserve.time) is not supported")
		}
	}
	if !known {
		return refusal.Failed.Errorf("the topic attribute %.60q cannot be %.60q", name, value)
	}
	return nil
}

// EditAttributes applies edits such as "+message.type=FIFO" and "-other" to a copy of attributes.
func EditAttributes(attributes map[string]string, edits []string) (map[string]string, error) {
	edited := map[string]string{}
	maps.Copy(edited, attributes)
	for _, edit := range edits {
		name, value, _ := strings.Cut(edit, "=")
		switch {
		case strings.HasPrefix(name, "+") && value != "":
			edited[name[1:]] = value
		case strings.HasPrefix(name, "-") && value == "":
			delete(edited, name[1:])
		default:
			return nil, refusal.Failed.Errorf("the attribute edit %.60q is neither +name=value nor -name", edit)
		}
	}
	return edited, nil
}

// LandingQueue returns the queue for a message that was held back, given the number that it was
// sent to. The topic may have shrunk since, and the message must still be read.
func (t *Topic) LandingQueue(sentTo []byte) int32 {
	queue, _ := strconv.Atoi(string(sentTo))
	return int32(queue) % max(1, t.ReadQueues)
}
