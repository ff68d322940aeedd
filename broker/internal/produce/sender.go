// Package produce is the way in: it checks a send, and routes it to its queue,
// a timer, a transaction or the dead-letter queue.
package produce

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/retention"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Parts is what sending is built on.
type Parts struct {
	Store        *store.Store
	Settings     func() *settings.Settings
	Topics       *topics.Table
	Groups       *groups.Table
	Locks        *groups.Locks
	Clients      *clients.Registry
	Timers       *timer.Timers
	Transactions *txn.Manager
	Space        *retention.Space
}

// Send is one request. A negative QueueID lets the broker choose.
type Send struct {
	message.Record
	Client        *clients.Client // nil if the sender cannot be asked anything
	ProducerGroup []byte
	// Template and TemplateQueues say how to create the topic if it does not exist.
	Template       []byte
	TemplateQueues int32
	// MaxReconsumeTimes applies to a send to a retry topic. Negative means the group's own limit.
	MaxReconsumeTimes int32
	// Batch means that Body holds message.BatchItems.
	Batch bool
	// IsReply marks the answer to a request. It names the asker, not its own sender, and its body may be empty.
	IsReply bool
}

// Receipt describes a stored send. It is valid until the sender's next call, and may alias the request.
type Receipt struct {
	// Commit is the position to wait for before acknowledging.
	Commit       int64
	Positions    []int64 // one for each message
	QueueID      int32
	QueueOffset  int64
	UniqueKey    []byte
	RecallHandle []byte
}

// Sender stores sends without allocating. It serves one goroutine at a time.
type Sender struct {
	parts      *Parts
	properties message.Properties
	receipt    Receipt
	madeKey    []byte
}

// NewSender returns a sender with scratch space of its own.
func (p *Parts) NewSender() *Sender { return &Sender{parts: p} }

// Send stores a message or a batch, or nothing if it returns an error. It changes send.
func (s *Sender) Send(send *Send) (*Receipt, error) {
	current := s.parts.Settings()
	if err := s.admit(send, current); err != nil {
		return nil, err
	}
	var marks marks
	isRetry := bytes.HasPrefix(send.Topic, []byte(topics.RetryPrefix))
	if err := s.prepareProperties(send, &marks, current, isRetry); err != nil {
		return nil, err
	}
	if send.Client != nil {
		s.noteClient(send, &marks)
	}
	s.receipt = Receipt{Positions: s.receipt.Positions[:0], RecallHandle: s.receipt.RecallHandle[:0], UniqueKey: marks.uniqueKey}

	var targets []timer.Target
	var err error
	switch {
	case send.Batch:
		return &s.receipt, s.sendBatch(send, &marks, isRetry)
	case marks.timer.DeleteKey != nil:
		if targets, err = s.parts.Timers.Targets(string(send.Topic), &marks.timer); err != nil {
			return nil, err
		}
	}
	send.BodyCRC = message.CRC(send.Body)
	s.receipt.Commit, err = s.parts.Store.Update(func(tx *store.Tx) error { return s.store(tx, send, &marks, isRetry, targets) })
	return &s.receipt, err
}

func (s *Sender) admit(send *Send, current *settings.Settings) error {
	switch {
	case current.BrokerPermission&topics.Write == 0:
		return refusal.Forbidden.Errorf("the broker takes no sends: brokerPermission is %d", current.BrokerPermission)
	case len(send.Body) == 0 && !send.IsReply:
		return refusal.Failed.Errorf("the message body is empty")
	case len(send.Body) > current.MaxMessageSize:
		return refusal.IllegalMessage.Errorf("the message body has %d bytes, and maxMessageSize is %d", len(send.Body), current.MaxMessageSize)
	}
	if err := s.parts.Space.Admit(len(send.Body) + len(send.Properties)); err != nil {
		return err
	}
	return s.parts.Store.Pace()
}

