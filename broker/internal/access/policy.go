// Package access decides who may do what. Users come from the store (ACL 2.0), from
// plain_acl.yml (ACL 1.0) and from the settings, and all are judged by one kind of policy.
//
// A door checks a request's proof in [Control.Identify], and states what it needs in [Caller.Check].
package access

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// Action is a set of things to do. The values are part of the store format.
type Action uint8

// The actions.
const (
	Pub Action = 1 << iota
	Sub
	Create
	Update
	Delete
	Get
	List
	All = Pub | Sub | Create | Update | Delete | Get | List
)

var actionNames = []string{"Pub", "Sub", "Create", "Update", "Delete", "Get", "List"}

// Names returns Apache's names for the actions.
func (a Action) Names() (names []string) {
	if a == All {
		return []string{"All"}
	}
	for bit, name := range actionNames {
		if a&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// ParseActions is the reverse of Names.
func ParseActions(names []string) (actions Action, err error) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		bit := slices.IndexFunc(actionNames, func(known string) bool { return strings.EqualFold(name, known) })
		switch {
		case strings.EqualFold(name, "All"):
			actions = All
		case bit < 0:
			return 0, refusal.Invalid.Errorf("the action %.40q is none of %s and All", name, strings.Join(actionNames, ", "))
		default:
			actions |= 1 << bit
		}
	}
	if actions == 0 {
		return 0, refusal.Invalid.Errorf("a policy entry needs an action")
	}
	return actions, nil
}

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

// Entry allows or denies actions on resources.
type Entry struct {
	Resource Resource `json:"resource"`
	Actions  Action   `json:"actions"`
	// Sources are addresses or CIDR ranges, as they were written. None means any.
	Sources []string `json:"sources,omitempty"`
	Deny    bool     `json:"deny,omitempty"`
	// Default entries count only where no other entry matches.
	Default bool `json:"default,omitempty"`
}

// rule is an entry, ready for matching.
type rule struct {
	Entry
	prefix   string
	isPrefix bool
	sources  []netip.Prefix
}

// policy finds the entry that decides a request.
type policy struct {
	exact    map[Resource][]*rule
	patterns []*rule
	denied   Action // by any entry
}

func compile(entries []Entry) (policy, error) {
	p := policy{exact: map[Resource][]*rule{}}
	for _, entry := range entries {
		r := &rule{Entry: entry}
		if entry.Deny && entry.Resource.Kind != Cluster {
			p.denied |= entry.Actions
		}
		for _, source := range entry.Sources {
			prefix, err := parseSource(source)
			if err != nil {
				return p, refusal.Invalid.Errorf("the source %.60q is neither an IP address nor a CIDR range", source)
			}
			r.sources = append(r.sources, prefix)
		}
		if r.prefix, r.isPrefix = strings.CutSuffix(entry.Resource.Name, "*"); r.isPrefix {
			p.patterns = append(p.patterns, r)
		} else {
			p.exact[entry.Resource] = append(p.exact[entry.Resource], r)
		}
	}
	return p, nil
}

func parseSource(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.Unmap().Prefix(addr.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}

// outranks orders by: not a default, an exact name, the longer prefix, a named kind, and last a denial.
func (r *rule) outranks(other *rule) bool {
	prefer := func(mine, theirs bool) int {
		switch {
		case mine == theirs:
			return 0
		case mine:
			return 1
		}
		return -1
	}
	return other == nil || cmp.Or(prefer(!r.Default, !other.Default), prefer(!r.isPrefix, !other.isPrefix), cmp.Compare(len(r.prefix), len(other.prefix)),
		prefer(r.Resource.Kind != AnyKind, other.Resource.Kind != AnyKind), prefer(r.Deny, other.Deny)) > 0
}

func (r *rule) covers(action Action, from netip.Addr) bool {
	return r.Actions&action != 0 && (len(r.sources) == 0 || slices.ContainsFunc(r.sources, func(p netip.Prefix) bool { return p.Contains(from) }))
}

func (p *policy) allows(need Need, from netip.Addr) bool {
	// What spans many topics is closed to an action that is denied on any.
	if need.Kind == AnyKind {
		actions := need.Actions &^ p.denied
		return p.allows(OnTopic("", actions), from) && p.allows(OnGroup("", actions), from)
	}
	shared := need.Kind == Topic && holdsOthers(need.Name)
	for action := Pub; action <= List; action <<= 1 {
		if need.Actions&action == 0 {
			continue
		}
		var best *rule
		for _, r := range p.exact[need.Resource] {
			if r.covers(action, from) && r.outranks(best) {
				best = r
			}
		}
		for _, r := range p.patterns {
			// Where the messages of all topics wait, a pattern opens the way only if it opens them all.
			if shared && !r.Deny && (r.prefix != "" || p.denied&action != 0) {
				continue
			}
			if kind := r.Resource.Kind; (kind == need.Kind || kind == AnyKind) && strings.HasPrefix(need.Name, r.prefix) && r.covers(action, from) && r.outranks(best) {
				best = r
			}
		}
		if best != nil && !best.Deny {
			return true
		}
	}
	return false
}
