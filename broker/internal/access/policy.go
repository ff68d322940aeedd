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
)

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
