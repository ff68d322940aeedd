package remoting

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// transport is what differs between a connection on an event loop and one with its own goroutine.
// Its methods are called with Conn.mu held, never after the connection has finished, and do not block.
type transport interface {
	// wake arranges a call of Conn.woken.
	wake()
	// hangUp arranges a call of Conn.finish.
	hangUp()
	// writeNow writes what the socket takes without waiting.
	writeNow(data []byte) (int, error)
	// openWriter returns a blocking writer for the rest.
	openWriter() (io.WriteCloser, error)
}

// Conn is a server's connection to one peer. All methods but Write may be called from any goroutine, also after it has closed.
//
// Lock order: a stream's turn lock, Conn.mu, the budget's lock. Evictions run with neither of the last two held.
type Conn struct {
	server        *Server
	local, remote netip.AddrPort
	tlsState      *tls.ConnectionState // set before the session opens
	account       *Account
	calls         calls

	closing     atomic.Bool // no more requests are handled
	wakePending atomic.Bool
	wakeOnDrain atomic.Bool
	quietSweeps atomic.Int32
	unsent      atomic.Int64

	// Owned by whoever is calling the session.
	session     Session
	work        *workspace
	prefix      [lengthSize]byte // of the unfinished frame
	prefixBytes int
	missing     int // bytes of that frame yet to come, once its prefix is whole

	mu          sync.Mutex
	transport   transport // nil before the start and after the finish
	partial     chunkQueue
	backlog     chunkQueue
	draining    chan struct{}  // while a goroutine writes the backlog; closed when it ends
	writer      io.WriteCloser // that goroutine's
	writeFailed bool
	aborted     bool // nothing more is held or written
}

func newConn(s *Server, socket net.Conn) *Conn {
	c := &Conn{server: s, local: addrPort(socket.LocalAddr()), remote: addrPort(socket.RemoteAddr())}
	c.account = s.options.Budget.Open(func() {
		c.cutOff(CutBudget, fmt.Errorf("peers together hold more than %d bytes (maxClientBytes), and this one holds the most, or has stalled the longest",
			s.options.Budget.Limit()))
	})
	return c
}

// LocalAddr returns the address that the peer reached. An IPv4 address is never in its IPv6 form.
func (c *Conn) LocalAddr() netip.AddrPort { return c.local }

// RemoteAddr returns the peer's address.
func (c *Conn) RemoteAddr() netip.AddrPort { return c.remote }

// TLS returns the outcome of the handshake, or nil for a plain connection.
func (c *Conn) TLS() *tls.ConnectionState { return c.tlsState }

// Account returns the peer's share of the budget, for its session to add what it holds. It closes with the connection.
func (c *Conn) Account() *Account { return c.account }

// Closed reports whether the connection has ended or is about to.
func (c *Conn) Closed() bool { return c.closing.Load() }

// Wake asks for a call of the session's Flush. Wakes that arrive before that call share it.
func (c *Conn) Wake() {
	if c.wakePending.Load() || c.wakePending.Swap(true) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		c.transport.wake()
	}
}

// Call sends a request to the peer and waits for its response. It must not be called from a session's methods.
func (c *Conn) Call(ctx context.Context, request *Command) (*Command, error) {
	return c.calls.do(ctx, request.RequestCode(), func(opaque int32) error {
		return c.sendRequest(*request, opaque, 0)
	})
}

// OneWay sends a request that gets no response. Like Send, it does not wait for the peer.
func (c *Conn) OneWay(request *Command) error {
	return c.sendRequest(*request, c.calls.nextOpaque(), FlagOneWay)
}

func (c *Conn) sendRequest(request Command, opaque, flag int32) error {
	request.Opaque, request.Flag = opaque, flag
	if !c.Send(request.AppendTo(nil)) {
		return ErrClosed
	}
	return nil
}

// Close ends the connection without waiting. Requests not yet handled are dropped, and so are replies that the socket will not take.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeLocked()
}

func (c *Conn) closeLocked() {
	if !c.closing.Swap(true) && c.transport != nil {
		c.transport.hangUp()
	}
}

func (c *Conn) attach(t transport) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transport = t
	if c.closing.Load() {
		t.hangUp()
	}
}

func (c *Conn) cutOff(reason CutOff, cause error) {
	if c.abort() || reason == CutPanic {
		c.server.recordCutOff(reason, c.remote, cause)
	}
}

// abort closes the connection and frees what it holds right now, so that an eviction makes room before the next charge.
func (c *Conn) abort() (first bool) {
	c.mu.Lock()
	c.closeLocked()
	first, c.aborted = !c.aborted, true
	c.partial.reset()
	c.backlog.reset()
	c.unsent.Store(0)
	c.account.Close()
	writer := c.writer
	c.mu.Unlock()
	if writer != nil {
		_ = writer.Close()
	}
	return first
}

// finish is the transport's last call, made before it closes the socket.
func (c *Conn) finish() {
	c.mu.Lock()
	c.transport = nil
	c.mu.Unlock()
	c.abort()
	c.calls.fail(ErrClosed)
	defer c.server.forget(c)
	if session := c.session; session != nil {
		c.session = nil
		defer c.containPanic()
		session.Close()
	}
}
