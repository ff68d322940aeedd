package remotingapi

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

// maxKeptBuffer is the largest buffer that is worth keeping for the next read.
const maxKeptBuffer = 8 << 20

// workspace is the memory for handling one read. Sessions share a pool of them, so an idle one holds none.
type workspace struct {
	sender  *produce.Sender
	send    produce.Send
	frame   []byte
	scratch []byte

	pulled         []byte // answers to pulls, not yet written
	header         [512]byte
	pullHeaderSize int // of the last one
}

// session is one connection. Unless a field says otherwise, only the event loop touches it.
type session struct {
	door   *Door
	core   *core.Core
	conn   *remoting.Conn
	client *clients.Client
	ctx    context.Context
	cancel context.CancelFunc
	guard  *guard // nil with access control off

	work      *workspace
	changed   bool // the store has moves of ours that nobody has flushed
	acks      ackQueue
	pulls     pullSet
	briefJobs []job
	checks    checkWindow
	slow      slowRequests
	charged   charges

	// Written from any goroutine.
	offLoopRequests, offLoopBytes atomic.Int64
	turns                         turns
}

// Handle serves a request.
func (s *session) Handle(request *remoting.Command) {
	if s.guard != nil {
		if err := s.admit(request); err != nil {
			if !s.hangsUpOn(err, routes[request.RequestCode()].essential) {
				s.reply(request, failure(err))
			}
			return
		}
	}
	if s.core.Faults().Armed() {
		s.serveWithFault(request, s.faultOn(request))
	} else {
		s.serve(request)
	}
}

func (s *session) serve(request *remoting.Command) {
	route, served := routes[request.RequestCode()]
	switch {
	case !served:
		s.reply(request, notServed(request.RequestCode()))
	case route.onLoop == nil:
		s.leaveLoop(request, route)
	default:
		if err := route.onLoop(s, request); err != nil && !s.hangsUpOn(err, route.essential) {
			s.reply(request, failure(err))
		}
	}
}

// Flush commits what this read changed, and sends whatever is ready.
func (s *session) Flush() {
	s.serveSlowRequests()
	s.startBriefJobs()
	if s.changed {
		s.changed = false
		s.core.Store.Flush()
	}
	s.releaseAcks()
	s.runWokenPulls()
	s.writePulled()
	s.turns.room.Wake()
	s.releaseWorkspace()
	s.settleCharges()
}

// Close frees all that the connection held.
func (s *session) Close() {
	s.cancel()
	s.core.Clients.Remove(s.client)
	s.dropPulls()
	s.core.Store.Flush()
	s.releaseWorkspace()
}

func (s *session) workspace() *workspace {
	if s.work == nil {
		s.work = s.door.workspaces.Get().(*workspace)
	}
	return s.work
}

func (s *session) releaseWorkspace() {
	if s.work != nil {
		s.door.recycle(s.work)
		s.work = nil
	}
}

func (d *Door) recycle(w *workspace) {
	if w.send, w.pulled = (produce.Send{}), w.pulled[:0]; cap(w.frame)+cap(w.scratch)+cap(w.pulled) <= 2*maxKeptBuffer {
		d.workspaces.Put(w)
	}
}

// reply answers at once, from the event loop.
func (s *session) reply(request, response *remoting.Command) {
	w := s.workspace()
	w.frame = request.Envelope().Append(w.frame[:0], response)
	s.conn.Write(w.frame)
}

// errUnanswered asks for no answer: the handler has sent its own, or the client would mistake a failure for success.
var errUnanswered = errors.New("the request is left unanswered")

// hangsUpOn closes the connection if an essential request failed through no fault of its own.
// It reports whether the request is to get no answer.
func (s *session) hangsUpOn(err error, essential bool) bool {
	if errors.Is(err, errUnanswered) {
		return true
	}
	if !essential || isRequestsFault(err) {
		return false
	}
	// A leader that is handing over still owes answers to earlier sends, and hangs up when it is done.
	if !errors.Is(err, store.ErrNotLeader) {
		s.conn.Close()
	}
	return true
}

func isRequestsFault(err error) bool {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused.Kind != refusal.Busy && refused.Kind != refusal.Unavailable
	}
	_, badField := errors.AsType[*remoting.FieldError](err)
	return badField || errors.Is(err, store.ErrNoRecord)
}

// committed waits, off the loop, for a change to be safe. A client that hangs up right after asking does not undo it.
func (s *session) committed(position int64, err error) error {
	if err != nil {
		return err
	}
	return s.core.Store.Await(s.ctx, position)
}

func (s *session) storeHost() netip.AddrPort {
	return s.door.host.StoreHost(s.conn.LocalAddr(), s.conn.RemoteAddr())
}

func (s *session) queueName(topic string, id int32) remoting.MessageQueue {
	return remoting.MessageQueue{BrokerName: s.core.Settings().BrokerName, Topic: topic, QueueID: id}
}
