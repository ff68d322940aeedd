package grpcapi

import (
	"crypto/md5"
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting/inflate"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// Properties that only these clients have fields for.
const (
	traceContext = "TRACE_CONTEXT"
	bornHost     = "__BORNHOST"
)

// reservedProperties may not be set as user properties, and are not shown as such.
var reservedProperties = func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`
		1ST_POP_TIME ARRIVE_TIME BORN_TIMESTAMP BUYER_ID CLUSTER CONSUME_START_TIME CORRECTION_FLAG CORRELATION_ID DELAY
		DLQ_ORIGIN_MESSAGE_ID DLQ_ORIGIN_TOPIC DUP_INFO EXTEND_UNIQ_INFO INNER_MULTI_QUEUE_OFFSET INSTANCE_ID KEYS MAX_OFFSET
		MAX_RECONSUME_TIMES MIN_OFFSET MQ2_FLAG MSG_REGION MSG_TYPE ORIGIN_GROUP ORIGIN_MESSAGE_ID PGROUP POP_CK POP_CK_OFFSET
		PUSH_REPLY_TIME REAL_QID REAL_TOPIC RECONSUME_TIME REPLY_TO_CLIENT RETRY_TOPIC TAGS TIMER_DELAY_LEVEL TIMER_DELAY_MS
		TIMER_DELAY_SEC TIMER_DELIVER_MS TIMER_DEL_UNIQKEY TIMER_DEQUEUE_MS TIMER_ENQUEUE_MS TIMER_OUT_MS TIMER_ROLL_TIMES
		TRACE_ON TRANSFER_FLAG TRAN_MSG TRAN_PREPARED_QUEUE_OFFSET TTL UNIQ_KEY WAIT _SYS_MSG_PRIORITY_ __BORNHOST __CRC32# __LITE_TOPIC`) {
		names[name] = true
	}
	return names
}()

// storeHost is the broker's address for one client, with its text.
type storeHost struct {
	address netip.AddrPort
	text    string
}

func (c *call) storeHost() storeHost {
	address := c.door.options.Host.StoreHost(c.conn.local, c.conn.remote)
	return storeHost{address, address.String()}
}

// outgoing translates a stored message. The result aliases its body.
func outgoing(r *message.Record, host storeHost) *mqpb.Message {
	system := &mqpb.SystemProperties{
		BodyEncoding: mqpb.Encoding_IDENTITY, BornTimestamp: timestamp(r.BornTime), StoreTimestamp: timestamp(r.StoreTime),
		StoreHost: host.text, QueueId: r.QueueID, QueueOffset: new(r.QueueOffset), DeliveryAttempt: new(r.ReconsumeTimes + 1),
	}
	m := &mqpb.Message{Topic: &mqpb.Resource{Name: string(r.Topic)}, SystemProperties: system}
	// No one codec suits all clients, so the broker decompresses. What it cannot goes as it is, for the client to judge.
	var err error
	if m.Body, err = inflate.Body(r, inflate.MaxBody); err != nil {
		m.Body, system.BodyEncoding = r.Body, mqpb.Encoding_GZIP
	}
	system.BodyDigest = &mqpb.Digest{Type: mqpb.DigestType_MD5, Checksum: digest(m.Body)}

	readProperties(m, r.Properties)
	if system.MessageId == "" {
		system.MessageId = string(message.AppendOffsetID(nil, host.address, r.Position))
	}
	if system.BornHost == "" {
		system.BornHost = r.BornHost.String()
	}
	if _, isDeadLetter := topics.DeadLetterGroup(m.Topic.Name); isDeadLetter {
		system.DeadLetterQueue = &mqpb.DeadLetterQueue{Topic: validText(string(r.Properties.Get(message.RetryTopic))), MessageId: system.MessageId}
	}
	return m
}

func digest(body []byte) string {
	sum := md5.Sum(body)
	return strings.ToUpper(hex.EncodeToString(sum[:]))
}

func readProperties(m *mqpb.Message, properties message.Properties) {
	system := m.SystemProperties
	var delay timer.Request
	for name, value := range properties.All() {
		switch delay.Observe(name, value); string(name) {
		case message.UniqueKey:
			system.MessageId = validText(string(value))
		case message.Tags:
			system.Tag = new(validText(string(value)))
		case message.Keys:
			system.Keys = strings.FieldsFunc(validText(string(value)), func(c rune) bool { return c == ' ' })
		case message.ShardingKey:
			system.MessageGroup = new(validText(string(value)))
		case traceContext:
			system.TraceContext = new(validText(string(value)))
		case bornHost:
			system.BornHost = validText(string(value))
		case message.Transactional:
			if strings.EqualFold(string(value), "true") {
				system.MessageType = mqpb.MessageType_TRANSACTION
			}
		case message.Priority:
			if priority, err := strconv.ParseInt(string(value), 10, 32); err == nil {
				system.Priority = new(int32(priority))
			}
		case message.DeliverAtMillis, message.TimerDue:
			// The time that the producer named beats the one that the broker worked out.
			if due, err := strconv.ParseInt(string(value), 10, 64); err == nil && (system.DeliveryTimestamp == nil || string(name) == message.DeliverAtMillis) {
				system.DeliveryTimestamp = timestamp(due)
			}
		}
		if !reservedProperties[string(name)] {
			if m.UserProperties == nil {
				m.UserProperties = map[string]string{}
			}
			m.UserProperties[validText(string(name))] = validText(string(value))
		}
	}
	if system.MessageType = typeOf(system); system.MessageType != mqpb.MessageType_TRANSACTION && delay.AsksForDelay() {
		system.MessageType = mqpb.MessageType_DELAY // a level has no timestamp
	}
}

// timestamp keeps a producer's number within the years that protobuf allows: Java fails the whole receive on any other.
func timestamp(millis int64) *timestamppb.Timestamp {
	const lastOf9999 = 253402300799999
	return timestamppb.New(time.UnixMilli(min(max(millis, 0), lastOf9999)))
}
