package replica

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/store"
)

// handOverWait bounds how long a leader that is stopping waits for its successor.
const handOverWait = 3 * time.Second

// Options configure Start.
type Options struct {
	Group string
	// Peers has the address of each member by its name, this one's too.
	Peers map[string]string
	Self  string
	// Secret, if set, makes members prove it to each other and encrypt their traffic.
	Secret string
	// Shared is settings that must be the same on every member, as text for people.
	Shared string
	// Console is an address for people, which the other members pass on.
	Console string
	// Listener takes the other members' connections. The member closes it.
	Listener     net.Listener
	Store        store.Options
	MinFreeBytes func() int64
	// Serve runs for each tenure, until its context ends. An error stops the member.
	Serve func(context.Context, Tenure) error
}

// Member is a Node with its clock and its network.
type Member struct {
	node      *Node
	transport *transport
	calls     chan func() error // run between the Node's own steps
	status    atomic.Pointer[Status]
	failure   atomic.Pointer[error]
	failed    chan struct{}

	resign  chan struct{}
	stopped chan struct{}
	close   func() error
}

// NewMember returns a member that has not started, so that Serve can refer to it.
func NewMember() *Member {
	return &Member{calls: make(chan func() error, maxInFlight), failed: make(chan struct{}), resign: make(chan struct{}), stopped: make(chan struct{})}
}

// Start opens the member's store, and looks for the others.
func (m *Member) Start(options Options) (err error) {
	names := slices.Sorted(maps.Keys(options.Peers))
	if m.transport, err = newTransport(m, options, names); err != nil {
		return err
	}
	started := make(chan struct{})
	m.node, err = OpenNode(NodeOptions{Group: options.Group, Members: names, Self: options.Self, Store: options.Store, Send: m.transport.send,
		MinFreeBytes: options.MinFreeBytes,
		Serve: func(tenure Tenure) func() {
			if m.node != nil {
				m.publishStatus()
			}
			return m.inBackground(func(ctx context.Context) error { <-started; return options.Serve(ctx, tenure) })
		}})
	if err != nil {
		return err
	}
	m.publishStatus()
	close(started)
	m.transport.start()
	go m.loop()
	m.close = sync.OnceValue(func() error {
		close(m.resign)
		<-m.stopped
		m.transport.close()
		return m.node.Close()
	})
	return nil
}

func (m *Member) inBackground(work func(context.Context) error) (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		// A tenure that is cut short while it starts fails in ways that mean nothing.
		if err := work(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrNotLeader) {
			m.fail(err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (m *Member) loop() {
	defer close(m.stopped)
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	resign, giveUp, wasLeading := m.resign, (<-chan time.Time)(nil), false
	for resign != nil || !m.node.Resigned(wasLeading) {
		var err error
		select {
		case <-ticker.C:
			if err = m.node.Tick(); err == nil {
				m.publishStatus()
			}
		case call := <-m.calls:
			// Taking all that has arrived lets one write serve it.
			for waiting := len(m.calls); ; waiting-- {
				if err = call(); err != nil || waiting == 0 {
					break
				}
				call = <-m.calls
			}
		case <-m.node.Progressed():
		case <-resign:
			resign, giveUp, wasLeading = nil, time.After(handOverWait), m.node.tenure.Leading
			m.node.Resign()
		case <-giveUp:
			return
		}
		if err == nil {
			err = m.node.Advance()
		}
		if err != nil {
			m.fail(err)
			return
		}
	}
}

// call runs a step of the Node's from another goroutine. It reports false once there will be none.
func (m *Member) call(step func() error) bool {
	select {
	case m.calls <- step:
		return true
	case <-m.stopped:
		return false
	}
}

func (m *Member) publishStatus() {
	status := m.node.Status()
	for i, l := range m.transport.links {
		status.Members[i].Address, status.Members[i].Console = l.address, *l.console.Load()
	}
	m.status.Store(&status)
}

func (m *Member) fail(err error) {
	if m.failure.CompareAndSwap(nil, &err) {
		close(m.failed)
	}
}

// Status describes the group, as of the last tick or change of role.
func (m *Member) Status() Status { return *m.status.Load() }

// Failed is closed once the member is of no more use.
func (m *Member) Failed() <-chan struct{} { return m.failed }

// Err says why, after that.
func (m *Member) Err() error { return *m.failure.Load() }

// Close hands the leadership over, ends the tenure and closes the store. Start must have succeeded.
func (m *Member) Close() error { return m.close() }
