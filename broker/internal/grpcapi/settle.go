package grpcapi

import (
	"strconv"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/store"
)

const maxAckEntries = 1024

// errExpired has the one code that stops a push consumer from trying again.
var errExpired = refuse(mqpb.Code_INVALID_RECEIPT_HANDLE, "receipt handle is expired: the message has been handed out again or settled since")

// handleOf spells a receipt as "queue offset popTime broker". The group and the topic come with each request.
func handleOf(receipt pop.Receipt, broker string) string {
	handle := make([]byte, 0, 64)
	for _, n := range [...]int64{int64(receipt.Queue), receipt.Offset, receipt.PopTime} {
		handle = append(strconv.AppendInt(handle, n, 10), ' ')
	}
	return string(append(handle, broker...))
}

func (c *call) receiptOf(group, topic *mqpb.Resource, handle string) (pop.Receipt, error) {
	var numbers [3]int64
	rest := handle
	for i, bits := range [...]int{32, 64, 64} {
		var field string
		var err error
		field, rest, _ = strings.Cut(rest, " ")
		if numbers[i], err = strconv.ParseInt(field, 10, bits); err != nil {
			return pop.Receipt{}, refuse(mqpb.Code_INVALID_RECEIPT_HANDLE, "the receipt handle %.80q is malformed", handle)
		}
	}
	if own := c.core.Settings().BrokerName; rest != own {
		return pop.Receipt{}, refuse(mqpb.Code_INVALID_RECEIPT_HANDLE, "the receipt handle is from the broker %.80q, and this is %s", rest, own)
	}
	place := groups.Place{Group: group.GetName(), Topic: topic.GetName(), Queue: int32(numbers[0])}
	return pop.Receipt{Place: place, Offset: numbers[1], PopTime: numbers[2]}, nil
}

func (c *call) dropLeases(receipts ...pop.Receipt) {
	if s := c.door.sessions.get(c.sessionKey()); s != nil {
		s.dropLeases(receipts...)
	}
}

// ack succeeds when repeated, and when late, unless the message has been handed out again.
func (c *call) ack(request *mqpb.AckMessageRequest) (any, error) {
	if n := len(request.Entries); n == 0 || n > maxAckEntries {
		return nil, refusal.Invalid.Errorf("an acknowledgement has 1 to %d entries, not %d", maxAckEntries, n)
	}
	response := &mqpb.AckMessageResponse{Entries: make([]*mqpb.AckMessageResultEntry, len(request.Entries))}
	var commit int64
	for i, entry := range request.Entries {
		receipt, err := c.receiptOf(request.Group, request.Topic, entry.ReceiptHandle)
		if err == nil {
			var position int64
			position, err = c.settle(receipt, func(tx *store.Tx) error {
				if c.core.Pops.Ack(tx, receipt) == pop.Stale {
					return errExpired
				}
				return nil
			})
			commit = max(commit, position)
		}
		result := &mqpb.AckMessageResultEntry{MessageId: entry.MessageId, ReceiptHandle: entry.ReceiptHandle, Status: statusOf(err)}
		response.Entries[i], response.Status = result, combine(response.Status, result.Status)
	}
	return response, c.committed(commit, nil)
}

// settle makes a move after which the client no longer holds the message by this receipt.
func (c *call) settle(receipt pop.Receipt, move func(*store.Tx) error) (int64, error) {
	position, err := c.core.Store.PacedUpdate(move)
	if err == nil {
		c.dropLeases(receipt)
	}
	return position, err
}

func (c *call) changeInvisibility(request *mqpb.ChangeInvisibleDurationRequest) (any, error) {
	change := pop.Change{Invisible: request.InvisibleDuration.AsDuration(), Uncounted: request.GetSuspend()}
	if err := checkInvisible(change.Invisible, 0); err != nil {
		return nil, err
	}
	receipt, err := c.receiptOf(request.Group, request.Topic, request.ReceiptHandle)
	if err != nil {
		return nil, err
	}
	renewed := receipt
	err = c.committed(c.settle(receipt, func(tx *store.Tx) error {
		if renewed.PopTime = tx.Now(); c.core.Pops.Change(tx, receipt, change) != pop.Done {
			return errExpired
		}
		return nil
	}))
	return &mqpb.ChangeInvisibleDurationResponse{Status: statusOK, ReceiptHandle: handleOf(renewed, c.core.Settings().BrokerName)}, err
}

// forwardToDeadLetters succeeds with a stale handle too: Java would try again for ever, and its FIFO queue would stall.
func (c *call) forwardToDeadLetters(request *mqpb.ForwardMessageToDeadLetterQueueRequest) (any, error) {
	receipt, err := c.receiptOf(request.Group, request.Topic, request.ReceiptHandle)
	if err != nil {
		return nil, err
	}
	return &mqpb.ForwardMessageToDeadLetterQueueResponse{Status: statusOK}, c.committed(c.settle(receipt, func(tx *store.Tx) error {
		_, err := c.core.Pops.DeadLetter(tx, receipt)
		return err
	}))
}
