package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// The bits of a pull's sysFlag.
const (
	pullCommits    = 0x1
	pullWaits      = 0x2
	pullSubscribes = 0x4
	pullLite       = 0x10
)

const (
	clientID = "127.0.0.1@bench"
	pullSize = 32
)

// consumer describes a member of a group, as far as the wire shows it.
type consumer struct {
	group, topic string
	flags        int64
	expression   string // everything by default
	sql          bool
	broadcasting bool
	pops         bool
}

var pushConsumer = consumer{flags: pullCommits | pullWaits}

func (c *consumer) expressionType() string {
	if c.sql {
		return "SQL92"
	}
	return "TAG"
}

func (c *consumer) registration() map[string]any {
	model, kind := "CLUSTERING", "CONSUME_PASSIVELY"
	if c.broadcasting {
		model = "BROADCASTING"
	}
	if c.pops {
		kind = "CONSUME_POP"
	}
	subscription := map[string]any{"topic": c.topic, "subString": cmp.Or(c.expression, "*"), "expressionType": c.expressionType(), "subVersion": 1}
	if c.expression != "" && !c.sql {
		var javaHash int32
		for _, letter := range c.expression {
			javaHash = 31*javaHash + letter
		}
		subscription["tagsSet"], subscription["codeSet"] = []string{c.expression}, []int32{javaHash}
	}
	return map[string]any{
		"groupName": c.group, "consumeType": kind, "messageModel": model, "consumeFromWhere": "CONSUME_FROM_FIRST_OFFSET",
		"subscriptionDataSet": []any{subscription},
	}
}

func heartbeat(client string, members []consumer) *remoting.Command {
	consumers := []any{}
	for _, member := range slices.Compact(slices.Clone(members)) {
		consumers = append(consumers, member.registration())
	}
	return remoting.NewRequest(remoting.Heartbeat).WithBody(asJSON(map[string]any{
		"clientID": client, "consumerDataSet": consumers, "producerDataSet": []any{map[string]any{"groupName": producerGroup}},
	}))
}

// join registers so many consumers like c, each in a new group unless they broadcast.
func (c consumer) join(ctx context.Context, t *Target, topic string, count int) ([]consumer, error) {
	members := make([]consumer, count)
	c.topic = topic
	for i := range members {
		if i == 0 || !c.broadcasting {
			c.group = t.newName()
		}
		members[i] = c
	}
	_, err := t.call(ctx, heartbeat(clientID, members))
	return members, err
}

// dialAs opens connections that have each sent the members' heartbeat, as a client's own connection has.
func dialAs(ctx context.Context, address string, links int, members []consumer) (fleet, error) {
	f, err := dialFleet(ctx, address, links, false)
	if err != nil || len(members) == 0 {
		return f, err
	}
	defer context.AfterFunc(ctx, f.close)()
	for _, l := range f {
		l.ask(heartbeat(clientID, members))
		reply, err := l.receive()
		if err == nil {
			err = reply.Err()
		}
		if err != nil {
			f.close()
			return nil, fmt.Errorf("heartbeat: %w", err)
		}
	}
	return f, nil
}

// runLanes measures the members' lanes, spread over four new connections.
func runLanes(ctx context.Context, address string, pids []int, window time.Duration, members []consumer, lanes []lane) (Sample, error) {
	f, err := dialAs(ctx, address, 4, members)
	if err != nil {
		return nil, err
	}
	defer f.close()
	f.add(lanes...)
	return measureProcesses(pids, func() (int, error) { return f.run(ctx, window) })
}

// cursor is a consumer's place in a queue.
type cursor struct {
	consumer
	queue  *queue
	offset int64
	record message.Record
}

func (c *cursor) pull(l *link) {
	code := remoting.PullMessage
	if c.flags&pullLite != 0 {
		code = remoting.LitePullMessage
	}
	f := l.begin(code)
	f.String("consumerGroup", c.group)
	f.String("topic", c.queue.topic)
	f.Int("queueId", int64(c.queue.id))
	f.Int("queueOffset", c.offset)
	f.Int("maxMsgNums", pullSize)
	f.Int("sysFlag", c.flags)
	f.Int("commitOffset", c.offset)
	f.Int("suspendTimeoutMillis", 15000)
	f.Int("subVersion", 0)
	f.String("expressionType", c.expressionType())
	if c.flags&pullSubscribes != 0 {
		f.String("subscription", cmp.Or(c.expression, "*"))
	}
	l.finish(&f, nil)
}

// advance visits the records in a pull's reply, moves past them, and returns their number.
func (c *cursor) advance(reply *remoting.Command, visit func(*message.Record) error) (count int, err error) {
	switch reply.ResponseCode() {
	case remoting.SystemBusy:
		return 0, nil
	case remoting.Success, remoting.PullNotFound, remoting.PullRetryImmediately:
	default:
		return 0, fmt.Errorf("pull from queue %d of %s at %d: %w", c.queue.id, c.queue.topic, c.offset, reply.Err())
	}
	if count, err = eachRecord(reply.Body, &c.record, visit); err != nil {
		return 0, err
	}
	fields := reply.Reader()
	c.offset = fields.Int64("nextBeginOffset")
	return count, fields.Err()
}

func eachRecord(records []byte, into *message.Record, visit func(*message.Record) error) (count int, err error) {
	for ; len(records) > 0; count++ {
		if records, err = into.Decode(records); err != nil {
			return 0, err
		}
		if err := visit(into); err != nil {
			return 0, err
		}
	}
	return count, nil
}
