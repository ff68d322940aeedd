package nameserver

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting"
)

func TestTopicLists(t *testing.T) {
	unit, unitSub, both := topic("Unit", 1), topic("UnitSub", 1), topic("Both", 1)
	unit.TopicSysFlag, unitSub.TopicSysFlag, both.TopicSysFlag = 1, 2, 3
	p := connect(t, start(t, Options{Local: localTopics{"Unit": unit, "T": topic("T", 1)}}))
	p.ok(brokerZ.registration(unitSub, both, topic("T", 1)))

	require.Equal(t, []string{"Both", "T", "Unit", "UnitSub"}, p.topics(request(remoting.GetAllTopicListFromNameserver)))
	require.Equal(t, []string{"T", "Unit"}, p.topics(request(remoting.GetTopicsByCluster, "cluster", "east")))
	require.Equal(t, []string{"Both", "Unit"}, p.topics(request(remoting.GetUnitTopicList)))
	require.Equal(t, []string{"Both", "UnitSub"}, p.topics(request(remoting.GetHasUnitSubTopicList)))
	require.Equal(t, []string{"UnitSub"}, p.topics(request(remoting.GetHasUnitSubUnunitTopicList)))
	require.Equal(t, `{"topicList":["east","m","west","z"],"brokerAddr":"127.0.0.1:10911"}`, string(p.ok(request(remoting.GetSystemTopicListFromNS)).Body))
}

func TestRegisterAndDeleteOneTopic(t *testing.T) {
	p := connect(t, start(t, Options{}))
	p.ok(brokerA.registration())
	p.ok(brokerZ.registration())
	queues := remoting.TopicRoute{Queues: []remoting.QueueData{topic("", 1).QueueData("a"), topic("", 1).QueueData("stranger"), topic("", 2).QueueData("z")}}
	p.ok(request(remoting.RegisterTopicInNamesrv, "topic", "T").WithBody(queues.AppendJSON(nil, true)))
	require.Len(t, p.route("T").Queues, 2)
	p.ok(request(remoting.DeleteTopicInNamesrv, "topic", "T", "clusterName", "east"))
	require.Equal(t, queues.Queues[2:], p.route("T").Queues)
	p.ok(request(remoting.DeleteTopicInNamesrv, "topic", "T"))
	require.Empty(t, p.route("T").Queues)
}

func TestWritePermission(t *testing.T) {
	p := connect(t, start(t, Options{Local: localTopics{"T": topic("T", 1)}}))
	p.ok(brokerA.registration(topic("T", 1)))
	for at, name := range []string{"a", "m"} {
		require.Equal(t, "1", string(p.ok(request(remoting.WipeWritePermOfBroker, "brokerName", name)).Field("wipeTopicCount")))
		p.ok(brokerA.registration(topic("T", 1)))
		queues := p.route("T").Queues
		require.Equal(t, []int32{4, 6}, []int32{queues[at].Perm, queues[1-at].Perm})
		require.Equal(t, "1", string(p.ok(request(remoting.AddWritePermOfBroker, "brokerName", name)).Field("addTopicCount")))
		require.EqualValues(t, 6, p.route("T").Queues[at].Perm)
	}
}

func TestKVConfigOutlastsARestart(t *testing.T) {
	options := Options{KVConfigPath: filepath.Join(t.TempDir(), "namesrv", "kvConfig.json")}
	s := start(t, options)
	p := connect(t, s)
	p.ok(request(remoting.PutKVConfig, "namespace", "n", "key", "kept", "value", "值"))
	p.ok(request(remoting.PutKVConfig, "namespace", "n", "key", "gone", "value", "v"))
	p.ok(request(remoting.DeleteKVConfig, "namespace", "n", "key", "gone"))
	p.refused(request(remoting.PutKVConfig, "namespace", "n", "key", "big", "value", strings.Repeat("v", maxKVBytes)), remoting.SystemError, "limit")
	require.NoError(t, s.Close())

	p = connect(t, start(t, options))
	require.Equal(t, "值", string(p.ok(request(remoting.GetKVConfig, "namespace", "n", "key", "kept")).Field("value")))
	require.Equal(t, `{"table":{"kept":"值"}}`, string(p.ok(request(remoting.GetKVListByNamespace, "namespace", "n")).Body))
	p.refused(request(remoting.GetKVConfig, "namespace", "n", "key", "gone"), remoting.QueryNotFound, "gone")
	p.refused(request(remoting.GetKVListByNamespace, "namespace", "other"), remoting.QueryNotFound, "other")
}

func TestDamagedKVConfigStopsTheStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kvConfig.json")
	require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, err = Start(Options{Listener: listener, KVConfigPath: path})
	require.ErrorContains(t, err, path)
	require.ErrorIs(t, listener.Close(), net.ErrClosed)
}

func TestSettings(t *testing.T) {
	p := connect(t, start(t, Options{}))
	update := func(text string) *remoting.Command {
		return request(remoting.UpdateNamesrvConfig).WithBody([]byte(text))
	}
	p.ok(request(remoting.PutKVConfig, "namespace", orderTopicNamespace, "key", "T", "value", "a:1"))
	require.Equal(t, `{"table":{"T":"a:1"}}`, string(p.ok(brokerA.registration(topic("T", 1))).Body))

	p.refused(update("orderMessageEnable=true\nkvConfigPath=elsewhere"), remoting.NoPermission, "kvConfigPath")
	p.refused(update("orderMessageEnable=true\nlistenPort=1"), remoting.SystemError, "listenPort")
	p.refused(update("orderMessageEnable=perhaps"), remoting.SystemError, "perhaps")
	require.Empty(t, p.route("T").OrderTopicConf)

	current := string(p.ok(request(remoting.GetNamesrvConfig)).Body)
	p.ok(update(strings.Replace(current, "orderMessageEnable=false", "orderMessageEnable = true ", 1)))
	require.Equal(t, "a:1", p.route("T").OrderTopicConf)
}

func TestGuardSeesOnlyChanges(t *testing.T) {
	p := connect(t, start(t, Options{Guard: func(*remoting.Conn, *remoting.Command) error { return errors.New("unsigned") }}))
	var guarded []remoting.RequestCode
	for _, code := range ServedCodes() {
		response := p.call(request(code))
		require.NotEqual(t, remoting.RequestCodeNotSupported, response.ResponseCode(), code)
		if response.ResponseCode() == remoting.NoPermission {
			guarded = append(guarded, code)
		}
	}
	require.Equal(t, []remoting.RequestCode{100, 102, 103, 104, 205, 216, 217, 318, 322, 327, 904}, guarded)
}

func TestBadRequestsLeaveTheConnectionOpen(t *testing.T) {
	p := connect(t, start(t, Options{}))
	p.refused(request(remoting.SendMessage), remoting.RequestCodeNotSupported, "10")
	for _, code := range []remoting.RequestCode{100, 101, 102, 103, 104, 105, 205, 216, 217, 219, 224, 322, 327, 901, 904} {
		p.refused(request(code), remoting.SystemError, "is missing")
	}
}
