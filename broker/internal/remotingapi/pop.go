package remotingapi

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// orderedMark is the revive queue that tells an ordered receipt from the others.
const orderedMark = 999

func millis(n int64) time.Duration {
	return time.Duration(min(max(n, 0), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// pop times the poll from its arrival, since the client's clock may be off.
func (s *session) pop(request *remoting.Command) (*remoting.Command, error) {
	fields := request.Reader()
	place, invisible := readPlace(&fields), fields.Int64("invisibleTime")
	asked := pop.Request{Group: place.Group, Topic: place.Topic, Queue: place.Queue, MaxMessages: int(fields.Int32("maxMsgNums")),
		Invisible: millis(invisible), Wait: min(millis(fields.Int64("pollTime")), maxHold), FromFirst: fields.Int32Or("initMode", 1) == 0,
		Ordered: fields.BoolOr("order", false), AttemptID: fields.OptionalString("attemptId")}
	err := fields.Err()
	if err == nil {
		asked.Filter, err = s.core.Consumers.Compile(fields.OptionalString("expType"), fields.OptionalString("exp"))
	}
	if err != nil {
		return nil, err
	}
	turns := &popTurns{session: s}
	defer turns.release()
	asked.Turns = turns
	if size := asked.Filter.Footprint(); size > 0 {
		s.conn.Account().Keep(size)
		defer s.conn.Account().Keep(-size)
	}
	batch, err := s.core.Pops.Receive(s.ctx, asked)
	defer batch.Release()
	response := success()
	switch {
	case refusal.KindOf(err) == refusal.Busy:
		response = remoting.NewResponse(remoting.PollingFull, err.Error())
	case err != nil:
		return nil, err
	case len(batch.Deliveries) == 0:
		response, batch.PopTime = remoting.NewResponse(remoting.PollingTimeout, "NO_MESSAGE_IN_QUEUE"), s.core.Now().UnixMilli()
	default:
		message.StampStoreHost(batch.Records, s.storeHost())
		describeDeliveries(response.WithBody(batch.Records), batch.Deliveries, asked.Ordered)
	}
	var mark int64
	if asked.Ordered {
		mark = orderedMark
	}
	response.WithInt("popTime", batch.PopTime).WithInt("invisibleTime", invisible).WithInt("reviveQid", mark).WithInt("restNum", batch.Rest)
	// Answering here lets both copies of the records use their memory again.
	w := s.door.workspaces.Get().(*workspace)
	defer s.door.recycle(w)
	w.frame = request.Envelope().Append(w.frame[:0], response)
	s.conn.Send(w.frame)
	return nil, errUnanswered
}

// describeDeliveries adds the lists from which clients build receipts. Each entry starts with 0, for
// "not from a retry topic": a redelivery comes from its own queue.
func describeDeliveries(response *remoting.Command, deliveries []pop.Delivery, ordered bool) {
	var starts, offsets, counts []string
	for len(deliveries) > 0 {
		queue := deliveries[0].Queue
		end := slices.IndexFunc(deliveries, func(d pop.Delivery) bool { return d.Queue != queue })
		if end < 0 {
			end = len(deliveries)
		}
		var list []string
		lowest, fewest := int64(math.MaxInt64), int32(math.MaxInt32)
		for _, d := range deliveries[:end] {
			list, lowest, fewest = append(list, strconv.FormatInt(d.Offset, 10)), min(lowest, d.Offset), min(fewest, d.Redeliveries)
			if ordered && d.Redeliveries > 0 {
				counts = append(counts, fmt.Sprintf("0 qo%d%%%d %d", queue, d.Offset, d.Redeliveries))
			}
		}
		starts = append(starts, fmt.Sprintf("0 %d %d", queue, lowest))
		offsets = append(offsets, fmt.Sprintf("0 %d %s", queue, strings.Join(list, ",")))
		counts = append(counts, fmt.Sprintf("0 %d %d", queue, fewest))
		deliveries = deliveries[end:]
	}
	response.With("startOffsetInfo", strings.Join(starts, ";")).With("msgOffsetInfo", strings.Join(offsets, ";"))
	if ordered {
		response.With("orderCountInfo", strings.Join(counts, ";"))
	}
}

// readReceipt reads the message that an ack or a change names. It answers the request itself, and
// reports false, if the queue does not hold that offset.
func (s *session) readReceipt(request *remoting.Command) (receipt pop.Receipt, ordered, ok bool, err error) {
	fields := request.Reader()
	receipt = pop.Receipt{Place: readPlace(&fields), Offset: fields.Int64("offset")}
	parts := strings.Split(fields.String("extraInfo"), " ")
	if err := fields.Err(); err != nil {
		return receipt, false, false, err
	}
	topic, err := s.core.Topics.Require(receipt.Topic)
	if err != nil {
		return receipt, false, false, err
	}
	if receipt.Queue < 0 || receipt.Queue >= topic.ReadQueues {
		return receipt, false, false, refusal.IllegalMessage.Errorf("queue %d is illegal: the topic %s has %d read queues", receipt.Queue, topic.Name, topic.ReadQueues)
	}
	low, high, err := s.core.Store.Queue(topic.Name, receipt.Queue).Bounds()
	if err != nil {
		return receipt, false, false, err
	}
	if receipt.Offset < low || receipt.Offset > high {
		s.reply(request, remoting.NewResponse(remoting.NoMessage, fmt.Sprintf("the offset %d is outside the queue, which runs from %d to %d", receipt.Offset, low, high)))
		return receipt, false, false, nil
	}
	if len(parts) > 3 {
		if receipt.PopTime, err = strconv.ParseInt(parts[1], 10, 64); err == nil {
			return receipt, parts[3] == strconv.Itoa(orderedMark), true, nil
		}
	}
	return receipt, false, false, refusal.Failed.Errorf("extraInfo is not a receipt")
}

func (s *session) ackMessage(request *remoting.Command) error {
	receipt, _, ok, err := s.readReceipt(request)
	if !ok {
		return err
	}
	position, err := s.core.Store.PacedUpdate(func(tx *store.Tx) error {
		s.core.Pops.Ack(tx, receipt)
		return nil
	})
	return s.succeedOnCommit(request, position, err)
}

func (s *session) changeInvisibility(request *remoting.Command) error {
	fields := request.Reader()
	invisible := fields.Int64("invisibleTime")
	if err := fields.Err(); err != nil {
		return err
	}
	receipt, ordered, ok, err := s.readReceipt(request)
	if !ok {
		return err
	}
	var now int64
	change := pop.Change{Invisible: millis(invisible), KeepReceipt: ordered, Uncounted: fields.BoolOr("suspend", false)}
	position, err := s.core.Store.PacedUpdate(func(tx *store.Tx) error {
		now = tx.Now()
		s.core.Pops.Change(tx, receipt, change)
		return nil
	})
	if err != nil {
		return err
	}
	response := success().WithInt("popTime", now).WithInt("invisibleTime", invisible).WithInt("reviveQid", 0)
	if ordered {
		response = success().WithInt("popTime", receipt.PopTime).WithInt("invisibleTime", now+invisible-receipt.PopTime).WithInt("reviveQid", orderedMark)
	}
	s.replyOnCommit(request, response, position)
	return nil
}

// maxBatchAckBits bounds the work of one batch ack.
const maxBatchAckBits = 1 << 16

type batchAck struct {
	Group   string `json:"c"`
	Topic   string `json:"t"`
	Queue   int32  `json:"q"`
	Start   int64  `json:"so"`
	PopTime int64  `json:"pt"`
	Bits    []byte `json:"b"` // little-endian: bit i is the offset Start+i
}

func (s *session) ackBatch(request *remoting.Command) (*remoting.Command, error) {
	var body struct {
		Acks []batchAck `json:"acks"`
	}
	if len(request.Body) > 0 {
		if err := remoting.UnmarshalBody(request.Body, &body); err != nil {
			return nil, err
		}
	}
	if len(body.Acks) == 0 {
		return remoting.NewResponse(remoting.NoMessage, "the batch holds no acks"), nil
	}
	receipts := make([]pop.Receipt, 0, consume.MaxMessages)
	for _, ack := range body.Acks {
		receipt := pop.Receipt{PopTime: ack.PopTime}
		receipt.Group, receipt.Topic, receipt.Queue = ack.Group, ack.Topic, ack.Queue
		for bit := range 8 * len(ack.Bits) {
			if receipt.Offset = ack.Start + int64(bit); ack.Bits[bit/8]>>(bit%8)&1 == 1 {
				if receipts = append(receipts, receipt); len(receipts) > maxBatchAckBits {
					return nil, refusal.Invalid.Errorf("a batch acknowledges at most %d messages", maxBatchAckBits)
				}
			}
		}
	}
	return nil, s.committed(s.core.Store.PacedUpdate(func(tx *store.Tx) error {
		for _, receipt := range receipts {
			s.core.Pops.Ack(tx, receipt)
		}
		return nil
	}))
}
