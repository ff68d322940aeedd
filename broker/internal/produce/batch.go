package produce

import (
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// maxBatchItems keeps a batch's stored form, and its answer with an id for each item, within bounds.
const maxBatchItems = 65536

// sendBatch stores every item, at consecutive offsets, or none.
func (s *Sender) sendBatch(send *Send, header *marks, isRetry bool) (err error) {
	switch {
	case isRetry:
		return refusal.IllegalMessage.Errorf("a batch cannot be sent to a retry topic")
	case header.transactional || send.SysFlag&message.TransactionMask != 0:
		return refusal.IllegalMessage.Errorf("a batch cannot be transactional")
	case header.timer.AsksForDelay():
		return refusal.IllegalMessage.Errorf("a batch cannot have a delay level or a timer")
	}
	if err := s.checkItems(send.Body); err != nil {
		return err
	}
	s.receipt.Commit, err = s.parts.Store.Update(func(tx *store.Tx) error {
		topic, err := s.place(tx, send)
		if err != nil {
			return err
		}
		r := send.Record
		var item message.BatchItem
		for rest := send.Body; len(rest) > 0; {
			rest, _ = item.Decode(rest)
			r.Flag, r.Body, r.BodyCRC, r.Properties = item.Flag, item.Body, message.CRC(item.Body), item.Properties
			tx.Append(&r)
			s.stored(topic, &r)
		}
		return nil
	})
	return err
}

func (s *Sender) checkItems(body []byte) (err error) {
	var item message.BatchItem
	for count := 1; len(body) > 0; count++ {
		if body, err = item.Decode(body); err != nil {
			return refusal.Failed.Errorf("item %d: %v", count, err)
		}
		if count > maxBatchItems {
			return refusal.IllegalMessage.Errorf("a batch has at most %d messages", maxBatchItems)
		}
		var marks marks
		s.properties = marks.read(s.properties[:0], item.Properties)
		if marks.timer.AsksForDelay() {
			return refusal.IllegalMessage.Errorf("item %d of the batch has a delay level or a timer, which a batch cannot honour", count)
		}
		if err := marks.check(item.Properties, reservedForMoves); err != nil {
			return err
		}
	}
	return nil
}
