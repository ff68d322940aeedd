package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
)

// firstOpaque gives every opaque ten digits, so that an encoded frame can be patched.
const firstOpaque = 1_000_000_000

// A lane is one conversation on a link. It is called with no reply to begin, and then with each reply to what it
// asked. It ends by asking nothing. The reply is valid only during the call.
type lane func(l *link, reply *remoting.Command) error

// link is one connection of the generator. A single goroutine runs all its lanes, and writes only when it runs out of replies.
type link struct {
	conn      net.Conn
	lanes     []lane
	writeEach bool
	random    *rand.Rand
	sign      func(*remoting.Command)

	in       []byte
	unread   []byte // within in
	out      []byte
	spare    []byte // for signing
	writeErr error
	reply    remoting.Command
	opaque   int32 // the running lane's
	waiting  int

	began, now, deadline time.Time // now is the time of the latest read
	seconds              []int     // work done in each
}

// fleet is the connections of one load.
type fleet []*link

func dialFleet(ctx context.Context, address string, links int, encrypted bool) (fleet, error) {
	if at, err := netip.ParseAddrPort(address); err != nil || !at.Addr().IsLoopback() {
		return nil, fmt.Errorf("the generator dials only loopback addresses, not %q", address)
	}
	dial := new(net.Dialer).DialContext
	if encrypted {
		// Both servers make up a certificate when they start.
		dial = (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext
	}
	var f fleet
	for range links {
		conn, err := dial(ctx, "tcp", address)
		if err != nil {
			f.close()
			return nil, err
		}
		f = append(f, &link{conn: conn, in: make([]byte, max(4<<10, 1<<20/links)), random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))})
	}
	return f, nil
}

func (f fleet) close() {
	for _, l := range f {
		_ = l.conn.Close()
	}
}

// add deals lanes out to the links in turn.
func (f fleet) add(lanes ...lane) {
	for i, next := range lanes {
		l := f[i%len(f)]
		l.lanes = append(l.lanes, next)
	}
}

// untilDone is the window of lanes that end by themselves.
const untilDone = time.Duration(math.MaxInt32) * time.Second

// run returns the work counted once all lanes have ended. The first error, or the end of ctx, closes the fleet.
func (f fleet) run(ctx context.Context, window time.Duration) (count int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, f.close)()
	began := time.Now()
	var links sync.WaitGroup
	for _, l := range f {
		l.began, l.now, l.deadline = began, began, began.Add(window)
		links.Go(func() {
			if err := l.run(); err != nil {
				cancel(err)
			}
		})
	}
	links.Wait()
	for _, work := range f.seconds() {
		count += int(work)
	}
	return count, context.Cause(ctx)
}

// seconds returns the work done in each second of the run.
func (f fleet) seconds() (total []float64) {
	for _, l := range f {
		for second, work := range l.seconds {
			if second == len(total) {
				total = append(total, 0)
			}
			total[second] += float64(work)
		}
	}
	return total
}

func (l *link) run() error {
	for i, begin := range l.lanes {
		l.opaque = firstOpaque + int32(i)
		if err := begin(l, nil); err != nil {
			return err
		}
	}
	for l.waiting > 0 {
		reply, err := l.receive()
		if err != nil {
			return err
		}
		i := int(reply.Opaque) - firstOpaque
		if i < 0 || i >= len(l.lanes) {
			return fmt.Errorf("a reply to request %d, which was never made", reply.Opaque)
		}
		l.opaque = reply.Opaque
		if err := l.lanes[i](l, reply); err != nil {
			return err
		}
	}
	return nil
}

// open reports whether lanes may start new work.
func (l *link) open() bool { return l.now.Before(l.deadline) }

// count records acknowledged work.
func (l *link) count(work int) {
	second := int(l.now.Sub(l.began) / time.Second)
	for len(l.seconds) <= second {
		l.seconds = append(l.seconds, 0)
	}
	l.seconds[second] += work
}

// begin starts a request of the running lane, for finish to complete.
func (l *link) begin(code remoting.RequestCode) remoting.Frame {
	return remoting.BeginRequest(l.out, remoting.Envelope{Opaque: l.opaque}, code)
}

func (l *link) finish(f *remoting.Frame, body []byte) {
	l.out = f.End(body)
	l.queued()
}

// ask queues a request that is not worth encoding in place.
func (l *link) ask(request *remoting.Command) {
	request.Opaque = l.opaque
	l.out = request.AppendTo(l.out)
	l.queued()
}

// queued notes that a whole request has been appended to l.out.
func (l *link) queued() {
	l.waiting++
	if l.writeEach {
		l.flush()
	}
}

func (l *link) flush() {
	if l.sign != nil {
		l.writeErr = cmp.Or(l.writeErr, l.signQueued())
	}
	if len(l.out) > 0 {
		_, err := l.conn.Write(l.out)
		l.out, l.writeErr = l.out[:0], cmp.Or(l.writeErr, err)
	}
}

// receive returns the next reply, passing over the server's own requests.
func (l *link) receive() (*remoting.Command, error) {
	for {
		size := 4
		if len(l.unread) >= size {
			size += int(binary.BigEndian.Uint32(l.unread))
		}
		if len(l.unread) < size {
			if err := l.fill(size); err != nil {
				return nil, err
			}
			continue
		}
		frame := l.unread[:size]
		l.unread = l.unread[size:]
		if err := l.reply.Decode(frame); err != nil {
			return nil, err
		}
		if l.reply.IsResponse() {
			l.waiting--
			return &l.reply, nil
		}
	}
}

// fill reads more of a frame of the given size.
func (l *link) fill(size int) error {
	if l.flush(); l.writeErr != nil {
		return l.writeErr
	}
	if size > remoting.MaxFrameSize {
		return remoting.ErrFrameTooLarge
	}
	if size > len(l.in) {
		l.in = make([]byte, size)
	}
	if len(l.unread) == 0 || size > cap(l.unread) {
		l.unread = l.in[:copy(l.in, l.unread)]
	}
	n, err := l.conn.Read(l.unread[len(l.unread):cap(l.unread)])
	l.unread, l.now = l.unread[:len(l.unread)+n], time.Now()
	return err
}
