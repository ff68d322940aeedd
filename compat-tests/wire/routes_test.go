package wire

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// The Go client cuts routes apart by hand, and a space or a null breaks it.
func TestRouteBody(t *testing.T) {
	s, c := begin(t)
	namesrv, topic := raw.Dial(t, s.Namesrv), c.NewTopic()
	lookup := func(version int32, changes fields) string {
		request := raw.Request(remoting.GetRouteInfoByTopic, fields{"topic": topic}.With(changes), nil)
		request.Version = version
		return string(namesrv.Do(request).OK().Body)
	}
	namesrv.AwaitRoute(topic, 1)

	bare, quoted := `"brokerAddrs":{0:"`+s.Broker+`"}`, `"brokerAddrs":{"0":"`+s.Broker+`"}`
	require.Contains(t, lookup(317, nil), bare)
	require.Contains(t, lookup(401, nil), quoted)
	require.Contains(t, lookup(317, fields{"acceptStandardJsonOnly": true}), quoted)
	require.NotRegexp(t, `\s|null|orderTopicConf`, lookup(317, nil))
	require.Contains(t, string(namesrv.Call(remoting.GetBrokerClusterInfo, nil, nil).OK().Body), bare)
	namesrv.Lookup(raw.Name(t)).Is(17)
}

func TestBuiltInRoutes(t *testing.T) {
	s, _ := begin(t)
	namesrv := raw.Dial(t, s.Namesrv)
	template := namesrv.AwaitRoute("TBW102", 1).QueueDatas[0]
	require.Equal(t, []int{7, 8, 8}, []int{template.Perm, template.ReadQueueNums, template.WriteQueueNums})
	for _, topic := range []string{s.Cluster, s.BrokerName, s.Cluster + "_REPLY_TOPIC"} {
		require.Equal(t, s.Broker, namesrv.AwaitRoute(topic, 1).BrokerDatas[0].BrokerAddrs["0"])
	}
}

func TestFirstSendCreatesTheTopic(t *testing.T) {
	s, c := begin(t)
	namesrv := raw.Dial(t, s.Namesrv)
	for asked, want := range map[int]int{2: 2, 4: 4, 100: 8} {
		topic := raw.Name(t)
		c.Send(message{Topic: topic, Body: "x", Header: fields{"defaultTopicQueueNums": asked}}).OK()
		queues := namesrv.AwaitRoute(topic, 1).QueueDatas[0]
		require.Equal(t, []int{6, want, want}, []int{queues.Perm, queues.ReadQueueNums, queues.WriteQueueNums})
	}
	c.Send(message{Topic: raw.Name(t), Body: "x", Header: fields{"defaultTopic": c.NewTopic()}}).Is(17)
}

func TestRetryTopicRoute(t *testing.T) {
	s, c := begin(t)
	namesrv, group := raw.Dial(t, s.Namesrv), raw.Name(t)
	namesrv.Lookup("%RETRY%" + group).Is(expect(differences.RetryTopicRoute, 17, 0))

	c.Heartbeat("client", raw.Consumer(group, raw.Subscription(c.NewTopic(), "*")))

	queues := namesrv.AwaitRoute("%RETRY%"+group, 1).QueueDatas[0]
	require.Equal(t, []int{6, 1, 1}, []int{queues.Perm, queues.ReadQueueNums, queues.WriteQueueNums})
}

// pretendBroker registers with a nameserver as a Java broker does. Nothing listens at its address.
type pretendBroker struct {
	*raw.Conn
	header  fields
	counter int
}

func newPretendBroker(t *testing.T, namesrv, name string, id int) *pretendBroker {
	ports, err := servers.ReservePorts()
	require.NoError(t, err)
	t.Cleanup(ports.Release)
	return &pretendBroker{Conn: raw.Dial(t, namesrv), header: fields{
		"brokerName": name, "brokerAddr": ports.Address(0), "haServerAddr": ports.Address(1),
		"clusterName": "pretend", "brokerId": id, "compressed": false,
	}}
}

