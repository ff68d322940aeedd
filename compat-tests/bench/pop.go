package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// invisibleMillis outlasts the run, so that Apache's later review of the acks disturbs no other row.
const invisibleMillis = 3_600_000

// popLoad has new groups pop a backlog, 32 messages at a time, and counts the acknowledged acks.
type popLoad struct{ orderly, batchAcks bool }

func (load popLoad) prepare(ctx context.Context, t *Target) (Trial, error) {
	b, err := t.backlog(ctx, backlogMessages)
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		members, err := consumer{pops: true}.join(ctx, t, b.topic(), 4)
		if err != nil {
			return nil, err
		}
		var lanes []lane
		for _, member := range members {
			for _, q := range b.queues {
				p := &popper{popLoad: load, backlog: b, group: member.group, queue: q, awaited: b.entries[q.id]}
				lanes = append(lanes, p.lane)
			}
		}
		return runLanes(ctx, t.Server.Broker, t.Pids, window, members, lanes)
	}, err
}

type popper struct {
	popLoad
	backlog      *backlog
	group        string
	queue        *queue
	awaited      []entry
	popped, acks int // messages in hand, and the requests that settle them
}

func (p *popper) lane(l *link, reply *remoting.Command) error {
	switch {
	case reply == nil:
	case p.acks > 0:
		if p.acks--; reply.Err() != nil || p.acks > 0 {
			return reply.Err()
		}
		l.count(p.popped)
	case reply.ResponseCode() == remoting.Success:
		return p.acknowledge(l, reply)
	case reply.ResponseCode() != remoting.SystemBusy && reply.ResponseCode() != remoting.PollingTimeout:
		return fmt.Errorf("pop: %w", reply.Err())
	}
	if l.open() && len(p.awaited) > 0 {
		f := p.begin(l, remoting.PopMessage)
		f.Int("maxMsgNums", pullSize)
		f.Int("invisibleTime", invisibleMillis)
		f.Int("pollTime", 5000)
		f.Int("bornTime", l.now.UnixMilli())
		f.Int("initMode", 0)
		f.String("expType", "TAG")
		f.String("exp", "*")
		f.Bool("order", p.orderly)
		l.finish(&f, nil)
	}
	return nil
}

func (p *popper) begin(l *link, code remoting.RequestCode) remoting.Frame {
	f := l.begin(code)
	f.String("consumerGroup", p.group)
	f.String("topic", p.queue.topic)
	f.Int("queueId", int64(p.queue.id))
	return f
}

func (p *popper) acknowledge(l *link, reply *remoting.Command) (err error) {
	first := p.awaited[0].offset
	p.popped, err = eachRecord(reply.Body, new(message.Record), func(record *message.Record) error {
		if len(p.awaited) == 0 {
			return fmt.Errorf("the message at offset %d was popped again", record.QueueOffset)
		}
		want := p.awaited[0]
		p.awaited = p.awaited[1:]
		return p.backlog.mustBe(want, record)
	})
	if err != nil {
		return err
	}
	fields := reply.Reader()
	popTime, reviveQueue, brokerName := fields.Int64("popTime"), fields.Int64("reviveQid"), p.backlog.target.Server.BrokerName
	if p.popped == 0 || fields.Err() != nil {
		return fmt.Errorf("a successful pop lacks its messages or its receipt: %q", reply.Fields)
	}
	if p.batchAcks {
		bits := make([]byte, (p.popped+7)/8)
		for i := range p.popped {
			bits[i/8] |= 1 << (i % 8)
		}
		p.acks = 1
		l.ask(remoting.NewRequest(remoting.BatchAckMessage).WithBody(asJSON(map[string]any{"brokerName": brokerName, "acks": []any{map[string]any{
			"c": p.group, "t": p.queue.topic, "r": "0", "so": first, "q": p.queue.id, "rq": reviveQueue, "pt": popTime, "it": invisibleMillis,
			"b": base64.StdEncoding.EncodeToString(bits),
		}}})))
		return nil
	}
	receipt := fmt.Appendf(nil, "%d %d %d %d 0 %s %d ", first, popTime, invisibleMillis, reviveQueue, brokerName, p.queue.id)
	for p.acks = 0; p.acks < p.popped; p.acks++ {
		offset := first + int64(p.acks)
		f := p.begin(l, remoting.AckMessage)
		f.Bytes("extraInfo", strconv.AppendInt(receipt, offset, 10))
		f.Int("offset", offset)
		l.finish(&f, nil)
	}
	return nil
}
