package remoting

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"
)

const (
	handshakeTimeout = 10 * time.Second
	// lingerTimeout is how long the last replies of a closing stream may take to leave.
	lingerTimeout = 250 * time.Millisecond
	// handshakeCost is charged to the budget meanwhile: crypto/tls buffers a handshake message of up to this size.
	handshakeCost = 64 << 10
	// A stream's read buffer grows to the size of a TLS record only if its peer sends that much at once.
	firstReadSize, largestReadSize = 1 << 10, 16 << 10
	// streamCost is kept in the budget for a stream's goroutine and its state of TLS.
	streamCost = 12 << 10
)

// stream is the transport of a connection with its own goroutine: TLS, and whatever an event loop cannot take.
type stream struct {
	conn   *Conn
	socket net.Conn
	data   io.ReadWriter // the socket, or TLS over it
	turn   sync.Mutex    // serialises the session's calls
}

// serveStream takes over a socket from which first has already been read.
func serveStream(c *Conn, socket net.Conn, first []byte) {
	s := &stream{conn: c, socket: socket}
	c.attach(s)
	c.server.workers.Go(func() {
		if s.begin(first) {
			s.read()
		}
		s.end()
	})
}

func (s *stream) begin(first []byte) bool {
	if len(first) == 0 {
		first = make([]byte, 1)
		if _, err := io.ReadFull(s.socket, first); err != nil {
			return false
		}
	}
	c := s.conn
	secure, err := c.server.options.TLS.Mode.Admit(first[0])
	replay := &replayedConn{Conn: s.socket, reader: io.MultiReader(bytes.NewReader(first), s.socket)}
	s.data = replay
	if secure {
		err = s.handshake(replay)
	}
	if err != nil && !c.Closed() {
		c.cutOff(CutTLS, err)
	}
	return err == nil
}

func (s *stream) handshake(socket net.Conn) error {
	config, err := s.conn.server.tlsConfig()
	if err != nil {
		return err
	}
	if !s.conn.account.Charge(handshakeCost) {
		return ErrClosed
	}
	defer s.conn.account.Release(handshakeCost)
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
	defer cancel()
	secured := tls.Server(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return err
	}
	s.data, s.conn.tlsState = secured, new(secured.ConnectionState())
	return nil
}

func (s *stream) read() {
	s.conn.account.Keep(streamCost)
	buffer := make([]byte, firstReadSize)
	for !s.conn.Closed() {
		n, err := s.data.Read(buffer)
		if n > 0 {
			s.turn.Lock()
			s.conn.received(buffer[:n])
			s.turn.Unlock()
		}
		if err != nil {
			return
		}
		if n == len(buffer) && n < largestReadSize {
			buffer = make([]byte, 4*n)
			s.conn.account.Keep(2 * (len(buffer) - n)) // the buffer of crypto/tls grows too
		}
	}
}

func (s *stream) end() {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.conn.mu.Lock()
	draining := s.conn.draining
	s.conn.mu.Unlock()
	if draining != nil {
		_ = s.socket.SetWriteDeadline(time.Now().Add(lingerTimeout))
		<-draining
	}
	s.conn.finish()
	_ = s.socket.Close()
}

func (s *stream) wake() {
	s.conn.server.workers.Go(func() {
		s.turn.Lock()
		defer s.turn.Unlock()
		s.conn.woken()
	})
}

func (s *stream) hangUp() { _ = s.socket.SetReadDeadline(time.Unix(1, 0)) }

func (s *stream) writeNow([]byte) (int, error) { return 0, nil }

func (s *stream) openWriter() (io.WriteCloser, error) { return s, nil }

func (s *stream) Write(data []byte) (int, error) { return s.data.Write(data) }

// Close interrupts a write by closing the socket.
func (s *stream) Close() error {
	return s.socket.Close()
}

// replayedConn puts back the bytes that were read to tell TLS from plain.
type replayedConn struct {
	net.Conn
	reader io.Reader
}

func (r *replayedConn) Read(p []byte) (int, error) { return r.reader.Read(p) }
