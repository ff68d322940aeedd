// Package groups keeps what is stored for consumer groups: settings, offsets and queue locks.
package groups

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// maxName keeps the retry topic's name within 255 bytes. Clients before 5.0 allow names this long.
const maxName = 255 - len(topics.RetryPrefix)

// Group is a group's settings, as stored. One from the table must not be changed.
type Group struct {
	Name           string            `json:"name"`
	Consume        bool              `json:"consume"`
	Broadcast      bool              `json:"broadcast"`
	ConsumeFromMin bool              `json:"consumeFromMin"`
	Orderly        bool              `json:"orderly,omitempty"`
	Notify         bool              `json:"notify"`
	RetryQueues    int32             `json:"retryQueues"`
	RetryMaxTimes  int32             `json:"retryMaxTimes"`
	RetryPolicy    json.RawMessage   `json:"retryPolicy,omitempty"`
	TimeoutMinutes int32             `json:"timeoutMinutes"`
	SysFlag        int32             `json:"sysFlag,omitempty"`
	Attributes     map[string]string `json:"attributes,omitempty"`
	// UsesSQL records that a member has subscribed with SQL92, which Go clients do not repeat in their pulls.
	UsesSQL bool `json:"usesSQL,omitempty"`
}

// Default returns the settings of a group that is created at its first use.
func Default(name string) Group {
	return Group{Name: name, Consume: true, Broadcast: true, ConsumeFromMin: true, Notify: true,
		RetryQueues: 1, RetryMaxTimes: 16, TimeoutMinutes: 15}
}

// RetryTopic returns the name of the group's retry topic.
func (g *Group) RetryTopic() string { return topics.RetryPrefix + g.Name }

// DeadLetterTopic returns the name of the group's dead-letter topic.
func (g *Group) DeadLetterTopic() string { return topics.DeadLetterPrefix + g.Name }

// CheckName refuses an illegal group name.
func CheckName(name string) error { return topics.CheckSpelling("group", name, maxName) }

// toolGroups are what Apache's own tools consume as. They need no creating.
var toolGroups = []string{"TOOLS_CONSUMER", "SELF_TEST_C_GROUP", "CID_RMQ_SYS_TRANS"}

// Table holds every group. It changes only inside a move.
type Table struct {
	store    *store.Store
	settings func() *settings.Settings
	version  atomic.Int64

	mu     sync.RWMutex
	groups map[string]*Group
}

// Load reads the stored groups.
func Load(s *store.Store, current func() *settings.Settings) (*Table, error) {
	t := &Table{store: s, settings: current, groups: map[string]*Group{}}
	for _, name := range toolGroups {
		t.groups[name] = new(Default(name))
	}
	return t, tables.LoadJSON(s, tables.Groups, func(g Group) { t.groups[g.Name] = &g })
}

// IsBuiltIn reports whether a group exists without having been created.
func IsBuiltIn(name string) bool { return slices.Contains(toolGroups, name) }

// Version grows with every change.
func (t *Table) Version() int64 { return t.version.Load() }

// Get returns a group, or nil.
func (t *Table) Get(name string) *Group {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.groups[name]
}

// All returns the groups, by name.
func (t *Table) All() []*Group {
	t.mu.RLock()
	all := slices.Collect(maps.Values(t.groups))
	t.mu.RUnlock()
	slices.SortFunc(all, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Use returns a group, creating it if the settings allow. It must not be called inside a move.
func (t *Table) Use(name string) (group *Group, err error) {
	if group = t.Get(name); group == nil {
		_, err = t.store.Update(func(tx *store.Tx) (err error) {
			group, err = t.Ensure(tx, name)
			return err
		})
	}
	return group, err
}

// Ensure is Use inside a move.
func (t *Table) Ensure(tx *store.Tx, name string) (*Group, error) {
	if group := t.groups[name]; group != nil {
		return group, nil
	}
	if !t.settings().AutoCreateSubscriptionGroup {
		return nil, refusal.NoGroup.Errorf("the group %.255q does not exist, and autoCreateSubscriptionGroup is false: create it first", name)
	}
	group, err := t.Put(tx, Default(name))
	if err != nil {
		return nil, refusal.NoGroup.Errorf("%v", err)
	}
	return group, nil
}

// Put creates a group or replaces its settings.
func (t *Table) Put(tx *store.Tx, group Group) (*Group, error) {
	if err := CheckName(group.Name); err != nil {
		return nil, err
	}
	if group.RetryQueues > topics.MaxQueues {
		return nil, refusal.Invalid.Errorf("a group has at most %d retry queues, not %d", topics.MaxQueues, group.RetryQueues)
	}
	if previous := t.groups[group.Name]; previous != nil {
		group.UsesSQL = group.UsesSQL || previous.UsesSQL
	} else if limit := t.settings().MaxGroups; len(t.groups)-len(toolGroups) >= limit {
		return nil, refusal.Forbidden.Errorf("cannot create the group %s: the broker has maxGroups=%d already", group.Name, limit)
	}
	if err := tables.SetJSON(tx, tables.Groups.Key().Name(group.Name), group); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.groups[group.Name] = &group
	t.version.Add(1)
	return &group, nil
}

// Delete removes a group's settings.
func (t *Table) Delete(tx *store.Tx, name string) {
	if t.groups[name] == nil || IsBuiltIn(name) {
		return
	}
	tx.Delete(tables.Groups.Key().Name(name))
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.groups, name)
	t.version.Add(1)
}
