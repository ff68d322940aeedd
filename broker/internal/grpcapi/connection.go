package grpcapi

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/credentials"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

// maxLargeRequests is how many requests of one connection may be arriving, or be large and unanswered.
// The others wait behind their flow-control windows.
const maxLargeRequests = 4

// connections admits sockets. To gRPC it is the transport's credentials, which is how a call finds its connection.
type connections struct {
	door      *Door
	tlsConfig func() (*tls.Config, error)

	mu      sync.Mutex
	open    map[*connection]struct{}
	cutOffs map[remoting.CutOff]uint64
	closed  bool
}

func (cs *connections) init(d *Door) {
	cs.door, cs.open, cs.cutOffs = d, map[*connection]struct{}{}, map[remoting.CutOff]uint64{}
	cs.tlsConfig = sync.OnceValues(func() (*tls.Config, error) {
		config, err := d.options.TLS.Load()
		if err == nil {
			config = config.Clone()
			config.NextProtos = []string{"h2"}
		}
		return config, err
	})
}

// connection is what gRPC reads and writes: the socket, or TLS over it.
type connection struct {
	net.Conn
	socket        net.Conn
	owner         *connections
	local, remote netip.AddrPort

	account  *remoting.Account
	arriving arrivals
	turns    chan struct{}
	taking   chan struct{}
	room     store.Signal
	unsent   atomic.Int64
	closed   atomic.Bool
}

// ServerHandshake tells TLS from plain text by the first byte.
func (cs *connections) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	c := &connection{socket: socket, owner: cs, local: addrPort(socket.LocalAddr()), remote: addrPort(socket.RemoteAddr()),
		turns: make(chan struct{}, maxLargeRequests), taking: make(chan struct{}, 1), room: make(store.Signal, 1)}
	c.account = cs.door.options.Budget.Open(func() {
		c.cutOff(remoting.CutBudget, errors.New("peers hold too much memory, and this one has held the most for longest"))
	})
	c.arriving = newArrivals(c.account)
	if err := cs.add(c); err != nil {
		return nil, nil, err
	}
	var first [1]byte
	if _, err := io.ReadFull(socket, first[:]); err != nil {
		_ = c.Close()
		return nil, nil, err
	}
	c.Conn = &rewound{Conn: socket, first: first[:]}
	secure, err := cs.door.options.TLS.Mode.Admit(first[0])
	if secure {
		err = c.startTLS()
	}
	if err != nil {
		c.cutOff(remoting.CutTLS, err)
		return nil, nil, err
	}
	return c, c, nil
}

func (c *connection) startTLS() error {
	config, err := c.owner.tlsConfig()
	if err != nil {
		return err
	}
	secure := tls.Server(c.Conn, config)
	c.Conn = secure
	return secure.Handshake()
}

func (cs *connections) add(c *connection) error {
	cs.mu.Lock()
	closed, full := cs.closed, len(cs.open) >= cs.door.core.Settings().MaxConnections
	if !closed && !full {
		cs.open[c] = struct{}{}
	}
	cs.mu.Unlock()
	switch {
	case closed:
		return net.ErrClosed
	case full:
		err := errors.New("the gRPC port has maxConnections already")
		c.cutOff(remoting.CutTooManyConnections, err)
		return err
	}
	return nil
}

// closeAll also ends the handshakes in progress, which gRPC would wait for.
func (cs *connections) closeAll() {
	cs.mu.Lock()
	cs.closed = true
	open := slices.Collect(maps.Keys(cs.open))
	cs.mu.Unlock()
	for _, c := range open {
		_ = c.Close()
	}
}

func (cs *connections) stats() remoting.Stats {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return remoting.Stats{Connections: len(cs.open), CutOffs: maps.Clone(cs.cutOffs)}
}

func (*connections) ClientHandshake(context.Context, string, net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return nil, nil, errors.ErrUnsupported
}
func (*connections) Info() credentials.ProtocolInfo             { return credentials.ProtocolInfo{} }
func (cs *connections) Clone() credentials.TransportCredentials { return cs }
func (*connections) OverrideServerName(string) error            { return errors.ErrUnsupported }

// AuthType makes a connection a credentials.AuthInfo.
func (*connection) AuthType() string { return "rocketlet" }

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.arriving.received(p[:n])
	return n, err
}

func (c *connection) Write(p []byte) (int, error) {
	c.arriving.sent(p)
	return c.Conn.Write(p)
}

// Close never blocks, so it says no goodbye in TLS.
func (c *connection) Close() error {
	c.closed.Store(true)
	c.owner.mu.Lock()
	delete(c.owner.open, c)
	c.owner.mu.Unlock()
	c.account.Close()
	return c.socket.Close()
}

func (c *connection) cutOff(reason remoting.CutOff, cause error) {
	c.owner.mu.Lock()
	c.owner.cutOffs[reason]++
	c.owner.mu.Unlock()
	c.owner.door.log.Warn().Stringer("reason", reason).Stringer("peer", c.remote).Err(cause).Msg("gRPC connection cut off")
	_ = c.Close()
}

// owe charges an answer's bytes until the function that it returns is called, which may be more than once.
func (c *connection) owe(bytes int) (paid func()) {
	c.unsent.Add(int64(bytes))
	c.account.Charge(bytes)
	return sync.OnceFunc(func() {
		c.unsent.Add(-int64(bytes))
		c.account.Release(bytes)
		c.room.Wake()
	})
}

// rewound gives back the byte that was read to tell TLS from plain text.
type rewound struct {
	net.Conn
	first []byte
}

func (r *rewound) Read(p []byte) (int, error) {
	if len(r.first) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.first)
	r.first = r.first[n:]
	return n, nil
}

func addrPort(address net.Addr) netip.AddrPort {
	tcp := address.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(tcp.Addr().Unmap(), tcp.Port())
}
