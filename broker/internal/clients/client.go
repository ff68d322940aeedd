// Package clients knows who is connected: the producers of each group, and each
// consumer group's members with their subscriptions. None of it is stored.
package clients

import (
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/filter"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// Peer is a door's way back to a client. No method may block or start a move.
type Peer interface {
	// CheckTransaction asks for the verdict on a half message, given with its real topic and
	// queue and valid only during the call. It reports false if the client is too far behind to be asked.
	CheckTransaction(half *message.Record) bool
	// GroupChanged tells a consumer to rebalance.
	GroupChanged(group string)
	// Disconnect ends the connection.
	Disconnect()
}

// Identity is what a client says about itself.
type Identity struct {
	ID       string
	Language string
	Version  int32
}

// Client is one connection, or one gRPC client.
type Client struct {
	Peer
	Serial  int64 // unique, across restarts too
	Address netip.AddrPort

	lastProducer atomic.Pointer[string]
	lastReplyID  atomic.Pointer[string]
	footprint    atomic.Int64

	// Guarded by the registry.
	identity    Identity
	heartbeat   time.Time
	ids         map[string]struct{}
	producers   map[string]struct{}
	memberships map[string]*Member
	gone        bool
}

// About how many bytes the registry needs for each of these, beside their text.
const nameCost, memberCost, subscriptionCost = 160, 1536, 256

// Footprint is about how many bytes the registry holds for the client.
func (c *Client) Footprint() int { return int(c.footprint.Load()) }

// Start is where a group with no offset wants to begin.
type Start int

// The choices.
const (
	FromLast Start = iota
	FromFirst
	FromTimestamp
)

// Mode is how a consumer fetches.
type Mode int

// The modes.
const (
	Push Mode = iota
	Pull
	Pop
)

// Subscription is one member's interest in one topic.
type Subscription struct {
	Topic      string
	Kind       string // TAG or SQL92
	Expression string
	Version    int64
	Filter     *filter.Filter
	Err        error // why the expression does not compile
}

// IsSQL reports whether only the broker can apply the filter. Clients apply tags again themselves.
func (s Subscription) IsSQL() bool { return s.Kind == "SQL92" }

// Consumer is one group's part of a heartbeat.
type Consumer struct {
	Group     string
	Mode      Mode
	Broadcast bool
	Start     Start
	// Subscriptions is by topic. In a heartbeat, nil leaves them as they were.
	Subscriptions map[string]Subscription
}

// Member is a client in a group. It never changes: a heartbeat replaces it.
type Member struct {
	Consumer
	Identity
	Client *Client
}

func (m *Member) footprint() int64 {
	size := memberCost + len(m.Group)
	for _, s := range m.Subscriptions {
		size += subscriptionCost + len(s.Topic) + len(s.Kind) + len(s.Expression) + s.Filter.Footprint()
	}
	return int64(size)
}

// Heartbeat is all that a client is doing. What it leaves out, it has stopped.
type Heartbeat struct {
	Identity
	Producers []string
	Consumers []Consumer
}

// Info describes a client.
type Info struct {
	Identity
	Client               *Client
	Heartbeat            time.Time
	Producers, Consumers []string
}
