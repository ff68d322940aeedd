package grpcapi

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/internal/mqpb"
)

const (
	// maxSilence is how long a client with no open stream may make no call. Heartbeats come every 10 s.
	maxSilence = 15 * time.Second
	// announceInterval keeps a session in the registry whatever its own heartbeats do.
	announceInterval = 30 * time.Second
	tendInterval     = 2 * time.Second

	maxClientID      = 255
	maxSessionTopics = 2000
	// protocolVersion is 5.0.0, as Apache's tools number versions.
	protocolVersion = 413
)

// What clients call their languages.
const (
	java   = "JAVA"
	python = "PYTHON"
	node   = "HTTP"
)

// sessionKey includes the user, so that nobody can end or redirect another's session by borrowing its id.
type sessionKey struct{ user, clientID string }

func (c *call) sessionKey() sessionKey {
	key := sessionKey{clientID: c.ClientID}
	if signer := c.signer.Load(); signer != nil {
		key.user = signer.Name()
	}
	return key
}

// session is one client, known by its id over all of its calls and connections. No call
// needs one to exist already, since a client may not repeat its Settings after a restart.
type session struct {
	door     *Door
	key      sessionKey
	identity clients.Identity
	client   *clients.Client
	ctx      context.Context
	cancel   context.CancelFunc

	announcing sync.Mutex

	mu        sync.Mutex
	streams   []*telemetryStream // oldest first
	polls     int
	seen      time.Time
	announced time.Time
	topics    map[string]struct{} // that it produces to
	consumer  clients.Consumer
	leases    leases
}

type sessionTable struct {
	mu    sync.RWMutex
	byKey map[sessionKey]*session
}

func (t *sessionTable) get(key sessionKey) *session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byKey[key]
}

func (t *sessionTable) all() []*session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.byKey))
}

// session returns the caller's session, which it starts if need be, and counts as a sign of life.
func (c *call) session() (*session, error) {
	s := c.door.sessions.get(c.sessionKey())
	if s == nil {
		return c.startSession()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = time.Now()
	return s, nil
}

func (c *call) startSession() (*session, error) {
	if len(c.ClientID) > maxClientID {
		return nil, refusal.Invalid.Errorf("a client id has at most %d bytes", maxClientID)
	}
	table := &c.door.sessions
	table.mu.Lock()
	defer table.mu.Unlock()
	if s := table.byKey[c.sessionKey()]; s != nil {
		return s, nil
	}
	if limit := c.core.Settings().MaxConnections; len(table.byKey) >= limit {
		return nil, refusal.Busy.Errorf("the broker has %d gRPC clients, which is maxConnections", limit)
	}
	language := c.Header("x-mq-language")
	if !slices.Contains([]string{java, python, node, "CPP", "DOTNET", "GO", "RUST", "PHP"}, language) {
		language = "OTHER" // Apache's tools fail on a name that they do not know
	}
	s := &session{door: c.door, key: c.sessionKey(), identity: clients.Identity{ID: c.ClientID, Language: language, Version: protocolVersion},
		seen: time.Now(), topics: map[string]struct{}{}, leases: leases{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.client = c.core.Clients.Connect(s, c.Address)
	table.byKey[c.sessionKey()] = s
	return s, nil
}

// announce tells the core what the client is doing. It is a producer only while a check could reach it.
func (s *session) announce() (position int64, err error) {
	s.announcing.Lock()
	defer s.announcing.Unlock()
	beat := clients.Heartbeat{Identity: s.identity}
	s.mu.Lock()
	if s.announced = time.Now(); len(s.streams) > 0 {
		beat.Producers = slices.Collect(maps.Keys(s.topics))
	}
	if consumer := s.consumer; consumer.Group != "" {
		consumer.Subscriptions = maps.Clone(consumer.Subscriptions)
		beat.Consumers = []clients.Consumer{consumer}
	}
	s.mu.Unlock()
	return s.door.core.Consumers.Heartbeat(s.client, beat)
}

// produces notes a topic, which the client's Settings may not name for minutes, and reports whether a check could reach it.
func (s *session) produces(topic string) (reachable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addTopic(topic)
	return len(s.streams) > 0
}

func (s *session) addTopic(topic string) {
	if len(s.topics) < maxSessionTopics {
		s.topics[topic] = struct{}{}
	}
}

// GroupChanged implements clients.Peer. These consumers share every queue, so they never rebalance.
func (*session) GroupChanged(string) {}

// Disconnect implements clients.Peer. The client's next call starts a new session.
func (s *session) Disconnect() {
	table := &s.door.sessions
	table.mu.Lock()
	defer table.mu.Unlock()
	if table.byKey[s.key] == s {
		delete(table.byKey, s.key)
	}
	s.cancel()
}

// end is for a client that has gone: its polls return, and others get what it was working on.
func (s *session) end() {
	s.Disconnect()
	s.door.core.Clients.Remove(s.client)
	s.releaseLeases()
}

func (d *Door) tendSessions(ctx context.Context) {
	ticker := time.NewTicker(tendInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			d.tend(now)
		}
	}
}

func (d *Door) tend(now time.Time) {
	for _, s := range d.sessions.all() {
		s.mu.Lock()
		gone := len(s.streams)+s.polls == 0 && now.Sub(s.seen) > maxSilence
		stale := now.Sub(s.announced) > announceInterval
		s.mu.Unlock()
		if gone {
			s.end()
			continue
		}
		if s.renewLeases(now); stale {
			_, _ = s.announce() // a failed store has been logged
		}
	}
}

func modeOf(kind mqpb.ClientType) (mode clients.Mode, err error) {
	switch kind {
	case mqpb.ClientType_PUSH_CONSUMER:
		return clients.Push, nil
	case mqpb.ClientType_SIMPLE_CONSUMER:
		return clients.Pull, nil
	case mqpb.ClientType_LITE_PUSH_CONSUMER, mqpb.ClientType_LITE_SIMPLE_CONSUMER:
		return 0, errLite
	}
	return 0, refuse(mqpb.Code_UNRECOGNIZED_CLIENT_TYPE, "the client type %s is neither a producer, nor a push or simple consumer", kind)
}

func (c *call) heartbeat(request *mqpb.HeartbeatRequest) (any, error) {
	consumer := clients.Consumer{Group: request.Group.GetName()}
	var err error
	// Some clients leave the type out of their heartbeats, and the Settings stand.
	if kind := request.ClientType; kind != mqpb.ClientType_PRODUCER && kind != mqpb.ClientType_CLIENT_TYPE_UNSPECIFIED {
		if consumer.Mode, err = modeOf(kind); err != nil {
			return nil, err
		}
	}
	s, err := c.session()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	if s.consumer.Group == "" {
		s.consumer = consumer
	}
	s.mu.Unlock()
	return &mqpb.HeartbeatResponse{Status: statusOK}, c.committed(s.announce())
}

func (c *call) terminate(*mqpb.NotifyClientTerminationRequest) (any, error) {
	if s := c.door.sessions.get(c.sessionKey()); s != nil {
		s.end()
	}
	return &mqpb.NotifyClientTerminationResponse{Status: statusOK}, nil
}
