package grpcapi

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/slots"
	"github.com/rocketlet/rocketlet/internal/mqpb"
)

const (
	// maxUnsentForReceives is how far behind a connection may be, and still be handed messages.
	maxUnsentForReceives = 1 << 20
	// maxCatchUp is how long a receive waits for its connection to be less behind.
	maxCatchUp = 2 * time.Second
	// maxTaking caps the receives that are reading messages into memory, which nobody is charged for yet.
	maxTaking = 16
	// A largeBatch keeps its slot until its commit, since closing its connection would not free it before then.
	largeBatch = 64 << 10
	// receiveCost is about what a receive in progress takes for its goroutine and its stream.
	receiveCost = 16 << 10
)

// chargeReceive runs as a call's headers are read. Its handler would be too late: calls can arrive faster than those start.
func chargeReceive(ctx context.Context, call *tap.Info) (context.Context, error) {
	if call.FullMethodName != mqpb.MessagingService_ReceiveMessage_FullMethodName {
		return ctx, nil
	}
	from, _ := peer.FromContext(ctx)
	conn := from.AuthInfo.(*connection)
	if conn.account.Keep(receiveCost); conn.closed.Load() {
		return ctx, net.ErrClosed
	}
	context.AfterFunc(ctx, func() { conn.account.Keep(-receiveCost) })
	return ctx, nil
}

// receiveTurns implements pop.Turns for one call. A connection takes one batch at a time, and is charged
// for it at once: otherwise all its polls could wake together, and each hold megabytes until the commit.
type receiveTurns struct {
	call *call
	// paid ends the charge.
	paid    func()
	hasSlot bool
}

func (t *receiveTurns) Begin(ctx context.Context) error {
	conn, began := t.call.conn, time.Now()
	t.leaveSlot()
	err := slots.Occupy(ctx, conn.taking)
	if err != nil {
		return err
	}
	if err = conn.catchUp(ctx, began.Add(maxCatchUp)); err == nil {
		err = slots.Occupy(ctx, t.call.door.taking)
	}
	if err == nil {
		// A call hears late that its connection has been closed.
		if t.hasSlot = true; conn.closed.Load() {
			err = net.ErrClosed
		}
	}
	if err != nil {
		t.End(0)
	}
	return err
}

// catchUp is for the call that has the connection's turn.
func (c *connection) catchUp(ctx context.Context, deadline time.Time) error {
	for c.unsent.Load() > maxUnsentForReceives {
		select {
		case <-c.room:
		case <-time.After(time.Until(deadline)):
			return refusal.Busy.Errorf("the client has yet to read %d bytes of earlier answers", c.unsent.Load())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (t *receiveTurns) End(bytes int) {
	if bytes > 0 {
		t.paid()
		t.paid = t.call.conn.owe(bytes)
	}
	if bytes < largeBatch {
		t.leaveSlot()
	}
	<-t.call.conn.taking
}

func (t *receiveTurns) leaveSlot() {
	if t.hasSlot {
		t.hasSlot = false
		<-t.call.door.taking
	}
}
