package remoting

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// Session serves one connection. Its methods are never called concurrently, so its state needs no lock.
// They run on an event loop that other connections share, and must not block.
type Session interface {
	// Handle receives each request. The command is reused once Handle returns; the bytes of its Body last until Flush returns.
	Handle(request *Command)
	// Flush is called after the last request of each read, and after [Conn.Wake].
	Flush()
	// Close is the last call, made however the connection ends.
	Close()
}

// The defaults of [Options].
const (
	DefaultMaxConnections = 20_000
	DefaultIdleTimeout    = 120 * time.Second
	DefaultMaxUnsent      = 32 << 20
)

// Options configures a [Server]. Only Listeners and Open are required.
type Options struct {
	// Listeners are closed by the server, also when it fails to start.
	Listeners []net.Listener
	// Open makes a connection's session, once the peer has sent something and any TLS handshake is done.
	Open   func(*Conn) Session
	Logger zerolog.Logger
	TLS    TLSOptions
	// Loops is the number of event loops: by default one for every two processors, and at most four.
	Loops int
	// MaxFrameSize defaults to the constant of that name.
	MaxFrameSize   int
	MaxConnections int
	// IdleTimeout closes a connection on which no byte has moved either way.
	IdleTimeout time.Duration
	// MaxUnsent closes a connection whose peer leaves more bytes than this untaken.
	MaxUnsent int
	// Budget covers unfinished frames and unsent bytes. Servers may share one; by default each has [DefaultBudgetBytes].
	Budget *Budget
}

// Server serves remoting connections. Plain ones share event loops; each TLS connection has a goroutine.
type Server struct {
	options   Options
	log       zerolog.Logger
	tlsConfig func() (*tls.Config, error)
	loops     *eventLoops
	cutOffs   [cutOffReasons]atomic.Uint64

	stopping  chan struct{}
	stop      func() error
	accepting sync.WaitGroup
	workers   sync.WaitGroup

	mu    sync.Mutex
	conns map[*Conn]struct{}
}

// Serve starts a server and returns at once.
func Serve(options Options) (*Server, error) {
	options.Loops = cmp.Or(options.Loops, min(max(runtime.GOMAXPROCS(0)/2, 1), 4))
	options.MaxFrameSize = cmp.Or(options.MaxFrameSize, MaxFrameSize)
	options.MaxConnections = cmp.Or(options.MaxConnections, DefaultMaxConnections)
	options.IdleTimeout = cmp.Or(options.IdleTimeout, DefaultIdleTimeout)
	options.MaxUnsent = cmp.Or(options.MaxUnsent, DefaultMaxUnsent)
	if options.Budget == nil {
		options.Budget = NewBudget(DefaultBudgetBytes)
	}
	s := &Server{
		options: options,
		// A flood of bad peers must not become a flood of log lines. The counters miss none.
		log:       options.Logger.Sample(&zerolog.BurstSampler{Burst: 100, Period: time.Second}),
		tlsConfig: options.TLS.source(),
		stopping:  make(chan struct{}),
		conns:     map[*Conn]struct{}{},
	}
	err := options.validate()
	if err == nil {
		s.loops, err = startEventLoops(options.Loops)
	}
	if err != nil {
		s.closeListeners()
		return nil, fmt.Errorf("starting the remoting server: %w", err)
	}
	s.stop = sync.OnceValue(s.shutDown)
	for _, listener := range options.Listeners {
		s.accepting.Go(func() { s.accept(listener) })
	}
	s.workers.Go(s.closeIdle)
	return s, nil
}

func (o *Options) validate() error {
	switch {
	case len(o.Listeners) == 0 || slices.Contains(o.Listeners, nil):
		return errors.New("a listener is missing")
	case o.Open == nil:
		return errors.New("the Open function is missing")
	case min(o.Loops, o.MaxFrameSize, o.MaxConnections, o.MaxUnsent) < 0 || o.IdleTimeout < 0:
		return errors.New("a limit is negative")
	}
	return nil
}

// Close ends every connection and returns once all sessions are closed. It must not be called from a session.
func (s *Server) Close() error { return s.stop() }

func (s *Server) shutDown() error {
	close(s.stopping)
	s.closeListeners()
	s.accepting.Wait() // enrolling in a stopped loop would hang
	for _, c := range s.connections() {
		c.abort()
	}
	err := s.loops.stop()
	s.workers.Wait()
	return err
}

func (s *Server) closeListeners() {
	for _, listener := range s.options.Listeners {
		if listener != nil {
			_ = listener.Close()
		}
	}
}

func (s *Server) accept(listener net.Listener) {
	const shortestPause, longestPause = time.Millisecond, 100 * time.Millisecond
	pause := shortestPause
	for {
		socket, err := listener.Accept()
		if err == nil {
			pause = shortestPause
			s.admit(socket)
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// Most likely descriptors have run out. Peers wait in the backlog until some are free.
		select {
		case <-s.stopping:
			return
		case <-time.After(pause):
		}
		if pause == shortestPause {
			s.log.Warn().Err(err).Msg("cannot accept connections for now")
		}
		pause = min(2*pause, longestPause)
	}
}

func (s *Server) admit(socket net.Conn) {
	c := newConn(s, socket)
	s.mu.Lock()
	full := len(s.conns) >= s.options.MaxConnections
	if !full {
		s.conns[c] = struct{}{}
	}
	s.mu.Unlock()
	if full {
		s.recordCutOff(CutTooManyConnections, c.remote, fmt.Errorf("the limit is %d connections", s.options.MaxConnections))
		_ = socket.Close()
		return
	}
	if err := s.loops.serve(c, socket); err != nil {
		c.cutOff(CutNoDescriptors, err)
		c.finish()
	}
}

func (s *Server) forget(c *Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) connections() []*Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

// closeIdle counts sweeps instead of comparing times, which keeps the clock off the hot path.
func (s *Server) closeIdle() {
	const sweepsPerTimeout = 16
	ticker := time.NewTicker(max(s.options.IdleTimeout/sweepsPerTimeout, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-s.stopping:
			return
		case <-ticker.C:
		}
		for _, c := range s.connections() {
			if c.quietSweeps.Add(1) > sweepsPerTimeout {
				c.cutOff(CutIdle, fmt.Errorf("no traffic for %s", s.options.IdleTimeout))
			}
		}
	}
}