func (b *pretendBroker) dataVersion() fields {
	return fields{"counter": b.counter, "stateVersion": 0, "timestamp": 1}
}

func (b *pretendBroker) body(queues int, topics ...string) []byte {
	b.counter++
	table := fields{}
	for _, topic := range topics {
		table[topic] = fields{"topicName": topic, "readQueueNums": queues, "writeQueueNums": queues, "perm": 6, "topicFilterType": "SINGLE_TAG"}
	}
	body, _ := json.Marshal(fields{
		"filterServerList":            []string{},
		"topicConfigSerializeWrapper": fields{"dataVersion": b.dataVersion(), "topicConfigTable": table},
	})
	return body
}

func (b *pretendBroker) register(body []byte, changes fields) *raw.Frame {
	checksum := fields{"bodyCrc32": crc32.ChecksumIEEE(body) & 0x7fffffff}
	return b.Call(remoting.RegisterBroker, b.header.With(checksum).With(changes), body)
}

func TestRegistrationsMerge(t *testing.T) {
	t.Parallel()
	b := newPretendBroker(t, untouched.Get(t).Namesrv, raw.Name(t), 0)
	first, second, third := raw.Name(t), raw.Name(t), raw.Name(t)
	b.register(b.body(4, first, second), nil).OK()

	b.register(b.body(2, third), nil).OK()
	b.register(b.body(9, second), nil).OK()

	for topic, queues := range map[string]int{first: 4, second: 9, third: 2} {
		require.Equal(t, queues, b.AwaitRoute(topic, 1).QueueDatas[0].WriteQueueNums)
	}
	require.Equal(t, "false", b.Call(remoting.QueryDataVersion, b.header, b.dataVersion()).OK().Fields["changed"])
	b.counter++
	require.Equal(t, "true", b.Call(remoting.QueryDataVersion, b.header, b.dataVersion()).OK().Fields["changed"])
}

func TestFirstRegistrationOfOneTopic(t *testing.T) {
	t.Parallel()
	b := newPretendBroker(t, untouched.Get(t).Namesrv, raw.Name(t), 0)
	b.register(b.body(1, raw.Name(t)), nil).Is(expect(differences.OneTopicRegistration, 1, 0))
}

func TestRegistrationOfATopic(t *testing.T) {
	t.Parallel()
	name, topic := raw.Name(t), raw.Name(t)
	b := newPretendBroker(t, untouched.Get(t).Namesrv, name, 0)
	route := fields{"brokerDatas": []fields{}, "queueDatas": []fields{{"brokerName": name, "perm": 6, "readQueueNums": 5, "writeQueueNums": 5}}}
	b.Call(remoting.RegisterTopicInNamesrv, fields{"topic": topic}, route).OK()
	b.Lookup(topic).Is(17)

	b.register(b.body(1, raw.Name(t), raw.Name(t)), nil).OK()
	b.Call(remoting.RegisterTopicInNamesrv, fields{"topic": topic}, route).OK()

	require.Equal(t, 5, b.AwaitRoute(topic, 1).QueueDatas[0].WriteQueueNums)
}

func TestRegistrationChecksum(t *testing.T) {
	t.Parallel()
	b := newPretendBroker(t, untouched.Get(t).Namesrv, raw.Name(t), 0)
	topic := raw.Name(t)
	body := b.body(1, topic, raw.Name(t))
	b.register(body, fields{"bodyCrc32": 12345}).Is(1)
	b.Lookup(topic).Is(17)
	b.register(body, fields{"bodyCrc32": 0}).OK()
	b.Lookup(topic).OK()
}

