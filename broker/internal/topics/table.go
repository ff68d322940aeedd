package topics

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Table holds every topic. It changes only inside a move, so a move reads it without a lock.
type Table struct {
	settings func() *settings.Settings
	version  atomic.Int64
	changed  store.Signal

	mu     sync.RWMutex
	topics map[string]*Topic
}

// Load reads the stored topics and adds the built-in ones.
func Load(s *store.Store, current func() *settings.Settings) (*Table, error) {
	t := &Table{settings: current, topics: map[string]*Topic{}, changed: make(store.Signal, 1)}
	err := tables.LoadJSON(s, tables.Topics, func(config Config) { t.install(Topic{Config: config}) })
	t.InstallBuiltIn(nil)
	return t, err
}

// InstallBuiltIn brings the built-in topics in line with the settings. They are not stored.
func (t *Table) InstallBuiltIn(*store.Tx) {
	s := t.settings()
	builtIn := func(name string, queues int, permission int32, closed bool) {
		config := Plain(name, int32(queues))
		config.Permission = permission
		t.install(Topic{Config: config, System: true, Closed: closed})
	}
	for _, name := range []string{Half, Op, Parked, Timer, SelfTest, OffsetMoved} {
		builtIn(name, 1, ReadWrite, true)
	}
	builtIn(Schedule, max(18, len(s.MessageDelayLevel)), ReadWrite, true)
	builtIn(s.BrokerClusterName+"_REPLY_TOPIC", 1, ReadWrite, false)
	if s.TraceTopicEnable {
		builtIn(s.MsgTraceTopicName, 1, ReadWrite, false)
	}
	builtIn(s.BrokerClusterName, 16, ReadWrite|Inherit, false)
	builtIn(s.BrokerName, 1, ReadWrite|Inherit, false)
	if s.AutoCreateTopicEnable {
		builtIn(Template, s.DefaultTopicQueueNums, ReadWrite|Inherit, false)
	} else {
		t.remove(Template)
	}
}

func (t *Table) install(topic Topic) *Topic {
	t.mu.Lock()
	defer t.mu.Unlock()
	topic.NameBytes, topic.Traffic = []byte(topic.Name), new(Traffic)
	if previous := t.topics[topic.Name]; previous != nil {
		topic.Traffic = previous.Traffic
	}
	t.topics[topic.Name] = &topic
	t.version.Add(1)
	t.changed.Wake()
	return &topic
}

func (t *Table) remove(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.topics, name)
	t.version.Add(1)
	t.changed.Wake()
}

// Version grows with every change.
func (t *Table) Version() int64 { return t.version.Load() }

// Changed is ready after a change. It has one reader: whoever tells the nameservers.
func (t *Table) Changed() <-chan struct{} { return t.changed }

// Get returns a topic, or nil.
func (t *Table) Get(name string) *Topic {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.topics[name]
}

// InMove is Get for the hot path.
func (t *Table) InMove(_ *store.Tx, name []byte) *Topic { return t.topics[string(name)] }

// Require is Get with a refusal.
func (t *Table) Require(name string) (*Topic, error) {
	if topic := t.Get(name); topic != nil {
		return topic, nil
	}
	return nil, refusal.NoTopic.Errorf("the topic %.255q does not exist", name)
}

// All returns the topics, by name.
func (t *Table) All() []*Topic {
	t.mu.RLock()
	all := slices.Collect(maps.Values(t.topics))
	t.mu.RUnlock()
	slices.SortFunc(all, func(a, b *Topic) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Put creates a topic or replaces its settings.
func (t *Table) Put(tx *store.Tx, config Config) (*Topic, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if err := t.checkNotSystem(config.Name); err != nil {
		return nil, err
	}
	if limit := t.settings().MaxTopics; t.topics[config.Name] == nil && len(t.topics) >= limit {
		return nil, refusal.Forbidden.Errorf("cannot create the topic %s: the broker has maxTopics=%d already", config.Name, limit)
	}
	if err := tables.SetJSON(tx, tables.Topics.Key().Name(config.Name), config); err != nil {
		return nil, err
	}
	return t.install(Topic{Config: config}), nil
}

// Ensure returns a topic, creating it with this many queues if need be.
func (t *Table) Ensure(tx *store.Tx, name string, queues int32) (*Topic, error) {
	if topic := t.topics[name]; topic != nil {
		return topic, nil
	}
	return t.Put(tx, Plain(name, queues))
}

// CreateFrom creates the topic that a producer is sending to, if the template that it names allows.
func (t *Table) CreateFrom(tx *store.Tx, name, template string, queues int32) (*Topic, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if !t.settings().AutoCreateTopicEnable {
		return nil, refusal.NoTopic.Errorf("the topic %s does not exist, and autoCreateTopicEnable is false: create it first", name)
	}
	model := t.topics[template]
	if model == nil || model.Permission&Inherit == 0 {
		return nil, refusal.NoTopic.Errorf("the topic %s does not exist, and cannot be made from %.127q", name, template)
	}
	return t.Put(tx, Plain(name, max(1, min(queues, model.WriteQueues))))
}

// Delete removes a topic and its messages.
func (t *Table) Delete(tx *store.Tx, name string) error {
	if err := t.checkNotSystem(name); err != nil || t.topics[name] == nil {
		return err
	}
	tx.Delete(tables.Topics.Key().Name(name))
	tx.DropTopic(name)
	t.remove(name)
	return nil
}

// IsSystem reports whether a name is the broker's own.
func (t *Table) IsSystem(name string) bool {
	topic := t.Get(name)
	return topic != nil && topic.System || name == Template || strings.HasPrefix(name, systemPrefix)
}

func (t *Table) checkNotSystem(name string) error {
	if t.IsSystem(name) {
		return refusal.Invalid.Errorf("the topic %.127q conflicts with a system topic", name)
	}
	return nil
}
