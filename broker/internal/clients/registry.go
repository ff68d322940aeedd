package clients

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
)

const (
	// heartbeatExpiry is how long a consumer may be silent before it is dropped.
	heartbeatExpiry = 120 * time.Second

	// What one connection can make the registry hold.
	maxNamesPerClient = 2048
	maxNameLength     = 255
)

// Registry is safe for concurrent use. Its lock comes after the store's sequencer.
type Registry struct {
	board *notices.Board
	now   func() time.Time
	// ProducerArrived, set before the first client connects, is told when a group gains a producer.
	ProducerArrived func(group string)

	mu        sync.RWMutex
	serial    int64
	clients   map[*Client]struct{}
	byID      map[string][]*Client
	producers map[string][]*Client
	groups    map[string]*group
}

// NewRegistry returns an empty registry.
func NewRegistry(board *notices.Board, now func() time.Time) *Registry {
	return &Registry{
		board: board, now: now, serial: now().UnixNano(), ProducerArrived: func(string) {},
		clients: map[*Client]struct{}{}, byID: map[string][]*Client{},
		producers: map[string][]*Client{}, groups: map[string]*group{},
	}
}

// Connect adds a client. The door calls Remove when it leaves.
func (r *Registry) Connect(peer Peer, address netip.AddrPort) *Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serial++
	c := &Client{Peer: peer, Serial: r.serial, Address: address}
	r.clients[c] = struct{}{}
	return c
}

// Remove takes a client out of every group.
func (r *Registry) Remove(c *Client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.gone = true
	delete(r.clients, c)
	for id := range c.ids {
		removeFrom(r.byID, id, c)
	}
	r.keepOnly(c, nil, nil)
}

// Check refuses a heartbeat that is more than the registry keeps for one client.
func (beat Heartbeat) Check() error {
	if len(beat.ID) > maxNameLength || len(beat.Producers)+len(beat.Consumers) > maxNamesPerClient {
		return refusal.Failed.Errorf("a heartbeat has a client id of at most %d bytes and at most %d groups", maxNameLength, maxNamesPerClient)
	}
	return nil
}

// Heartbeat records what a client is doing now.
func (r *Registry) Heartbeat(c *Client, beat Heartbeat) error {
	if err := beat.Check(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.gone {
		return nil
	}
	c.identity, c.heartbeat = beat.Identity, r.now()
	r.addID(c, beat.ID)
	r.keepOnly(c, beat.Producers, beat.Consumers)
	for _, group := range beat.Producers {
		r.addProducer(c, group)
	}
	for _, consumer := range beat.Consumers {
		r.join(&Member{Consumer: consumer, Identity: beat.Identity, Client: c})
	}
	return nil
}

func (r *Registry) keepOnly(c *Client, producers []string, consumers []Consumer) {
	for group := range c.producers {
		if !slices.Contains(producers, group) {
			r.removeProducer(c, group)
		}
	}
	for group := range c.memberships {
		if !slices.ContainsFunc(consumers, func(kept Consumer) bool { return kept.Group == group }) {
			r.leave(c, group)
		}
	}
}

// Unregister takes a client out of a producer group and a consumer group. Either may be empty.
func (r *Registry) Unregister(c *Client, producerGroup, consumerGroup string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.removeProducer(c, producerGroup)
	r.leave(c, consumerGroup)
}

// NoteProducer registers the group named in a send, which can come long before
// the first heartbeat. Repeating the last name costs one comparison.
func (r *Registry) NoteProducer(c *Client, group []byte) {
	if last := c.lastProducer.Load(); last != nil && *last == string(group) || len(group) > maxNameLength {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c.lastProducer.Store(new(string(group)))
	r.addProducer(c, string(group))
}

// NoteID registers the id that a request asks replies to go to, for the same reason.
func (r *Registry) NoteID(c *Client, id []byte) {
	if last := c.lastReplyID.Load(); last != nil && *last == string(id) || len(id) > maxNameLength {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c.lastReplyID.Store(new(string(id)))
	r.addID(c, string(id))
}

func (r *Registry) addID(c *Client, id string) {
	if c.remember(&c.ids, id) {
		r.byID[id] = append(r.byID[id], c)
	}
}

func (r *Registry) addProducer(c *Client, group string) {
	if c.remember(&c.producers, group) {
		r.producers[group] = append(r.producers[group], c)
		r.ProducerArrived(group)
	}
}

func (r *Registry) removeProducer(c *Client, group string) {
	if _, known := c.producers[group]; known {
		delete(c.producers, group)
		c.footprint.Add(-int64(nameCost + len(group)))
	}
	c.lastProducer.Store(nil)
	removeFrom(r.producers, group, c)
}

// remember adds a name to one of the client's sets, and reports whether it is new.
func (c *Client) remember(set *map[string]struct{}, name string) bool {
	if _, known := (*set)[name]; known || c.gone || name == "" || len(name) > maxNameLength || len(*set) >= maxNamesPerClient {
		return false
	}
	if *set == nil {
		*set = map[string]struct{}{}
	}
	(*set)[name] = struct{}{}
	c.footprint.Add(int64(nameCost + len(name)))
	return true
}

// removeFrom copies the list, since callers of Producers keep it.
func removeFrom(index map[string][]*Client, name string, c *Client) {
	if at := slices.Index(index[name], c); at >= 0 {
		index[name] = slices.Concat(index[name][:at], index[name][at+1:])
	}
	if len(index[name]) == 0 {
		delete(index, name)
	}
}

// Producers returns a group's producers, oldest first. The caller must not change the list.
func (r *Registry) Producers(group string) []*Client {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.producers[group]
}

// ByID returns the client that replies for an id go to, or nil. One that gave the id as its
// own beats one that only named it in a message, which may be a forwarded request.
func (r *Registry) ByID(id string) *Client {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, c := range slices.Backward(r.byID[id]) {
		if c.identity.ID == id {
			return c
		}
	}
	if named := r.byID[id]; len(named) > 0 {
		return named[0]
	}
	return nil
}

// Describe returns what is known of a client.
func (r *Registry) Describe(c *Client) Info {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return c.info()
}

// All describes every client, oldest first.
func (r *Registry) All() []Info {
	r.mu.RLock()
	defer r.mu.RUnlock()
	all := make([]Info, 0, len(r.clients))
	for c := range r.clients {
		all = append(all, c.info())
	}
	slices.SortFunc(all, func(a, b Info) int { return cmp.Compare(a.Client.Serial, b.Client.Serial) })
	return all
}

func (c *Client) info() Info {
	return Info{Identity: c.identity, Client: c, Heartbeat: c.heartbeat,
		Producers: slices.Sorted(maps.Keys(c.producers)), Consumers: slices.Sorted(maps.Keys(c.memberships))}
}

// DropSilent disconnects the consumers whose heartbeats have stopped, so that others get their queues.
func (r *Registry) DropSilent() {
	var silent []*Client
	r.mu.RLock()
	for c := range r.clients {
		if len(c.memberships) > 0 && r.now().Sub(c.heartbeat) > heartbeatExpiry {
			silent = append(silent, c)
		}
	}
	r.mu.RUnlock()
	for _, c := range silent {
		r.Remove(c)
		c.Disconnect()
	}
}
