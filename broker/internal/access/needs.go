package access

import (
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// Kind is a kind of resource.
type Kind string

// The kinds. No request needs a namespace, but policies that are copied from Apache may name one.
const (
	AnyKind   Kind = "*"
	Cluster   Kind = "Cluster"
	Namespace Kind = "Namespace"
	Topic     Kind = "Topic"
	Group     Kind = "Group"
)

// Resource is something to act on. In a policy, a name that ends in * is a prefix.
type Resource struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (r Resource) String() string {
	if r.Kind == AnyKind {
		return "*"
	}
	return string(r.Kind) + ":" + r.Name
}

// ParseResource reads the likes of Topic:orders, Group:billing-* and *.
func ParseResource(text string) (Resource, error) {
	if text = strings.TrimSpace(text); text == "*" {
		return Resource{AnyKind, "*"}, nil
	}
	kind, name, _ := strings.Cut(text, ":")
	for _, known := range []Kind{Cluster, Namespace, Topic, Group} {
		if strings.EqualFold(kind, string(known)) && name != "" && len(name) <= 255 && !strings.Contains(name[:len(name)-1], "*") {
			return Resource{known, name}.canonical(), nil
		}
	}
	return Resource{}, refusal.Invalid.Errorf("the resource %.80q is neither * nor Cluster:, Topic: or Group: before a name, a prefix* or *", text)
}

// canonical counts a retry topic as its group.
func (r Resource) canonical() Resource {
	if group, isRetry := topics.RetryGroup(r.Name); isRetry && r.Kind == Topic {
		return Resource{Group, group}
	}
	return r
}

// Need is met by permission for any one of its actions.
type Need struct {
	Resource
	Actions Action
}

// OnTopic is a need on a topic. Publishing to a retry topic is part of consuming as its group.
func OnTopic(name string, actions Action) Need {
	resource := Resource{Topic, name}.canonical()
	if resource.Kind == Group && actions&Pub != 0 {
		actions = actions&^Pub | Sub
	}
	return Need{resource, actions}
}

// OnRecord is a need on a stored record's topic. A half or a delayed message counts for the topic that it is bound for.
func OnRecord(r *message.Record, actions Action) Need {
	if holdsOthers(string(r.Topic)) {
		return OnTopic(string(r.Properties.Get(message.RealTopic)), actions)
	}
	return OnTopic(string(r.Topic), actions)
}

// holdsOthers reports whether the messages of other topics wait in this one.
func holdsOthers(topic string) bool {
	return topic == topics.Half || topic == topics.Parked || topic == topics.Schedule || topic == topics.Timer
}

// OnMessages is the need of a search: in a topic, in a group's dead letters, or with neither, everywhere.
func OnMessages(topic, deadLettersOf string) Need {
	switch {
	case deadLettersOf != "":
		return OnTopic(topics.DeadLetterPrefix+deadLettersOf, Sub|Get)
	case topic != "":
		return OnTopic(topic, Sub|Get)
	}
	return Need{Resource{AnyKind, "*"}, Sub | Get}
}

// OnGroup is a need on a consumer group.
func OnGroup(name string, actions Action) Need { return Need{Resource{Group, name}, actions} }

// OnCluster is a need on the broker as a whole.
func OnCluster(actions Action) Need { return Need{Resource{Kind: Cluster}, actions} }
