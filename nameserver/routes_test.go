package nameserver

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting"
)

func TestRoutesListBrokersByName(t *testing.T) {
	p := connect(t, start(t, Options{Local: localTopics{"T": topic("T", 2)}}))
	p.ok(brokerZ.registration(topic("T", 3), topic("OnlyZ", 1)))
	p.ok(brokerA.registration(topic("T", 1)))
	require.Equal(t, remoting.TopicRoute{
		Brokers: []remoting.BrokerData{
			{Addrs: remoting.BrokerAddrs{0: brokerA.addr}, BrokerName: "a", Cluster: "east"},
			{Addrs: remoting.BrokerAddrs{0: "127.0.0.1:10911"}, BrokerName: "m", Cluster: "east"},
			{Addrs: remoting.BrokerAddrs{0: brokerZ.addr}, BrokerName: "z", Cluster: "west"},
		},
		Queues: []remoting.QueueData{topic("T", 1).QueueData("a"), topic("T", 2).QueueData("m"), topic("T", 3).QueueData("z")},
	}, p.route("T"))
	require.Len(t, p.route("OnlyZ").Brokers, 1)
	p.refused(request(remoting.GetRouteInfoByTopic, "topic", "Nope"), remoting.TopicNotExist, "Nope")
}

func TestBrokerIDsAreQuotedOnlyForClientsThatExpectIt(t *testing.T) {
	p := connect(t, start(t, Options{Local: localTopics{"T": topic("T", 2)}}))
	r := request(remoting.GetRouteInfoByTopic, "topic", "T")
	require.Contains(t, string(p.ok(r).Body), `{"0":"127.0.0.1:10911"}`)
	r.Version = 317
	require.Contains(t, string(p.ok(r).Body), `{0:"127.0.0.1:10911"}`)
	require.Contains(t, string(p.ok(r.WithBool("acceptStandardJsonOnly", true)).Body), `{"0":"127.0.0.1:10911"}`)
	require.Equal(t, `{"brokerAddrTable":{"m":{"brokerAddrs":{0:"127.0.0.1:10911"},"brokerName":"m","cluster":"east"}},"clusterAddrTable":{"east":["m"]}}`,
		string(p.ok(request(remoting.GetBrokerClusterInfo)).Body))
}

func TestRegistrationsMerge(t *testing.T) {
	p, b := connect(t, start(t, Options{})), brokerA
	p.ok(b.registration(topic("Old", 1), topic("Changed", 1)))
	b.version.Counter++
	p.ok(b.registration(topic("Changed", 5)))
	require.Len(t, p.route("Old").Queues, 1)
	require.EqualValues(t, 5, p.route("Changed").Queues[0].WriteQueueNums)
}

func TestBrokersLeave(t *testing.T) {
	for how, leave := range map[string]func(peer){
		"unregistering": func(p peer) { p.ok(brokerA.request(remoting.UnregisterBroker)) },
		"hanging up":    func(p peer) { _ = p.Close() },
		"their timeout": func(p peer) { p.ok(brokerA.registration().WithInt("heartbeatTimeoutMillis", 1)) },
	} {
		t.Run(how, func(t *testing.T) {
			s := start(t, Options{})
			client, b := connect(t, s), connect(t, s)
			b.ok(brokerA.registration(topic("T", 1)))
			require.Len(t, client.route("T").Brokers, 1)
			leave(b)
			client.awaitNoRoute("T")
			require.Equal(t, `{"brokerAddrTable":{},"clusterAddrTable":{}}`, string(client.ok(request(remoting.GetBrokerClusterInfo)).Body))
			require.NoError(t, s.Close())
			require.Zero(t, s.registry.topicBytes+s.registry.members)
		})
	}
}

func TestSilentBrokersExpire(t *testing.T) {
	const expiry = 30 * time.Millisecond
	p, began := connect(t, start(t, Options{BrokerExpiry: expiry})), time.Now()
	p.ok(brokerA.registration(topic("T", 1)))
	p.awaitNoRoute("T")
	require.GreaterOrEqual(t, time.Since(began), expiry)
}

func TestSignsOfLifeRestartTheExpiry(t *testing.T) {
	s, b := start(t, Options{}), brokerA
	b.version.Counter = 4
	p := connect(t, s)
	query := b.request(remoting.QueryDataVersion).WithBody([]byte(`{"counter":4}`))
	require.Equal(t, "true", string(p.ok(query).Field("changed")))
	p.ok(b.registration(topic("T", 1)))
	require.Equal(t, "false", string(p.ok(query).Field("changed")))

	for _, sign := range []*remoting.Command{query, b.request(remoting.BrokerHeartbeat)} {
		s.registry.mu.RLock()
		timer := s.registry.groups[0].members[0].timer
		s.registry.mu.RUnlock()
		timer.Stop()
		p.ok(sign)
		require.True(t, timer.Stop(), "the timer runs again")
	}
}

