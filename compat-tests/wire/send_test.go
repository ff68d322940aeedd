package wire

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

func TestStoredRecord(t *testing.T) {
	s, c := begin(t)
	for _, code := range []remoting.RequestCode{remoting.SendMessage, remoting.SendMessageV2} {
		topic, born := c.NewTopic("first"), fromNow(-time.Hour)
		before := fromNow(0)
		sent := c.Do(message{
			Topic: topic, Body: "你好", Props: props{"TAGS": "标签", "KEYS": "k1 k2", "UNIQ_KEY": "0A0B0c0d", "quote": `"\`},
			Header: fields{"flag": -7, "bornTimestamp": born.UnixMilli(), "reconsumeTimes": 2},
		}.Request(code)).OK()

		address := netip.MustParseAddrPort(s.Broker)
		require.Equal(t, fmt.Sprintf("7F000001%08X%016X", address.Port(), sent.LogOffset()), sent.Fields["msgId"])
		require.Subset(t, sent.Fields, map[string]string{
			"queueId": "0", "queueOffset": "1", "transactionId": "0A0B0c0d", "MSG_REGION": "DefaultRegion", "TRACE_ON": "true",
		})
		require.NotContains(t, sent.Fields, "recallHandle")
		got := c.Await(topic, 2)[1]
		require.WithinRange(t, got.Stored, before, time.Now())
		require.Equal(t, raw.Record{
			Topic: topic, Body: "你好", QueueOffset: 1, LogOffset: sent.LogOffset(), Size: len(c.Pull(topic, 1, nil).Body),
			Flag: -7, ReconsumeTimes: 2, BodyCRC: int(crc32.ChecksumIEEE([]byte("你好")) & 0x7fffffff),
			BornHost: c.LocalAddr(), StoreHost: s.Broker, Born: born, Stored: got.Stored,
			Props: props{
				"TAGS": "标签", "KEYS": "k1 k2", "UNIQ_KEY": "0A0B0c0d", "quote": `"\`,
				"CLUSTER": s.Cluster, "MSG_REGION": "DefaultRegion", "TRACE_ON": "true",
			},
		}, got)
	}
}

func TestSendsOfOlderClients(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	// Java 4.9 leaves off the last separator, and Go sends empty strings for what it has not set.
	c.Send(message{Topic: topic, Body: "a", Header: fields{"properties": "one\x011\x02two\x012"}}).OK()
	c.Send(message{Topic: topic, Body: "b", Header: fields{"properties": "", "bname": ""}}).OK()
	c.Send(message{Topic: topic, Body: "c", Header: fields{"properties": nil, "reconsumeTimes": nil, "unitMode": nil, "batch": nil}}).OK()

	got := c.Await(topic, 3)
	require.Subset(t, got[0].Props, props{"one": "1", "two": "2"})
	require.NotEmpty(t, got[1].Props["UNIQ_KEY"])
	require.NotEqual(t, got[1].Props["UNIQ_KEY"], got[2].Props["UNIQ_KEY"])
}

func TestBatch(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic("first")
	body := raw.Batch(message{Body: "a", Props: props{"UNIQ_KEY": "A", "TAGS": "t"}}, message{Body: "b"}, message{Body: "c"})

	sent := c.Do(message{Topic: topic, Body: body, Props: props{"UNIQ_KEY": "OUTER"}}.Request(remoting.SendBatchMessage)).OK()

	require.Equal(t, 1, sent.Int("queueOffset"))
	require.NotContains(t, sent.Fields, "batchUniqId")
	ids, got := strings.Split(sent.Fields["msgId"], ","), c.Await(topic, 4)[1:]
	require.Equal(t, []string{"a", "b", "c"}, raw.Bodies(got))
	require.Len(t, ids, 3)
	for i, record := range got {
		require.Equal(t, fmt.Sprintf("%016X", record.LogOffset), ids[i][16:])
	}
	require.Equal(t, props{"UNIQ_KEY": "A", "TAGS": "t"}, got[0].Props)
	require.Empty(t, got[1].Props)
}

// Only Java 5.x reads the second format, which longer topics need.
func TestLongestNamesFitTheFirstRecordFormat(t *testing.T) {
	_, c := begin(t)
	padded := func(length int) string { return (raw.Name(t) + strings.Repeat("x", length))[:length] }
	for _, topic := range []string{padded(127), "%RETRY%" + padded(120)} {
		c.Send(message{Topic: topic, Body: "x"}).OK()
		require.Equal(t, topic, c.Await(topic, 1)[0].Topic)
		require.Equal(t, uint32(0xDAA320A7), binary.BigEndian.Uint32(c.Pull(topic, 0, nil).Body[4:]))
	}
}

// This leaves an unreadable record in Apache's log, so it has a broker of its own.
func TestSenderClaimsIPv6Addresses(t *testing.T) {
	t.Parallel()
	s := servers.Pair(t, servers.Options{})
	c := raw.Dial(t, s.Broker)
	topic := c.NewTopic()
	c.Send(message{Topic: topic, Body: "x", Header: fields{"sysFlag": 0x30}}).OK()
	c.NewTopic("indexed later")

	if reply := c.Pull(topic, 0, nil).Is(expect(differences.AddressFlags, 19, 0)); reply.Code == 0 {
		got := reply.Records()[0]
		require.Equal(t, []any{0, s.Broker, "x"}, []any{got.SysFlag, got.StoreHost, got.Body})
	}
}

