package clients

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
)

type group struct {
	members []*Member // oldest first; replaced, never changed
	since   map[string]time.Time
}

func (r *Registry) join(member *Member) {
	c, g := member.Client, r.groups[member.Group]
	if g == nil {
		g = &group{since: map[string]time.Time{}}
		r.groups[member.Group] = g
	}
	previous := c.memberships[member.Group]
	g.members = slices.Clone(g.members)
	if previous == nil {
		g.members = append(g.members, member)
	} else {
		if member.Subscriptions == nil {
			member.Subscriptions = previous.Subscriptions
		}
		g.members[slices.Index(g.members, previous)] = member
		c.footprint.Add(-previous.footprint())
	}
	c.footprint.Add(member.footprint())
	if c.memberships == nil {
		c.memberships = map[string]*Member{}
	}
	c.memberships[member.Group] = member

	if previous == nil || !maps.EqualFunc(previous.Subscriptions, member.Subscriptions, Subscription.SameFilter) {
		r.changed(member.Group, g)
	}
}

func (r *Registry) leave(c *Client, name string) {
	member := c.memberships[name]
	if member == nil {
		return
	}
	delete(c.memberships, name)
	c.footprint.Add(-member.footprint())
	g := r.groups[name]
	g.members = slices.DeleteFunc(slices.Clone(g.members), func(m *Member) bool { return m == member })
	r.changed(name, g)
	if len(g.members) == 0 {
		delete(r.groups, name)
	}
}

// SameFilter reports whether two subscriptions select the same messages, by their spelling.
func (s Subscription) SameFilter(other Subscription) bool {
	return s.Kind == other.Kind && strings.TrimSpace(s.Expression) == strings.TrimSpace(other.Expression)
}

// changed follows any change of members or subscriptions.
func (r *Registry) changed(name string, g *group) {
	since := map[string]time.Time{}
	for _, member := range g.members {
		for topic := range member.Subscriptions {
			if since[topic] = g.since[topic]; since[topic].IsZero() {
				since[topic] = r.now()
			}
		}
		if !member.Broadcast {
			member.Client.GroupChanged(name)
		}
	}
	g.since = since
	r.reportMistakes(name, g.members)
}

func (r *Registry) reportMistakes(name string, members []*Member) {
	differ := notices.Cause{Kind: notices.SubscriptionsDiffer, Group: name}
	duplicate := notices.Cause{Kind: notices.DuplicateClientID, Group: name}
	var odd, twin *Member
	seen := map[string]bool{}
	for _, member := range members {
		if member.Broadcast {
			continue
		}
		if !maps.EqualFunc(members[0].Subscriptions, member.Subscriptions, Subscription.SameFilter) {
			odd = member
		}
		if seen[member.ID] {
			twin = member
		}
		seen[member.ID] = true
	}
	if odd == nil {
		r.board.Withdraw(differ)
	} else {
		r.board.Report(differ, "members of the group %s subscribe differently: %q to %.200q, and %q to %.200q. "+
			"They share its queues, so each skips messages that the other wants: give each subscription a group of its own",
			name, members[0].ID, members[0].describe(), odd.ID, odd.describe())
	}
	if twin == nil {
		r.board.Withdraw(duplicate)
	} else {
		r.board.Report(duplicate, "two consumers of the group %s have the client id %q, so both take the same queues "+
			"and messages arrive twice: give each its own instance name", name, twin.ID)
	}
}

func (m *Member) describe() string {
	var parts []string
	for _, topic := range slices.Sorted(maps.Keys(m.Subscriptions)) {
		if !strings.HasPrefix(topic, "%RETRY%") {
			parts = append(parts, topic+" ("+m.Subscriptions[topic].Expression+")")
		}
	}
	return strings.Join(parts, ", ")
}

// Members returns a group's members, oldest first. The caller must not change the list.
func (r *Registry) Members(group string) []*Member {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if g := r.groups[group]; g != nil {
		return g.members
	}
	return nil
}

// MemberIDs returns a group's client ids, sorted. A repeated id counts once, or its share of the queues would go unread.
func (r *Registry) MemberIDs(group string) []string {
	var ids []string
	for _, member := range r.Members(group) {
		ids = append(ids, member.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Membership returns a client's place in a group, or nil.
func (r *Registry) Membership(c *Client, group string) *Member {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return c.memberships[group]
}

// SubscribedSince returns when a group's present members first took up a topic.
func (r *Registry) SubscribedSince(group, topic string) (since time.Time, subscribed bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if g := r.groups[group]; g != nil {
		since, subscribed = g.since[topic]
	}
	return since, subscribed
}

// OnlineGroups returns the consumer groups that have members, sorted.
func (r *Registry) OnlineGroups() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Sorted(maps.Keys(r.groups))
}