func TestAnOldConnectionDoesNotTakeTheNewRegistrationWithIt(t *testing.T) {
	s := start(t, Options{})
	old, current := connect(t, s), connect(t, s)
	old.ok(brokerA.registration(topic("T", 1)))
	old.ok(brokerZ.registration(topic("Witness", 1)))
	current.ok(brokerA.registration(topic("T", 2)))
	require.NoError(t, old.Close())
	current.awaitNoRoute("Witness")
	require.EqualValues(t, 2, current.route("T").Queues[0].ReadQueueNums)
}

func TestReplicasAndFailover(t *testing.T) {
	p, replica := connect(t, start(t, Options{})), brokerA
	replica.addr, replica.id = "127.0.0.1:3", 1
	p.ok(brokerA.registration(topic("T", 1)))
	response := p.ok(replica.registration(topic("T", 9)))
	require.Equal(t, []string{brokerA.addr, "ha-" + brokerA.addr}, []string{string(response.Field("masterAddr")), string(response.Field("haServerAddr"))})
	require.Equal(t, remoting.BrokerAddrs{0: brokerA.addr, 1: replica.addr}, p.route("T").Brokers[0].Addrs)
	require.EqualValues(t, 1, p.route("T").Queues[0].ReadQueueNums, "only the master's topics count")
	require.Equal(t, `{"brokerMemberGroup":{"brokerAddrs":{0:"127.0.0.1:1",1:"127.0.0.1:3"},"brokerName":"a","cluster":"east"}}`,
		string(p.ok(brokerA.request(remoting.GetBrokerMemberGroup)).Body))

	replica.id, replica.version.StateVersion = 0, 2
	p.ok(replica.registration(topic("T", 1)))
	p.refused(brokerA.registration(topic("T", 1)), remoting.SystemError, "newer state version")
	p.ok(brokerA.request(remoting.UnregisterBroker))
	require.Equal(t, remoting.BrokerAddrs{0: replica.addr}, p.route("T").Brokers[0].Addrs)
}

func TestTheLocalBrokerTakesReplicasButNoRival(t *testing.T) {
	p, namesake := connect(t, start(t, Options{Local: localTopics{"T": topic("T", 2)}})), broker{cluster: "east", name: "m", addr: "127.0.0.1:3"}
	p.refused(namesake.registration(topic("T", 1)), remoting.SystemError, "another brokerName")
	namesake.id = 1
	p.ok(namesake.registration(topic("T", 1)))
	require.Equal(t, remoting.BrokerAddrs{0: "127.0.0.1:10911", 1: namesake.addr}, p.route("T").Brokers[0].Addrs)
}

func TestBadRegistrationsChangeNothing(t *testing.T) {
	p, longName := connect(t, start(t, Options{})), brokerA
	longName.name = strings.Repeat("n", maxNameLength+1)
	for cause, r := range map[string]*remoting.Command{
		"crc32":          brokerA.registration(topic("T", 1)).WithInt("bodyCrc32", 1),
		"brokerId":       brokerA.registration(topic("T", 1)).With("brokerId", "first"),
		"brokerAddr":     brokerA.registration(topic("T", 1)).With("brokerAddr", ""),
		"cannot be read": brokerA.request(remoting.RegisterBroker).WithBody([]byte("{")),
		"at most":        longName.registration(topic("T", 1)),
		"longer than":    brokerA.registration(topic("T", 1), topic(longName.name, 1)),
	} {
		p.refused(r, remoting.SystemError, cause)
	}
	require.Empty(t, p.topics(request(remoting.GetSystemTopicListFromNS)))
}

func TestWhatPeersCanRegisterIsCapped(t *testing.T) {
	s, b := start(t, Options{}), brokerA
	p := connect(t, s)
	for i := range maxBrokers {
		b.name = fmt.Sprint(i)
		p.ok(b.registration())
	}
	p.refused(brokerZ.registration(), remoting.SystemError, "limit of 1024 brokers")
	p.ok(b.registration(topic("Known", 1)))

	s.registry.mu.Lock()
	s.registry.topicBytes = maxTopicBytes
	s.registry.mu.Unlock()
	p.refused(b.registration(topic("New", 1)), remoting.SystemError, "limit")
	p.ok(b.registration(topic("Known", 1)))
}

func BenchmarkRoute(b *testing.B) {
	s := start(b, Options{Local: localTopics{"T": topic("T", 8)}})
	lookup, out := &session{Server: s, conn: new(remoting.Conn)}, make([]byte, 0, 1024)
	for b.Loop() {
		lookup.findRoute("T").AppendJSON(out, true)
	}
}