func (s *Sender) prepareProperties(send *Send, marks *marks, current *settings.Settings, isRetry bool) error {
	p := marks.read(s.properties[:0], send.Properties)
	if marks.uniqueKey == nil && !send.Batch {
		var random [16]byte
		binary.BigEndian.PutUint64(random[:], rand.Uint64())
		binary.BigEndian.PutUint64(random[8:], rand.Uint64())
		s.madeKey = fmt.Appendf(s.madeKey[:0], "%X", random)
		marks.uniqueKey, p = s.madeKey, p.WithBytes(message.UniqueKey, s.madeKey)
	}
	s.properties = p.With(message.Region, Region).With(message.TraceOn, "true").With(message.Cluster, current.BrokerClusterName)
	send.Properties = s.properties
	send.SysFlag &^= message.FlagsInnerBatch

	if isRetry {
		marks.transactional = false // older clients leave the mark on a message that they send back
		return marks.check(send.Properties, reservedForRetries)
	}
	if !marks.transactional && send.SysFlag&message.FlagPrepared != 0 {
		return refusal.IllegalMessage.Errorf("sysFlag %d marks a transaction, but the property %s is not true", send.SysFlag, message.Transactional)
	}
	return marks.check(send.Properties, reservedForMoves)
}

// noteClient makes the sender reachable for checks and replies before its first heartbeat.
func (s *Sender) noteClient(send *Send, marks *marks) {
	group := send.ProducerGroup
	if marks.transactional {
		group = marks.producerGroup
	}
	s.parts.Clients.NoteProducer(send.Client, group)
	if marks.replyTo != nil && !send.IsReply {
		s.parts.Clients.NoteID(send.Client, marks.replyTo)
	}
}

func (s *Sender) store(tx *store.Tx, send *Send, marks *marks, isRetry bool, targets []timer.Target) error {
	plan, err := s.parts.Timers.Check(tx, send.Topic, &marks.timer)
	if err != nil {
		return err
	}
	if marks.transactional && marks.timer.DeleteKey != nil {
		return refusal.IllegalMessage.Errorf("a transactional message cannot carry %s", message.TimerDeleteKey)
	}
	if isRetry {
		if exhausted, err := s.routeRetry(tx, send); err != nil {
			return err
		} else if exhausted {
			plan, marks.timer.DeleteKey = timer.Plan{}, nil
		}
	}
	topic, err := s.place(tx, send)
	if err != nil {
		return err
	}

	switch r := &send.Record; {
	case marks.transactional:
		origin := txn.Origin{Group: marks.producerGroup, UniqueKey: marks.uniqueKey, Immunity: marks.immunity}
		if send.Client != nil {
			origin.Sender = send.Client.Serial
		}
		if err := s.parts.Transactions.Prepare(tx, r, origin); err != nil {
			return err
		}
	case marks.timer.DeleteKey != nil:
		s.parts.Timers.Delete(tx, r, plan, targets)
	default:
		if marks.priority != nil && !plan.Delayed() && !marks.sharded {
			if priority, err := strconv.ParseInt(string(marks.priority), 10, 32); err == nil && priority >= 0 {
				r.QueueID = min(int32(priority), topic.WriteQueues-1)
			}
		}
		s.parts.Timers.Publish(tx, r, plan)
		if plan.Delayed() && plan.Level == 0 && !isRetry {
			s.receipt.RecallHandle = timer.AppendHandle(s.receipt.RecallHandle, r.Topic, s.parts.Settings().BrokerName, plan.Due, marks.uniqueKey)
		}
	}
	s.stored(topic, &send.Record)
	return nil
}

// place finds or creates the topic, and settles the queue.
func (s *Sender) place(tx *store.Tx, send *Send) (topic *topics.Topic, err error) {
	if topic = s.parts.Topics.InMove(tx, send.Topic); topic == nil {
		if topic, err = s.parts.Topics.CreateFrom(tx, string(send.Topic), string(send.Template), send.TemplateQueues); err != nil {
			return nil, err
		}
	}
	switch {
	case topic.Closed:
		return nil, refusal.Forbidden.Errorf("sending to the system topic %s is forbidden", topic.Name)
	case topic.Permission&topics.Write == 0 || topic.WriteQueues == 0:
		return nil, refusal.Forbidden.Errorf("the topic %s is not writable", topic.Name)
	case send.QueueID >= topic.Queues():
		return nil, refusal.Invalid.Errorf("queue %d is illegal: the topic %s has %d queues", send.QueueID, topic.Name, topic.Queues())
	case send.QueueID < 0:
		send.QueueID = rand.Int32N(topic.WriteQueues)
	}
	return topic, nil
}

func (s *Sender) stored(topic *topics.Topic, r *message.Record) {
	if len(s.receipt.Positions) == 0 {
		s.receipt.QueueID, s.receipt.QueueOffset = r.QueueID, r.QueueOffset
	}
	s.receipt.Positions = append(s.receipt.Positions, r.Position)
	topic.Traffic.Messages.Add(1)
	topic.Traffic.Bytes.Add(int64(len(r.Body)))
}
