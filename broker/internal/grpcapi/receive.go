package grpcapi

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const (
	maxInvisible = 12 * time.Hour
	// answerMargin ends a poll early enough for its answer to beat the client's deadline.
	answerMargin = 500 * time.Millisecond
)

var errNoMessage = refuse(mqpb.Code_MESSAGE_NOT_FOUND, "no new message")

// handed is what the core gave a receive.
type handed struct {
	pop.Batch
	turns     receiveTurns
	receipts  []pop.Receipt
	invisible time.Duration
}

// receive answers with a status, any messages, and the time.
func (c *call) receive() error {
	request := new(mqpb.ReceiveMessageRequest)
	if err := c.read(request); err != nil {
		return err
	}
	c.endTurn()
	h := handed{turns: receiveTurns{call: c, paid: func() {}}}
	refused := c.accept(subscribing(request.Group, request.MessageQueue.GetTopic()))
	if refused == nil {
		refused = c.take(request, &h)
	}
	if refused == nil {
		err := c.deliver(&h)
		if err != nil {
			c.giveBack(h.receipts)
		}
		return err
	}
	h.Release() // before whatever can wait: giving messages back, and the last frame
	h.turns.paid()
	c.giveBack(h.receipts)
	if err := c.write(statusFrame(statusOf(refused))); err != nil {
		return err
	}
	return c.write(c.timeFrame())
}

// take leaves in h whatever it was handed, even with an error.
func (c *call) take(request *mqpb.ReceiveMessageRequest, h *handed) error {
	asked, err := c.popRequest(request)
	if err != nil {
		return err
	}
	if err := c.suffer(c.core.Faults().On(api.Receive, asked.Topic, asked.Group)); err != nil {
		return err
	}
	s, err := c.session()
	if err != nil {
		return err
	}
	if err := s.beginPoll(); err != nil {
		return err
	}
	defer s.endPoll()
	asked.Turns = &h.turns
	defer h.turns.leaveSlot()

	err = c.pop(s, asked, h)
	h.invisible, h.receipts = asked.Invisible, make([]pop.Receipt, len(h.Deliveries))
	for i, d := range h.Deliveries {
		h.receipts[i] = pop.Receipt{Place: groups.Place{Group: asked.Group, Topic: asked.Topic, Queue: d.Queue}, Offset: d.Offset, PopTime: h.PopTime}
	}
	if s.ctx.Err() != nil || err == nil && (len(h.receipts) == 0 || request.AutoRenew && !s.lease(h.receipts)) {
		return errNoMessage
	}
	return err
}

// pop ends with the call or with its session.
func (c *call) pop(s *session, asked pop.Request, h *handed) (err error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	h.Batch, err = c.core.Pops.Receive(ctx, asked)
	return err
}

// popRequest asks for all queues: a simple consumer names one after another, and would wait on the empty ones.
func (c *call) popRequest(request *mqpb.ReceiveMessageRequest) (asked pop.Request, err error) {
	asked = pop.Request{Group: request.Group.GetName(), Topic: request.MessageQueue.Topic.GetName(), Queue: pop.AllQueues,
		MaxMessages: min(int(request.BatchSize), consume.MaxMessages), Invisible: leaseInvisibility, AttemptID: request.GetAttemptId()}
	if len(asked.AttemptID) > maxClientID {
		return asked, refusal.Invalid.Errorf("an attempt id has at most %d bytes", maxClientID)
	}
	if asked.Wait, err = c.pollTime(request.LongPollingTimeout); err != nil {
		return asked, err
	}
	if !request.AutoRenew {
		asked.Invisible = request.InvisibleDuration.AsDuration()
		if err := checkInvisible(asked.Invisible, c.core.Settings().GRPCMinInvisible); err != nil {
			return asked, err
		}
	}
	if asked.Filter, err = c.core.Consumers.Compile(filterKind(request.FilterExpression), request.FilterExpression.GetExpression()); err != nil {
		return asked, refuse(mqpb.Code_ILLEGAL_FILTER_EXPRESSION, "%v", err)
	}
	c.core.Mention(asked.Topic)
	group, _, err := c.core.Consumers.Admit(asked.Group, asked.Topic)
	if err == nil {
		asked.Ordered = group.Orderly
	}
	return asked, err
}

