package nameserver

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rocketlet/rocketlet/remoting"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

func start(t testing.TB, options Options) *Server {
	var err error
	options.Listener, err = net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s, err := Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

type peer struct {
	*remoting.Client
	t testing.TB
}

func connect(t testing.TB, s *Server) peer {
	client, err := remoting.Dial(t.Context(), s.Addr().String(), remoting.ClientOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return peer{client, t}
}

func request(code remoting.RequestCode, keysAndValues ...string) *remoting.Command {
	r := remoting.NewRequest(code)
	for pair := range slices.Chunk(keysAndValues, 2) {
		r.With(pair[0], pair[1])
	}
	return r
}

func (p peer) call(r *remoting.Command) *remoting.Command {
	p.t.Helper()
	response, err := p.Call(p.t.Context(), r)
	require.NoError(p.t, err)
	return response
}

func (p peer) ok(r *remoting.Command) *remoting.Command {
	p.t.Helper()
	response := p.call(r)
	require.NoError(p.t, response.Err())
	return response
}

func (p peer) refused(r *remoting.Command, code remoting.ResponseCode, cause string) {
	p.t.Helper()
	response := p.call(r)
	require.Equal(p.t, code, response.ResponseCode())
	require.Contains(p.t, string(response.Remark), cause)
}

// route returns an empty route for an unknown topic.
func (p peer) route(topic string) (route remoting.TopicRoute) {
	p.t.Helper()
	response := p.call(request(remoting.GetRouteInfoByTopic, "topic", topic))
	if response.ResponseCode() != remoting.TopicNotExist {
		require.NoError(p.t, remoting.UnmarshalBody(response.Body, &route))
		require.NotEmpty(p.t, route.Brokers)
	}
	return route
}

func (p peer) topics(r *remoting.Command) []string {
	var list remoting.TopicList
	require.NoError(p.t, remoting.UnmarshalBody(p.ok(r).Body, &list))
	return list.Topics
}

func (p peer) awaitNoRoute(topic string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return p.route(topic).Brokers == nil }, 30*time.Second, time.Millisecond)
}

// broker is a remote broker. Its address is never dialled.
type broker struct {
	cluster, name, addr string
	id                  int64
	version             remoting.DataVersion
}

var (
	brokerA = broker{cluster: "east", name: "a", addr: "127.0.0.1:1"}
	brokerZ = broker{cluster: "west", name: "z", addr: "127.0.0.1:2"}
)

func (b broker) request(code remoting.RequestCode) *remoting.Command {
	return request(code, "clusterName", b.cluster, "brokerName", b.name, "brokerAddr", b.addr, "haServerAddr", "ha-"+b.addr).WithInt("brokerId", b.id)
}

func (b broker) registration(topics ...remoting.TopicConfig) *remoting.Command {
	table := remoting.TopicConfigTable{DataVersion: b.version, Topics: remoting.Table[remoting.TopicConfig]{}}
	for _, topic := range topics {
		table.Topics[topic.TopicName] = topic
	}
	body := remoting.JSONResponse(remoting.RegisterBrokerBody{Table: table}).Body
	return b.request(remoting.RegisterBroker).WithInt("bodyCrc32", int64(remoting.BodyCRC(body))).WithBody(body)
}

func topic(name string, queues int32) remoting.TopicConfig {
	return remoting.TopicConfig{TopicName: name, ReadQueueNums: queues, WriteQueueNums: queues, Perm: 6}
}

// localTopics is a local broker named m, at port 10911 of whichever address the client dialled.
type localTopics map[string]remoting.TopicConfig

func (localTopics) Identity() (string, string) { return "east", "m" }
func (localTopics) Address(local, _ netip.AddrPort) string {
	return netip.AddrPortFrom(local.Addr(), 10911).String()
}
func (l localTopics) TopicNames() []string { return slices.Collect(maps.Keys(l)) }
func (l localTopics) Topic(name string) (remoting.TopicConfig, bool) {
	config, has := l[name]
	return config, has
}