func TestCompressedRegistration(t *testing.T) {
	t.Parallel()
	compress := func(topics ...string) []byte {
		var body bytes.Buffer
		w := zlib.NewWriter(&body)
		number := func(n int) { _ = binary.Write(w, binary.BigEndian, int32(n)) }
		text := func(s string) {
			number(len(s))
			_, _ = w.Write([]byte(s))
		}
		text(`{"counter":1,"stateVersion":0,"timestamp":1}`)
		number(len(topics))
		for _, topic := range topics {
			text(topic + " 3 3 6 SINGLE_TAG")
		}
		text("[]")
		number(0)
		require.NoError(t, w.Close())
		return body.Bytes()
	}
	b := newPretendBroker(t, untouched.Get(t).Namesrv, raw.Name(t), 0)
	topic := raw.Name(t)
	b.register(compress(topic, raw.Name(t)), fields{"compressed": true}).OK()
	require.Equal(t, 3, b.AwaitRoute(topic, 1).QueueDatas[0].ReadQueueNums)

	// This is what a 5.x broker with compressedRegister sends.
	b.register(compress(topic, raw.Name(t)), fields{"compressed": false}).Is(expect(differences.MislabelledRegistration, 1, 0))
}

func TestBrokersLeaveTheRoute(t *testing.T) {
	t.Parallel()
	namesrv, topic := untouched.Get(t).Namesrv, raw.Name(t)
	asker := raw.Dial(t, namesrv)
	var brokers []*pretendBroker
	for range 2 {
		b := newPretendBroker(t, namesrv, raw.Name(t), 0)
		b.register(b.body(1, topic, raw.Name(t)), nil).OK()
		brokers = append(brokers, b)
	}
	asker.AwaitRoute(topic, 2)
	// The Go client at v2.1.2 does not sort the queues, so their order must not change.
	first := asker.Lookup(topic).Body
	for range 20 {
		require.Equal(t, string(first), string(asker.Lookup(topic).Body))
	}

	brokers[0].Call(remoting.UnregisterBroker, brokers[0].header, nil).OK()
	require.Equal(t, brokers[1].header["brokerName"], asker.AwaitRoute(topic, 1).QueueDatas[0].BrokerName)
	brokers[1].Close()
	raw.Eventually(t, "the route to go", func() bool { return asker.Lookup(topic).Code == 17 })
}

func TestSlaveLearnsOfItsMaster(t *testing.T) {
	t.Parallel()
	namesrv, name, topic := untouched.Get(t).Namesrv, raw.Name(t), raw.Name(t)
	master, slave := newPretendBroker(t, namesrv, name, 0), newPretendBroker(t, namesrv, name, 1)
	master.register(master.body(1, topic, raw.Name(t)), nil).OK()

	reply := slave.register(slave.body(1, topic, raw.Name(t)), nil).OK()

	require.Equal(t, master.header["brokerAddr"], reply.Fields["masterAddr"])
	require.Equal(t, master.header["haServerAddr"], reply.Fields["haServerAddr"])
	want := map[string]string{"0": fmt.Sprint(master.header["brokerAddr"]), "1": fmt.Sprint(slave.header["brokerAddr"])}
	require.Equal(t, want, master.AwaitRoute(topic, 1).BrokerDatas[0].BrokerAddrs)
	var members struct {
		BrokerMemberGroup struct{ BrokerAddrs map[string]string }
	}
	master.Call(remoting.GetBrokerMemberGroup, master.header, nil).OK().JSON(&members)
	require.Equal(t, want, members.BrokerMemberGroup.BrokerAddrs)
	master.Call(remoting.BrokerHeartbeat, master.header, nil).OK()
}

func TestNameserverConfigUpdates(t *testing.T) {
	t.Parallel()
	s := servers.Nameserver(t, servers.Options{})
	c := raw.Dial(t, s.Namesrv)
	c.Call(remoting.UpdateNamesrvConfig, nil, "kvConfigPath=elsewhere").Is(16)
	for _, withoutEffect := range []string{"noSuchKey=1", "serverSelectorThreads=2"} {
		c.Call(remoting.UpdateNamesrvConfig, nil, withoutEffect).Is(expect(differences.NameserverConfigKeys, 0, 1))
	}
	c.Call(remoting.UpdateNamesrvConfig, nil, "orderMessageEnable=true").OK()
	require.Contains(t, string(c.Call(remoting.GetNamesrvConfig, nil, nil).OK().Body), "orderMessageEnable=true")
}