func TestNamesAreOpaque(t *testing.T) {
	_, c := begin(t)
	name := raw.Name(t)
	topics := []string{"ns%" + name, "NS%" + name, name, name + "|_-%"}
	for _, topic := range topics {
		c.Send(message{Topic: topic, Body: topic}).OK()
	}
	for _, topic := range topics {
		require.Equal(t, []string{topic}, raw.Bodies(c.Published(topic)))
	}
}

func TestBrokerChoosesTheQueue(t *testing.T) {
	_, c := begin(t)
	topic := raw.Name(t)
	c.CreateTopic(topic, 4, nil)
	queueOf := func(header fields, p props) int {
		return c.Send(message{Topic: topic, Body: "x", Header: header, Props: p}).OK().Int("queueId")
	}
	require.Contains(t, []int{0, 1, 2, 3}, queueOf(fields{"queueId": -1}, nil))
	require.Equal(t, 2, queueOf(nil, props{"_SYS_MSG_PRIORITY_": "2"}))
	require.Equal(t, 3, queueOf(nil, props{"_SYS_MSG_PRIORITY_": "9"}))
	require.Equal(t, 0, queueOf(nil, props{"_SYS_MSG_PRIORITY_": "2", "DELAY": "1"}))
	require.Equal(t, 0, queueOf(nil, props{"_SYS_MSG_PRIORITY_": "2", "__SHARDINGKEY": "k"}))
}

func TestLargestBody(t *testing.T) {
	_, c := begin(t)
	topic, body := c.NewTopic(), strings.Repeat("0123456789abcdef", 4<<20/16)
	c.Send(message{Topic: topic, Body: body}).OK()
	require.True(t, c.Await(topic, 1)[0].Body == body)
}

func TestLookup(t *testing.T) {
	_, c := begin(t)
	topic := c.NewTopic()
	first := c.Send(message{Topic: topic, Body: "a", Props: props{"KEYS": "shared 订单", "UNIQ_KEY": "AAAA", "TAGS": "red"}}).OK()
	c.Send(message{Topic: topic, Body: "b", Props: props{"KEYS": "shared", "UNIQ_KEY": "BBBB"}}).OK()
	c.Published(topic)
	query := func(key string, changes fields) *raw.Frame {
		return c.Call(remoting.QueryMessage, fields{
			"topic": topic, "key": key, "maxNum": 32, "beginTimestamp": 0, "endTimestamp": millis(fromNow(time.Hour)),
		}.With(changes), nil)
	}

	found := query("shared", nil).OK()
	require.ElementsMatch(t, []string{"a", "b"}, raw.Bodies(found.Records()))
	require.Positive(t, found.Int("indexLastUpdateTimestamp"))
	require.GreaterOrEqual(t, found.Int("indexLastUpdatePhyoffset"), first.LogOffset())
	require.Equal(t, []string{"a"}, raw.Bodies(query("订单", nil).OK().Records()))
	require.Equal(t, []string{"b"}, raw.Bodies(query("BBBB", fields{"_UNIQUE_KEY_QUERY": true}).OK().Records()))
	require.Equal(t, []string{"a"}, raw.Bodies(query("red", fields{"indexType": "T"}).OK().Records()))
	require.Len(t, query("shared", fields{"maxNum": 1}).OK().Records(), 1)
	query("absent", nil).Is(22)
	query("shared", fields{"endTimestamp": 1000}).Is(22)

	view := fields{"offset": first.LogOffset(), "topic": topic}
	require.Equal(t, []string{"a"}, raw.Bodies(c.Call(remoting.ViewMessageByID, view, nil).OK().Records()))
	c.Call(remoting.ViewMessageByID, view.With(fields{"topic": c.NewTopic()}), nil).Is(16)
	c.Call(remoting.ViewMessageByID, view.With(fields{"offset": int64(1) << 50}), nil).Is(1)
}

func TestTopicConfigAndStatistics(t *testing.T) {
	s, c := begin(t)
	topic := raw.Name(t)
	c.CreateTopic(topic, 2, fields{"attributes": "+message.type=FIFO"})
	c.Send(message{Topic: topic, Body: "x"}).OK()
	c.Await(topic, 1)

	var config struct {
		TopicName           string
		ReadQueueNums, Perm int
		Attributes          map[string]string
	}
	c.Call(remoting.GetTopicConfig, fields{"topic": topic}, nil).OK().JSON(&config)
	require.Equal(t, []any{topic, 2, 6, "FIFO"}, []any{config.TopicName, config.ReadQueueNums, config.Perm, config.Attributes["message.type"]})
	statistics := string(c.Call(remoting.GetTopicStatsInfo, fields{"topic": topic}, nil).OK().Body)
	for queue, maxOffset := range []int{1, 0} {
		require.Regexp(t, fmt.Sprintf(`%s:\{[^}]*"maxOffset":%d\b`, queueKey(s.BrokerName, topic, queue), maxOffset), statistics)
	}
	c.Call(remoting.GetTopicStatsInfo, fields{"topic": raw.Name(t)}, nil).Is(17)
}

// queueKey is a queue as Java writes it where it is the key of a map.
func queueKey(broker, topic string, queue int) string {
	return fmt.Sprintf(`{"brokerName":%q,"queueId":%d,"topic":%q}`, broker, queue, topic)
}

func TestTraceTopic(t *testing.T) {
	t.Parallel()
	raw.Dial(t, untouched.Get(t).Namesrv).Lookup("RMQ_SYS_TRACE_TOPIC").Is(expect(differences.TraceByDefault, 17, 0))
}
