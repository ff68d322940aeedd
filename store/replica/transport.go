package replica

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/store"
)

// Each member dials each other one for the messages that it sends, and once more for each snapshot.
const (
	queuedMessages = 256
	redialPause    = 100 * time.Millisecond
	// A receiver answers a stream with a byte now and then. Without one for silenceLimit the sender
	// dials again, since TCP's own back-off would outlast a partition by many seconds.
	pulseInterval = 250 * time.Millisecond
	silenceLimit  = 3 * time.Second
	// maxStrangers caps the connections that have not said who they are.
	maxStrangers = 64
)

var errHungUp = errors.New("it hung up")

type transport struct {
	member    *Member
	listener  net.Listener
	handshake handshake
	logger    zerolog.Logger
	refusals  zerolog.Logger
	links     []*link // by ID less one
	importing sync.Mutex

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// link is the traffic with one member.
type link struct {
	name, address string
	queue         chan Outgoing
	calling       store.Signal // it has dialled this member, so it is worth dialling back now
	trouble       string       // the last that its sender logged
	exporting     sync.Mutex
	console       atomic.Pointer[string]

	mu       sync.Mutex
	incoming net.Conn
}

func newTransport(member *Member, options Options, names []string) (*transport, error) {
	t := &transport{member: member, listener: options.Listener, logger: options.Store.Logger}
	t.refusals = t.logger.Sample(&zerolog.BurstSampler{Burst: 3, Period: time.Minute})
	for _, name := range names {
		l := &link{name: name, address: options.Peers[name], queue: make(chan Outgoing, queuedMessages), calling: make(store.Signal, 1)}
		if l.console.Store(new("")); name == options.Self {
			l.console.Store(&options.Console)
		}
		t.links = append(t.links, l)
	}
	var err error
	t.handshake, err = newHandshake(options, names)
	return t, err
}

func (t *transport) start() {
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.running.Go(t.accept)
	for _, l := range t.links {
		if l.name != t.handshake.self {
			t.running.Go(func() { t.keepSending(l) })
		}
	}
}

func (t *transport) close() {
	t.stop()
	_ = t.listener.Close() // there is nothing to lose
	t.running.Wait()
}

func (t *transport) send(out Outgoing) {
	l := t.links[out.To-1]
	if out.IsSnapshot() {
		t.running.Go(func() { t.sendSnapshot(l, out) })
		return
	}
	select {
	case l.queue <- out:
	default: // Raft sends it again
	}
}

// pause reports false if the transport closes first.
func (t *transport) pause(length time.Duration) bool {
	select {
	case <-t.ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// closeWithTransport returns a function that closes conn, as the transport's end also does.
func (t *transport) closeWithTransport(conn net.Conn) func() {
	stop := context.AfterFunc(t.ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close() // whatever was not sent counts as lost
	}
}

func (t *transport) keepSending(l *link) {
	for {
		for len(l.queue) > 0 {
			<-l.queue // stale by now
		}
		conn, err := t.handshake.dial(t.ctx, l.name, l.address, false)
		pause := redialPause
		if err == nil {
			t.report(l, nil)
			err = t.stream(conn, l)
		}
		if lasting(err) {
			pause = time.Second
		}
		t.report(l, err)
		select {
		case <-t.ctx.Done():
			return
		case <-l.calling:
		case <-time.After(pause):
		}
	}
}

// lasting reports whether an error needs an operator.
func lasting(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused || errors.Is(err, store.ErrCorrupt)
}

// report logs a change in how a link fares, and not every retry.
func (t *transport) report(l *link, err error) {
	trouble := ""
	if lasting(err) {
		trouble = err.Error()
	} else if err != nil {
		trouble = "away"
	}
	if trouble == l.trouble || t.ctx.Err() != nil {
		return
	}
	if l.trouble = trouble; err == nil {
		t.logger.Info().Str("member", l.name).Msg("a member of the replica group is in reach")
	} else {
		t.logger.Warn().Str("member", l.name).Str("address", l.address).Err(err).Msg("cannot send to a member of the replica group")
	}
}

func (t *transport) stream(conn net.Conn, l *link) error {
	hangUp := t.closeWithTransport(conn)
	defer hangUp()
	silent := make(chan error, 1)
	t.running.Go(func() {
		_, err := io.Copy(io.Discard, patient{conn, silenceLimit})
		silent <- cmp.Or(err, errHungUp)
		hangUp()
	})
	var encoder Encoder
	buffered := bufio.NewWriterSize(conn, 16<<10)
	for {
		select {
		case err := <-silent:
			return err
		case out := <-l.queue:
			err := encoder.Encode(buffered, out)
			if err == nil && len(l.queue) == 0 {
				err = buffered.Flush()
			}
			if err != nil {
				return err
			}
		}
	}
}

func (t *transport) accept() {
	strangers := make(chan struct{}, maxStrangers)
	for {
		conn, err := t.listener.Accept()
		if err != nil {
			if !t.pause(redialPause) {
				return
			}
			continue
		}
		select {
		case strangers <- struct{}{}:
		default:
			_ = conn.Close()
			continue
		}
		t.running.Go(func() {
			defer t.closeWithTransport(conn)()
			secured, said, err := t.handshake.accept(conn)
			<-strangers
			from := ID(slices.Index(t.handshake.members, said.From) + 1)
			switch {
			case err == nil && said.Snapshot:
				t.receiveSnapshot(secured, from)
			case err == nil:
				t.links[from-1].console.Store(&said.Console)
				t.links[from-1].calling.Wake()
				t.receive(secured, conn, from)
			case !errors.Is(err, io.EOF) && t.ctx.Err() == nil:
				t.refusals.Warn().Stringer("peer", conn.RemoteAddr()).Err(err).Msg("refused a connection to the replica group's port")
			}
		})
	}
}

// receive replaces the member's earlier stream, so each can hold only one.
func (t *transport) receive(conn, raw net.Conn, from ID) {
	l, node := t.links[from-1], t.member.node
	l.mu.Lock()
	if l.incoming != nil {
		_ = l.incoming.Close()
	}
	l.incoming = raw
	l.mu.Unlock()

	timed := patient{conn, 2 * silenceLimit}
	buffered := bufio.NewReaderSize(timed, 64<<10)
	var pulsed time.Time
	for {
		in, err := Decode(from, buffered)
		if _, network := errors.AsType[net.Error](err); err != nil && !network && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.refusals.Error().Str("member", l.name).Err(err).Msg("dropped the connection of a member of the replica group")
		}
		if err == nil && time.Since(pulsed) >= pulseInterval {
			pulsed = time.Now()
			_, err = timed.Write([]byte{0})
		}
		if err != nil || !t.member.call(func() error { return node.Receive(in) }) {
			break
		}
	}
	l.mu.Lock()
	replaced := l.incoming != raw
	l.mu.Unlock()
	if !replaced {
		t.member.call(func() error { node.Disconnected(from); return nil })
	}
}

// patient gives each read and write a time limit of its own.
type patient struct {
	conn  net.Conn
	limit time.Duration
}

func (p patient) Read(data []byte) (int, error) {
	_ = p.conn.SetReadDeadline(time.Now().Add(p.limit)) // Read meets the same error
	return p.conn.Read(data)
}

func (p patient) Write(data []byte) (int, error) {
	_ = p.conn.SetWriteDeadline(time.Now().Add(p.limit))
	return p.conn.Write(data)
}