func (c *call) pollTime(asked *durationpb.Duration) (time.Duration, error) {
	current := c.core.Settings()
	wait := current.GRPCMaxPoll
	if asked != nil {
		wait = min(max(asked.AsDuration(), current.GRPCMinPoll), wait)
	}
	deadline, limited := c.ctx.Deadline()
	if !limited {
		return wait, nil
	}
	left := time.Until(deadline)
	if left < current.GRPCMinPoll {
		return 0, refuse(mqpb.Code_ILLEGAL_POLLING_TIME, "The deadline time remaining is not enough for polling, please check network condition: "+
			"%d ms are left, and a poll lasts at least %d", left.Milliseconds(), current.GRPCMinPoll.Milliseconds())
	}
	return min(wait, left-answerMargin), nil
}

func checkInvisible(invisible, shortest time.Duration) error {
	switch {
	case invisible < shortest:
		return refuse(mqpb.Code_ILLEGAL_INVISIBLE_TIME, "the invisibleTime is too small. min is %d", shortest.Milliseconds())
	case invisible > maxInvisible:
		return refuse(mqpb.Code_ILLEGAL_INVISIBLE_TIME, "the invisibleTime is too large. max is %d", maxInvisible.Milliseconds())
	}
	return nil
}

func (s *session) beginPoll() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.leases) >= maxLeases {
		return refuse(mqpb.Code_FORBIDDEN, "The client [%s] has too many unacked messages. Unacked count: %d", s.identity.ID, len(s.leases))
	}
	s.polls++
	return nil
}

func (s *session) endPoll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.polls, s.seen = s.polls-1, time.Now()
}

// deliver leaves the whole batch charged to the connection until its last frame has left.
func (c *call) deliver(h *handed) (err error) {
	paid := h.turns.paid
	err = c.write(statusFrame(statusOK))
	host, broker, invisible := c.storeHost(), c.core.Settings().BrokerName, durationpb.New(h.invisible)
	var r message.Record
	for i, rest := 0, h.Records; err == nil && i < len(h.receipts); i++ {
		if rest, err = r.Decode(rest); err != nil {
			break
		}
		m := outgoing(&r, host)
		m.SystemProperties.ReceiptHandle, m.SystemProperties.InvisibleDuration = new(handleOf(h.receipts[i], broker)), invisible
		frame := &mqpb.ReceiveMessageResponse{Content: &mqpb.ReceiveMessageResponse_Message{Message: m}}
		if len(m.Body) > len(r.Body) {
			err = c.write(frame) // decompressed, it is more than was charged
		} else {
			err = c.writeCovered(frame, nil)
		}
	}
	if h.Release(); err != nil {
		paid()
		return err
	}
	return c.writeCovered(c.timeFrame(), paid)
}

// giveBack is for messages that the client never saw: clients act on an answer only once it is whole.
func (c *call) giveBack(receipts []pop.Receipt) {
	c.dropLeases(receipts...)
	c.door.changeAll(receipts, pop.Change{Invisible: releaseDelay, KeepReceipt: true, Uncounted: true})
}

func statusFrame(status *mqpb.Status) *mqpb.ReceiveMessageResponse {
	return &mqpb.ReceiveMessageResponse{Content: &mqpb.ReceiveMessageResponse_Status{Status: status}}
}

func (c *call) timeFrame() *mqpb.ReceiveMessageResponse {
	return &mqpb.ReceiveMessageResponse{Content: &mqpb.ReceiveMessageResponse_DeliveryTimestamp{DeliveryTimestamp: timestamppb.New(c.core.Now())}}
}
