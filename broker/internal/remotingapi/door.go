// Package remotingapi is the door for RocketMQ's remoting protocol. It
// translates requests into calls on the core, and decides nothing itself.
package remotingapi

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

// Host is the broker around the door.
type Host interface {
	Member
	// StoreHost returns the address to stamp on messages for the client whose socket has these ends.
	StoreHost(local, remote netip.AddrPort) netip.AddrPort
	// Route returns a topic's queues on every broker, as that client's nameserver would.
	Route(ctx context.Context, topic string, local, remote netip.AddrPort) (remoting.TopicRoute, error)
	// Announce returns once the nameservers know of every change to the topics, or cannot be told.
	Announce(ctx context.Context)
	// Inspector reads the broker's state for operators.
	Inspector() *inspect.Inspector
}

// maxDiskReads caps the pulls and pops that wait for the disk at once. Others wait their turn.
const maxDiskReads = 8

// Door serves remoting connections.
type Door struct {
	core   *core.Core
	host   Host
	logger zerolog.Logger

	started    int64
	workspaces sync.Pool
	views      atomic.Int64
	diskReads  chan struct{}
	building   chan struct{}
	workers    workers
}

// New returns a door to the core.
func New(c *core.Core, host Host, logger zerolog.Logger) *Door {
	d := &Door{core: c, host: host, logger: logger, started: c.Now().UnixMilli(),
		diskReads: make(chan struct{}, maxDiskReads), building: make(chan struct{}, maxLargeAnswers)}
	d.workers.init()
	d.workspaces.New = func() any { return &workspace{sender: c.Producers.NewSender()} }
	return d
}

// Open starts a connection's session.
func (d *Door) Open(conn *remoting.Conn) remoting.Session {
	s := &session{door: d, core: d.core, conn: conn}
	s.turns.taken, s.turns.room = make(chan struct{}, 1), make(store.Signal, 1)
	if d.core.Access.Enabled() {
		s.guard = new(guard)
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.client = d.core.Clients.Connect(s, conn.RemoteAddr())
	return s
}

// Close returns once the work that closed sessions left behind has ended.
func (d *Door) Close() error {
	d.workers.close()
	return nil
}
