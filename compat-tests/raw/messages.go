package raw

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/rocketlet/rocketlet/remoting"
)

// Props are a message's properties.
type Props map[string]string

// String gives the form that goes in a header.
func (p Props) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		text.WriteString(name + "\x01" + p[name] + "\x02")
	}
	return text.String()
}

// Message is a send, to queue 0 unless Header says otherwise.
type Message struct {
	Topic, Body string
	Props       Props
	// Header changes the request's fields, under their long names.
	Header Fields
}

var shortNames = map[string]string{
	"producerGroup": "a", "topic": "b", "defaultTopic": "c", "defaultTopicQueueNums": "d", "queueId": "e",
	"sysFlag": "f", "bornTimestamp": "g", "flag": "h", "properties": "i", "reconsumeTimes": "j",
	"unitMode": "k", "maxReconsumeTimes": "l", "batch": "m", "bname": "n",
}

// Request builds the send under one of the codes that carry a message.
func (m Message) Request(code remoting.RequestCode) *remoting.Command {
	fields := Fields{
		"producerGroup": "producers", "topic": m.Topic, "defaultTopic": "TBW102", "defaultTopicQueueNums": 4, "queueId": 0,
		"sysFlag": 0, "bornTimestamp": time.Now().UnixMilli(), "flag": 0, "properties": m.Props, "reconsumeTimes": 0,
		"unitMode": false, "batch": code == remoting.SendBatchMessage,
	}.With(m.Header)
	if code == remoting.SendMessage || code == remoting.SendReplyMessage {
		return Request(code, fields, m.Body)
	}
	short := Fields{}
	for name, value := range fields {
		short[cmp.Or(shortNames[name], name)] = value
	}
	return Request(code, short, m.Body)
}

// Batch encodes the bodies and properties of messages as the body of a batch.
func Batch(messages ...Message) string {
	var b []byte
	for _, m := range messages {
		props := m.Props.String()
		b = binary.BigEndian.AppendUint32(b, uint32(22+len(m.Body)+len(props)))
		b = append(b, make([]byte, 12)...)
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(m.Body))), m.Body...)
		b = append(binary.BigEndian.AppendUint16(b, uint16(len(props))), props...)
	}
	return string(b)
}

// Send sends one message as the Java client does.
func (c *Conn) Send(m Message) *Frame {
	c.t.Helper()
	return c.Do(m.Request(remoting.SendMessageV2))
}

// Record is a stored message.
type Record struct {
	Topic, Body                                         string
	Props                                               Props
	Queue, QueueOffset, LogOffset, PreparedOffset, Size int
	Flag, SysFlag, ReconsumeTimes, BodyCRC              int
	BornHost, StoreHost                                 string
	Born, Stored                                        time.Time
}

// Records decodes the body with rocketmq-client-go's reader, which shares no code with our writer.
func (f *Frame) Records() []Record {
	var records []Record
	for _, m := range primitive.DecodeMessage(f.Body) {
		records = append(records, Record{
			Topic: m.Topic, Body: string(m.Body), Props: m.GetProperties(),
			Queue: m.Queue.QueueId, QueueOffset: int(m.QueueOffset), LogOffset: int(m.CommitLogOffset),
			PreparedOffset: int(m.PreparedTransactionOffset), Size: int(m.StoreSize),
			Flag: int(m.Flag), SysFlag: int(m.SysFlag), ReconsumeTimes: int(m.ReconsumeTimes), BodyCRC: int(m.BodyCRC),
			BornHost: m.BornHost, StoreHost: m.StoreHost,
			Born: time.UnixMilli(m.BornTimestamp), Stored: time.UnixMilli(m.StoreTimestamp),
		})
	}
	return records
}

// Bodies lists the records' bodies, and is never nil.
func Bodies(records []Record) []string {
	bodies := []string{}
	for _, r := range records {
		bodies = append(bodies, r.Body)
	}
	return bodies
}

// The bits of a pull's sysFlag.
const (
	PullCommits    = 1
	PullMayWait    = 2
	PullSubscribes = 4
)

// PullFields ask for everything in queue 0 from an offset, without waiting and without need of a heartbeat.
func PullFields(topic string, offset int) Fields {
	return Fields{
		"consumerGroup": "readers", "topic": topic, "queueId": 0, "queueOffset": offset, "maxMsgNums": 32,
		"sysFlag": PullSubscribes, "commitOffset": 0, "suspendTimeoutMillis": 0,
		"subscription": "*", "subVersion": 0, "expressionType": "TAG",
	}
}

// Pull sends PullFields with changes.
func (c *Conn) Pull(topic string, offset int, changes Fields) *Frame {
	c.t.Helper()
	return c.Call(remoting.PullMessage, PullFields(topic, offset).With(changes), nil)
}

// ReadUntil reads queue 0 from its start until done accepts what has been read. The topic need not exist yet.
func (c *Conn) ReadUntil(topic string, done func([]Record) bool) []Record {
	c.t.Helper()
	var records []Record
	offset := 0
	Eventually(c.t, "messages in "+topic, func() bool {
		for {
			reply := c.Pull(topic, offset, nil)
			if reply.Code == int(remoting.PullNotFound) || reply.Code == int(remoting.TopicNotExist) {
				return done(records)
			}
			records = append(records, reply.OK().Records()...)
			offset = reply.Int("nextBeginOffset")
		}
	})
	return records
}

// Await returns what queue 0 holds once that is at least n records.
func (c *Conn) Await(topic string, n int) []Record {
	c.t.Helper()
	return c.ReadUntil(topic, func(records []Record) bool { return len(records) >= n })
}

// Published returns all that queue 0 holds. Apache indexes after it answers, so to be sure of that
// it sends a marker and reads up to it.
func (c *Conn) Published(topic string) []Record {
	c.t.Helper()
	const marker = "\x00marker"
	last := c.Send(Message{Topic: topic, Body: marker}).OK().Int("queueOffset")
	return slices.DeleteFunc(c.Await(topic, last+1), func(r Record) bool { return r.Body == marker })
}
