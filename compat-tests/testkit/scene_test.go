package testkit

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/standalone"
)

const (
	commit   = 8
	rollback = 12

	patience = api.Duration(raw.Patience)
)

// scene is a pair of its own, with the one-queue topics orders and audit, on which no check comes unasked.
type scene struct {
	*standalone.Pair
	*raw.Conn
	t *testing.T
}

func newScene(t *testing.T, settings ...string) *scene {
	t.Parallel()
	pair := standalone.ForTest(t, append([]string{"topics=orders:1,audit:1", "transactionTimeOut=1h", "transactionCheckInterval=1h"}, settings...)...)
	return &scene{Pair: pair, Conn: raw.Dial(t, pair.BrokerAddr()), t: t}
}

func (s *scene) dial() *raw.Conn { return raw.Dial(s.t, s.BrokerAddr()) }

// must fails the test by panicking, which lets it wrap a call.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *scene) send(topic, body string, props raw.Props) *raw.Frame {
	return s.Send(raw.Message{Topic: topic, Body: body, Props: props})
}

func (s *scene) bodies(topic string) []string {
	bodies := []string{}
	for _, m := range must(s.Messages(api.Match{Topic: topic})) {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func (s *scene) forward(by time.Duration) { require.NoError(s.t, s.FastForward(by)) }

func (s *scene) inject(fault api.Fault) { require.NoError(s.t, s.Inject(fault)) }

// half sends a half of the group shop, whose message id is its body.
func (s *scene) half(c *raw.Conn, topic, body string) *raw.Frame {
	return c.Send(raw.Message{Topic: topic, Body: body, Props: raw.Props{"TRAN_MSG": "true", "PGROUP": "shop", "UNIQ_KEY": body},
		Header: raw.Fields{"producerGroup": "shop", "sysFlag": 4}}).OK()
}

func (s *scene) end(half *raw.Frame, verdict int, fromCheck bool) *raw.Frame {
	return s.Call(remoting.EndTransaction, raw.Fields{"producerGroup": "shop", "commitLogOffset": half.LogOffset(),
		"tranStateTableOffset": half.Int("queueOffset"), "commitOrRollback": verdict, "fromTransactionCheck": fromCheck}, nil)
}

func (s *scene) sendBack(group string, logOffset int) *raw.Frame {
	return s.Call(remoting.ConsumerSendMsgBack, raw.Fields{"group": group, "offset": logOffset, "delayLevel": 0}, nil)
}

// pop takes one message of orders for the group poppers, and returns the means to acknowledge it.
func (s *scene) pop() (records []raw.Record, ack func() *raw.Frame) {
	reply := s.Call(remoting.PopMessage, raw.Fields{"consumerGroup": "poppers", "topic": "orders", "queueId": -1, "maxMsgNums": 1,
		"invisibleTime": time.Hour.Milliseconds(), "pollTime": 0, "bornTime": time.Now().UnixMilli(), "initMode": 0}, nil)
	if reply.Code == int(remoting.PollingTimeout) {
		return nil, nil
	}
	records = reply.OK().Records()
	return records, func() *raw.Frame {
		offset := records[0].QueueOffset
		receipt := fmt.Sprintf("%d %d %d %d 0 broker-a 0 %[1]d", offset, reply.Int("popTime"), reply.Int("invisibleTime"), reply.Int("reviveQid"))
		return s.Call(remoting.AckMessage, raw.Fields{"consumerGroup": "poppers", "topic": "orders", "queueId": 0, "offset": offset, "extraInfo": receipt}, nil)
	}
}

func (s *scene) popped() []string {
	records, _ := s.pop()
	return raw.Bodies(records)
}

func (s *scene) group(name string) api.Group {
	for _, g := range must(s.Groups()) {
		if g.Name == name {
			return g
		}
	}
	s.t.Fatalf("there is no group %s", name)
	return api.Group{}
}
