package main

import (
	"encoding/binary"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const (
	loadTopic     = "load"
	loadQueues    = 4
	producerGroup = "producers"
)

var binaryHeader = remoting.Envelope{Serialization: remoting.Binary}

// command turns one of the frames that are built here into a request for a client.
func command(frame []byte) *remoting.Command {
	c := new(remoting.Command)
	if err := c.Decode(frame); err != nil {
		panic(err)
	}
	return c
}

// numbered returns a body that says which message it is.
func numbered(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) }

func numberOf(r *message.Record) int { return int(binary.BigEndian.Uint64(r.Body)) }

type send struct {
	topic      string
	queue      int
	sysFlag    int64
	properties message.Properties
	body       []byte
}

func (s send) append(dst []byte) []byte {
	f := remoting.BeginRequest(dst, binaryHeader, remoting.SendMessageV2)
	f.String("a", producerGroup)
	f.String("b", s.topic)
	f.String("c", "TBW102")
	f.Int("d", loadQueues)
	f.Int("e", int64(s.queue))
	f.Int("f", s.sysFlag)
	f.Int("g", 0)
	f.Int("h", 0)
	f.Bytes("i", s.properties)
	return f.End(s.body)
}

type pull struct {
	topic  string
	queue  int
	offset int64
	hold   time.Duration
}

func (p pull) append(dst []byte) []byte {
	const mayBeHeld, carriesSubscription = 2, 4
	f := remoting.BeginRequest(dst, binaryHeader, remoting.PullMessage)
	f.String("consumerGroup", "pullers")
	f.String("topic", p.topic)
	f.Int("queueId", int64(p.queue))
	f.Int("queueOffset", p.offset)
	f.Int("maxMsgNums", 32)
	f.Int("sysFlag", mayBeHeld|carriesSubscription)
	f.Int("suspendTimeoutMillis", p.hold.Milliseconds())
	f.String("subscription", "*")
	return f.End(nil)
}

// pop takes messages from any queue, and hides them for longer than a case lasts.
type pop struct {
	group, topic string
	hold         time.Duration
}

func (p pop) append(dst []byte) []byte {
	f := remoting.BeginRequest(dst, remoting.Envelope{}, remoting.PopMessage) // its code does not fit a binary header
	f.String("consumerGroup", p.group)
	f.String("topic", p.topic)
	f.Int("queueId", -1)
	f.Int("maxMsgNums", 32)
	f.Int("invisibleTime", patience.Milliseconds())
	f.Int("pollTime", p.hold.Milliseconds())
	f.Int("initMode", 0)
	return f.End(nil)
}

// half is what a verdict needs of a half message.
type half struct{ position, queueOffset int64 }

func (h half) appendCommit(dst []byte, answersCheck bool) []byte {
	f := remoting.BeginRequest(dst, binaryHeader, remoting.EndTransaction)
	f.String("producerGroup", producerGroup)
	f.Int("commitLogOffset", h.position)
	f.Int("tranStateTableOffset", h.queueOffset)
	f.Int("commitOrRollback", message.FlagCommitted)
	f.Bool("fromTransactionCheck", answersCheck)
	return f.End(nil)
}

func appendHeartbeat(dst []byte, data remoting.HeartbeatData) []byte {
	f := remoting.BeginRequest(dst, binaryHeader, remoting.Heartbeat)
	return f.End(remoting.JSONResponse(data).Body)
}
