// Package grpcapi is the door for RocketMQ's gRPC clients. It translates calls into calls on
// the core. Its own are only the limits that Apache's proxy puts on these clients.
//
// Lock order: a session's announcing, the store's sequencer, then the session table or one session.
package grpcapi

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/remoting"
)

const (
	defaultMaxCalls = 32768
	// maxStreams is the calls that one connection may have open. Clients queue the rest.
	maxStreams = 512
	// streamWindow is how much of a request can arrive before the broker starts to read it.
	streamWindow     = 64 << 10
	connectionWindow = 4 << 20
	maxHeaderBytes   = 16 << 10
	// streamWorkers keep their grown stacks from call to call. Calls beyond them get a new goroutine.
	streamWorkers = 256

	handshakeTimeout = 20 * time.Second
	pingInterval     = time.Minute
	pingTimeout      = 20 * time.Second
	// minClientPing is well under the 30 s that Apache permits.
	minClientPing = 5 * time.Second
)

// Host is the broker around the door.
type Host interface {
	// StoreHost returns the broker's address for the client whose socket has these ends.
	StoreHost(local, remote netip.AddrPort) netip.AddrPort
	// Route returns a topic's route over all brokers.
	Route(ctx context.Context, topic string, local, remote netip.AddrPort) (remoting.TopicRoute, error)
	// AskBroker makes a request of another broker.
	AskBroker(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error)
}

// Options configure Serve. MaxCalls is optional.
type Options struct {
	// Listener is closed with the door.
	Listener net.Listener
	Core     *core.Core
	Host     Host
	Logger   zerolog.Logger
	// TLS must have its Load set.
	TLS    remoting.TLSOptions
	Budget *remoting.Budget
	// MaxCalls caps the calls in progress over all connections, apart from Telemetry streams.
	MaxCalls int
}

// Door serves gRPC connections.
type Door struct {
	options Options
	core    *core.Core
	log     zerolog.Logger

	server      *grpc.Server
	connections connections
	sessions    sessionTable
	neighbours  neighbours
	workspaces  sync.Pool
	taking      chan struct{}
	calls       atomic.Int64
	streams     atomic.Int64

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Serve opens a door to the core, and returns at once.
func Serve(options Options) *Door {
	options.MaxCalls = cmp.Or(options.MaxCalls, defaultMaxCalls)
	d := &Door{options: options, core: options.Core, taking: make(chan struct{}, maxTaking),
		// A flood of bad peers must not become a flood of log lines.
		log: options.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Second})}
	d.connections.init(d)
	d.sessions.byKey = map[sessionKey]*session{}
	d.neighbours.byAddress, d.neighbours.routes = map[string]neighbour{}, map[string]remoting.TopicRoute{}
	d.workspaces.New = func() any { return &workspace{sender: d.core.Producers.NewSender()} }
	d.server = grpc.NewServer(
		grpc.Creds(&d.connections),
		grpc.InTapHandle(chargeReceive),
		grpc.ForceServerCodecV2(codec{}),
		grpc.MaxRecvMsgSize(remoting.MaxFrameSize),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: remoting.DefaultIdleTimeout, Time: pingInterval, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minClientPing, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)
	d.server.RegisterService(d.service(), nil)

	var ctx context.Context
	ctx, d.stop = context.WithCancel(context.Background())
	d.running.Go(func() { d.tendSessions(ctx) })
	d.running.Go(func() {
		if err := d.server.Serve(options.Listener); err != nil && ctx.Err() == nil {
			d.log.Error().Err(err).Msg("the gRPC port takes no more connections")
		}
	})
	return d
}

// Close ends every connection, and returns once nothing of the door uses the core. What push
// consumers hold stays invisible, so that they can still acknowledge it after a restart.
func (d *Door) Close() error {
	d.stop()
	d.connections.closeAll()
	d.server.Stop()
	d.running.Wait()
	for _, s := range d.sessions.all() {
		d.core.Clients.Remove(s.client)
	}
	return nil
}

// Stats returns the counters of the door's connections.
func (d *Door) Stats() remoting.Stats { return d.connections.stats() }
