package grpcapi

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/slots"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting"
)

// untrackedSize is the largest request or answer that is not charged to the budget: it costs less than its goroutine.
const untrackedSize = 4 << 10

// call is one RPC in progress.
type call struct {
	signer atomic.Pointer[access.Caller] // under access control, once it is admitted
	Caller
	door   *Door
	core   *core.Core
	conn   *connection
	stream grpc.ServerStream
	in     inbound

	// What finish gives back.
	hasTurn, counted bool
	charged          int
}

func (d *Door) handler(serve func(*call) error) grpc.StreamHandler {
	return func(_ any, stream grpc.ServerStream) (err error) {
		ctx := stream.Context()
		from, _ := peer.FromContext(ctx)
		conn := from.AuthInfo.(*connection)
		c := &call{Caller: Caller{ctx: ctx, Address: conn.remote}, door: d, core: d.core, conn: conn, stream: stream}
		c.ClientID = c.Header("x-mq-client-id")
		defer func() {
			c.finish()
			if cause := recover(); cause != nil {
				conn.cutOff(remoting.CutPanic, fmt.Errorf("%v\n%s", cause, debug.Stack()))
				err = status.Error(codes.Internal, "the broker failed to serve the call")
			}
		}()
		return serve(c)
	}
}

// unary serves a call with one request and one answer.
func unary[R any, P interface {
	*R
	proto.Message
}](d *Door, name string, serve func(*call, P) (any, error), access func(P) Access, refused func(P, *mqpb.Status) any) grpc.StreamDesc {
	return grpc.StreamDesc{StreamName: name, Handler: d.handler(func(c *call) error {
		request := P(new(R))
		if err := c.read(request); err != nil {
			return err
		}
		var answer any
		err := c.accept(access(request))
		if err == nil {
			answer, err = serve(c, request)
		}
		if err != nil {
			answer = refused(request, statusOf(err))
		}
		return c.write(answer.(proto.Message))
	})}
}

// read takes the call's only request. An error ends the call; what is wrong with the request itself is left to accept.
func (c *call) read(request proto.Message) error {
	if err := slots.Occupy(c.ctx, c.conn.turns); err != nil {
		return err
	}
	c.hasTurn, c.in.message = true, request
	if err := c.stream.RecvMsg(&c.in); err != nil {
		return err
	}
	if c.in.size <= streamWindow {
		c.endTurn()
	}
	if c.in.size > untrackedSize {
		c.charge(c.in.size)
	}
	return nil
}

func (c *call) accept(access Access) error {
	if c.counted = true; c.door.calls.Add(1) > int64(c.door.options.MaxCalls) {
		return refusal.Busy.Errorf("flow limit: %d calls are in progress", c.door.options.MaxCalls)
	}
	if c.in.refusal != nil {
		return c.in.refusal
	}
	return c.admit(access)
}

// write sends an answer, and charges a large one until it has left.
func (c *call) write(answer proto.Message) error {
	out := &outbound{message: answer, size: proto.Size(answer)}
	if out.size > untrackedSize {
		out.done = c.conn.owe(out.size)
	}
	return c.writeOut(out)
}

// writeCovered sends part of an answer that was charged as a whole. If done is set, it is called once that part has left.
func (c *call) writeCovered(part proto.Message, done func()) error {
	return c.writeOut(&outbound{message: part, size: proto.Size(part), done: done})
}

func (c *call) writeOut(out *outbound) error {
	err := c.stream.SendMsg(out)
	if err != nil && out.done != nil {
		out.done()
	}
	return err
}

// charge holds bytes against the connection until the call ends.
func (c *call) charge(bytes int) {
	c.charged += bytes
	c.conn.account.Charge(bytes)
}

func (c *call) endTurn() {
	if c.hasTurn {
		c.hasTurn = false
		<-c.conn.turns
	}
}

func (c *call) finish() {
	c.endTurn()
	c.conn.account.Release(c.charged)
	if c.counted {
		c.door.calls.Add(-1)
	}
}

// committed waits for a change to be safe. A client that hangs up does not undo it.
func (c *call) committed(position int64, err error) error {
	if err != nil {
		return err
	}
	if c.door.calls.Load() > 1 {
		runtime.Gosched() // the calls that are ready to run then share one write
	}
	return c.core.Store.Await(c.ctx, position)
}
