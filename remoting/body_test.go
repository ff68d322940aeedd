package remoting

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func marshalled(t *testing.T, body any) string {
	data, err := MarshalBody(body)
	require.NoError(t, err)
	return string(data)
}

func TestQueueKeysAreObjects(t *testing.T) {
	table := OffsetTable{QueueMap[int64]{{"b", 1, `t"}:`}: 6, {"b", 0, `t"}:`}: 5}}
	text := marshalled(t, table)
	require.Equal(t, `{"offsetTable":{{"brokerName":"b","queueId":0,"topic":"t\"}:"}:5,{"brokerName":"b","queueId":1,"topic":"t\"}:"}:6}}`, text)
	var back OffsetTable
	require.NoError(t, UnmarshalBody([]byte(text), &back))
	require.Equal(t, table, back)
}

func TestTextCannotPoseAsABareKey(t *testing.T) {
	require.True(t, json.Valid([]byte(marshalled(t, Table[string]{"\xff7b": "\"\xff7b"}))))
}

func TestNothingIsWrittenAsNull(t *testing.T) {
	for _, body := range []any{LockBatchResponse{}, ConsumerList{}, TopicList{}, ClusterInfo{}, OffsetTable{}, TopicConfig{}, BrokerData{},
		RegisterBrokerBody{}, SubscriptionGroupTable{}, NewSubscriptionGroupConfig("g"), HeartbeatData{}} {
		require.NotContains(t, marshalled(t, body), "null")
	}
}

func TestRouteInBothKeyForms(t *testing.T) {
	route := TopicRoute{
		Brokers: []BrokerData{{BrokerAddrs{1: "h:2", 0: "h:1"}, "a", "c"}},
		Queues:  []QueueData{{"a", 6, 4, 0, 8}},
	}
	const rest = `,"brokerName":"a","cluster":"c"}],"filterServerTable":{},` +
		`"queueDatas":[{"brokerName":"a","perm":6,"readQueueNums":4,"topicSysFlag":0,"writeQueueNums":8}]}`
	for standard, addrs := range map[bool]string{false: `{0:"h:1",1:"h:2"}`, true: `{"0":"h:1","1":"h:2"}`} {
		text := route.AppendJSON(nil, standard)
		require.Equal(t, `{"brokerDatas":[{"brokerAddrs":`+addrs+rest, string(text))
		var back TopicRoute
		require.NoError(t, UnmarshalBody(text, &back))
		require.Equal(t, route, back)
	}
}

func TestHeartbeatFromGo(t *testing.T) {
	var beat HeartbeatData
	require.NoError(t, UnmarshalBody([]byte(`{"clientID":"@7","producerDataSet":null,"consumerDataSet":[{"groupName":"g","subscriptionDataSet":
		[{"topic":"t","subString":"A","tagsSet":["A"],"codeSet":["65"],"subVersion":1798887787123456789,"expressionType":""}]}]}`), &beat))
	require.Equal(t, SubscriptionData{Topic: "t", SubString: "A", Tags: []string{"A"}, SubVersion: 1798887787123456789}, beat.Consumers[0].Subscriptions[0])
}

func TestGroupConfigDefaultsAbsentFields(t *testing.T) {
	var group SubscriptionGroupConfig
	require.NoError(t, UnmarshalBody([]byte(`{"groupName":"g","retryMaxTimes":2}`), &group))
	want := NewSubscriptionGroupConfig("g")
	want.RetryMaxTimes = 2
	require.Equal(t, want, group)
}

func TestBodiesAreBounded(t *testing.T) {
	for body, cause := range map[string]string{
		"":                      "missing",
		`{"a":`:                 "unexpected end",
		strings.Repeat("[", 99): "levels deep",
		"[" + strings.Repeat("{},", maxBodyObjects) + "{}]":  "too many",
		"[" + strings.Repeat(`"",`, maxBodyElements+1) + "]": "too many",
	} {
		require.ErrorContains(t, UnmarshalBody([]byte(body), new(any)), cause)
	}
}

func deflated(data []byte) []byte {
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, zlib.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func registrationStream(count uint32, lines ...string) []byte {
	const version = `{"counter":3,"timestamp":9}`
	data := binary.BigEndian.AppendUint32(appendValue(nil, Binary, version), count)
	for _, line := range lines {
		data = appendValue(data, Binary, line)
	}
	return data
}

func TestCompressedRegistration(t *testing.T) {
	body, err := DecodeRegisterBrokerBody(deflated(registrationStream(2, "A 4 8 6 SINGLE_TAG", `B 1 1 4 SINGLE_TAG {"k":"v w"}`, "[]")))
	require.NoError(t, err)
	require.Equal(t, DataVersion{Counter: 3, Timestamp: 9}, body.Table.DataVersion)
	require.Equal(t, QueueData{"x", 6, 4, 0, 8}, body.Table.Topics["A"].QueueData("x"))
	require.EqualValues(t, 4, body.Table.Topics["B"].Perm)

	for cause, stream := range map[string][]byte{
		"ends early":  registrationStream(2, "A 4 8 6 SINGLE_TAG"),
		"topic line":  registrationStream(1, "A four"),
		"topics":      registrationStream(1 << 31),
		"inflates to": make([]byte, maxInflatedRegistration+1),
	} {
		_, err := DecodeRegisterBrokerBody(deflated(stream))
		require.ErrorContains(t, err, cause)
	}
}

func FuzzBody(f *testing.F) {
	f.Add([]byte(`{"offsetTable":{{"brokerName":"b","queueId":0,"topic":"t"}:5}}`))
	f.Add([]byte(`{"brokerDatas":[{"brokerAddrs":{0:"h:1"}}]}`))
	f.Add(registrationStream(1, "A 4 8 6 SINGLE_TAG"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if quoted, err := quoteKeys(data); err == nil && json.Valid(data) {
			require.Equal(t, data, quoted, "standard JSON must pass unchanged")
		}
		for _, body := range []any{new(OffsetTable), new(TopicRoute), new(HeartbeatData), new(SubscriptionGroupConfig)} {
			if UnmarshalBody(data, body) == nil {
				text, again := marshalled(t, body), reflect.New(reflect.TypeOf(body).Elem()).Interface()
				require.NoError(t, UnmarshalBody([]byte(text), again))
				require.Equal(t, text, marshalled(t, again))
			}
		}
		_, _ = DecodeRegisterBrokerBody(data)
		_, _ = DecodeRegisterBrokerBody(deflated(data))
	})
}
