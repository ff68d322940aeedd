//go:build linux || darwin

package remoting

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"github.com/panjf2000/gnet/v2"

	"github.com/rocketlet/rocketlet/internal/descriptors"
)

// eventLoops runs plain TCP connections on gnet. Its "client" is the engine without an acceptor, which would stop for good
// when descriptors run out.
type eventLoops struct {
	gnet.BuiltinEventEngine
	engine *gnet.Client
}

func startEventLoops(count int) (*eventLoops, error) {
	loops := new(eventLoops)
	// TCPDelay means that gnet leaves the option alone: package net has already turned the delay off.
	engine, err := gnet.NewClient(loops, gnet.WithNumEventLoop(count), gnet.WithReadBufferCap(bulkReadSize),
		gnet.WithLogger(silentLogger{}), gnet.WithTCPNoDelay(gnet.TCPDelay))
	if err != nil {
		return nil, err
	}
	loops.engine = engine
	return loops, engine.Start()
}

func (l *eventLoops) stop() error { return l.engine.Stop() }

func (l *eventLoops) serve(c *Conn, socket net.Conn) error {
	// gnet recycles the memory of an IPv6 zone name, which package net shares between addresses.
	if _, tcp := socket.(*net.TCPConn); !tcp || c.local.Addr().Zone() != "" || c.remote.Addr().Zone() != "" {
		if err := descriptors.CheckConn(socket); err != nil {
			return errors.Join(err, socket.Close())
		}
		serveStream(c, socket, nil)
		return nil
	}
	p := &polled{conn: c}
	if _, err := l.engine.EnrollContext(socket, p); err != nil {
		return err
	}
	if p.socket == nil {
		return errors.New("the event loop cannot watch another socket")
	}
	return nil
}

func (*eventLoops) OnOpen(socket gnet.Conn) ([]byte, gnet.Action) {
	p := socket.Context().(*polled)
	p.socket, p.fd = socket, socket.Fd()
	p.conn.attach(p)
	if err := descriptors.Check(uintptr(p.fd)); err != nil {
		p.conn.cutOff(CutNoDescriptors, err)
		return nil, gnet.Close
	}
	return nil, gnet.None
}

func (*eventLoops) OnTraffic(socket gnet.Conn) gnet.Action {
	p := socket.Context().(*polled)
	data, _ := socket.Next(-1) // fails only when asked for more than there is
	switch {
	case len(data) == 0:
		p.conn.woken()
	case p.conn.session == nil:
		return p.begin(data)
	default:
		p.receive(data)
	}
	return gnet.None
}

func (*eventLoops) OnClose(socket gnet.Conn, _ error) gnet.Action {
	if p := socket.Context().(*polled); !p.handedOver {
		p.conn.finish()
	}
	return gnet.None
}

// polled is the transport of a connection on an event loop.
type polled struct {
	conn       *Conn
	socket     gnet.Conn
	fd         int
	handedOver bool
}

func (p *polled) begin(first []byte) gnet.Action {
	secure, err := p.conn.server.options.TLS.Mode.Admit(first[0])
	if err != nil {
		p.conn.cutOff(CutTLS, err)
		return gnet.Close
	}
	if !secure {
		p.receive(first)
		return gnet.None
	}
	socket, err := p.asNetConn()
	if err != nil {
		p.conn.cutOff(CutNoDescriptors, err)
		return gnet.Close
	}
	p.handedOver = true
	serveStream(p.conn, socket, bytes.Clone(first))
	return gnet.Close
}

const (
	bulkReadSize = 256 << 10
	// maxBulkReads bounds how long one peer keeps the loop: enough for the largest message under default settings.
	maxBulkReads = 17
)

var bulkBuffers = sync.Pool{New: func() any { return new([bulkReadSize]byte) }}

// receive goes on reading while a large frame is unfinished and the socket has more. Many peers that each send one are thus
// served one after another, instead of filling the budget side by side.
func (p *polled) receive(data []byte) {
	c := p.conn
	c.received(data)
	if c.missing < largeChunk {
		return
	}
	buffer := bulkBuffers.Get().(*[bulkReadSize]byte)
	defer bulkBuffers.Put(buffer)
	for reads := 0; reads < maxBulkReads && c.missing > 0 && !c.Closed(); reads++ {
		n, _ := syscall.Read(p.fd, buffer[:min(c.missing, bulkReadSize)])
		if n <= 0 {
			return // if the connection has ended, the loop's own read finds that too
		}
		c.received(buffer[:n])
	}
}

// Waking and closing fail only once the loop has stopped, and by then it has finished every connection.
func (p *polled) wake()   { _ = p.socket.Wake(nil) }
func (p *polled) hangUp() { _ = p.socket.Close() }

func (p *polled) writeNow(data []byte) (int, error) {
	n, err := syscall.Write(p.fd, data)
	if err == nil {
		return n, nil
	}
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) {
		return 0, nil
	}
	return 0, err
}

func (p *polled) openWriter() (io.WriteCloser, error) { return p.duplicate() }

// duplicate returns a second descriptor for the socket, watched by Go's own poller.
func (p *polled) duplicate() (*os.File, error) {
	fd, err := p.socket.Dup()
	if err != nil {
		return nil, err
	}
	if err := descriptors.Check(uintptr(fd)); err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

func (p *polled) asNetConn() (net.Conn, error) {
	file, err := p.duplicate()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	socket, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	if err := descriptors.CheckConn(socket); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// silentLogger replaces gnet's, which is process-wide and writes to standard output.
type silentLogger struct{}

func (silentLogger) Debugf(string, ...any) {}
func (silentLogger) Infof(string, ...any)  {}
func (silentLogger) Warnf(string, ...any)  {}
func (silentLogger) Errorf(string, ...any) {}
func (silentLogger) Fatalf(string, ...any) {}
