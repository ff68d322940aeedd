// Package grpc_test runs the gRPC clients against Rocketlet, or against Apache's proxy.
package grpc_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting"
)

const patience = 2 * time.Minute

// site is two brokers and one gRPC endpoint, with waits short enough for tests.
type site struct {
	*servers.Server
	second *servers.Server
}

func startSite(t *testing.T) site {
	settings := func(name string) map[string]string {
		all := map[string]string{
			"brokerName": name, "enablePropertyFilter": "true", "recallMessageEnable": "true",
			"transactionTimeOut": "2000", "transactionCheckInterval": "2000", "transactionCheckMax": "100",
			"minInvisibleTimeMillsForRecv":                  "1000",
			"grpcClientConsumerMinLongPollingTimeoutMillis": "1000",
			"grpcClientConsumerMaxLongPollingTimeoutMillis": "2000",
		}
		if servers.Target() == servers.Apache {
			all["transactionOpBatchInterval"] = "100" // or it checks settled transactions again
		}
		return all
	}
	first := servers.Pair(t, servers.Options{Settings: settings("broker-a"), Proxy: servers.ClusterProxy})
	return site{first, servers.Broker(t, servers.Options{Settings: settings("broker-b"), Namesrvs: []string{first.Namesrv}})}
}

// TestClients shares one site among all clients, since Apache's is slow to start.
func TestClients(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	// They mostly wait, so all run at once, however few processors there are.
	var running sync.WaitGroup
	for _, client := range []struct {
		name string
		test func(*testing.T, site)
	}{
		{"java-5.2.2", func(t *testing.T, s site) { testJava(t, s, "client-5.2.2") }},
		{"java-5.0.7", func(t *testing.T, s site) { testJava(t, s, "client-5.0.7") }},
		{"node", testNode},
		{"python", testPython},
		{"refusals", testRefusals},
		{"differences", testDifferences},
	} {
		running.Go(func() { t.Run(client.name, func(t *testing.T) { client.test(t, s) }) })
	}
	running.Wait()
}

func newName() string { return "n" + strings.ToLower(rand.Text()) }

func timed(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func call(t *testing.T, address string, request *remoting.Command) error {
	t.Helper()
	client, err := remoting.Dial(timed(t), address, remoting.ClientOptions{})
	require.NoError(t, err)
	defer func() { _ = client.Close() }()
	response, err := client.Call(timed(t), request)
	require.NoError(t, err)
	return response.Err()
}

// topic creates a topic on the first broker. An empty kind declares no type.
func (s site) topic(t *testing.T, kind string) string {
	t.Helper()
	name := newName()
	request := remoting.NewRequest(remoting.UpdateAndCreateTopic).With("topic", name).With("defaultTopic", "TBW102").
		WithInt("readQueueNums", 4).WithInt("writeQueueNums", 4).With("perm", "6").With("topicFilterType", "SINGLE_TAG").With("order", "false")
	if kind != "" {
		request = request.With("attributes", "+message.type="+kind)
	}
	require.NoError(t, call(t, s.Broker, request))
	for end := time.Now().Add(patience); call(t, s.Namesrv, remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", name)) != nil; {
		require.True(t, time.Now().Before(end), "the topic has no route")
		time.Sleep(20 * time.Millisecond)
	}
	return name
}

func (s site) group(t *testing.T) string {
	t.Helper()
	config := remoting.NewSubscriptionGroupConfig(newName())
	body, err := json.Marshal(config)
	require.NoError(t, err)
	for _, broker := range []string{s.Broker, s.second.Broker} {
		require.NoError(t, call(t, broker, remoting.NewRequest(remoting.UpdateAndCreateSubscriptionGroup).WithBody(body)))
	}
	return config.GroupName
}

func dial(t *testing.T, address string) *mqclient.Client {
	t.Helper()
	client, err := mqclient.Dial(address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Conn.Close() })
	return client
}

func start(t *testing.T, address string, settings *mqpb.Settings) (*mqclient.Client, mqclient.Stream) {
	t.Helper()
	client := dial(t, address)
	stream, _, err := client.Start(t.Context(), settings)
	require.NoError(t, err)
	return client, stream
}

func (s site) consumer(t *testing.T, topic string) (client *mqclient.Client, group string) {
	group = s.group(t)
	client, _ = start(t, s.GRPC, mqclient.Consumer(mqpb.ClientType_SIMPLE_CONSUMER, group, topic))
	return client, group
}

func send(t *testing.T, client *mqclient.Client, m *mqpb.Message) *mqpb.SendResultEntry {
	t.Helper()
	result, err := client.Send(timed(t), m)
	require.NoError(t, err)
	return result
}

func half(topic, body string) *mqpb.Message {
	m := mqclient.NewMessage(topic, []byte(body))
	m.SystemProperties.MessageType = mqpb.MessageType_TRANSACTION
	return m
}

// receiveOne polls until something comes, which must be one message.
func receiveOne(t *testing.T, client *mqclient.Client, group, topic string, invisible time.Duration) *mqpb.Message {
	t.Helper()
	for ctx := timed(t); ; {
		messages, err := client.Receive(ctx, mqclient.Poll(group, topic, invisible, time.Second))
		require.NoError(t, err)
		if len(messages) > 0 {
			require.Len(t, messages, 1)
			return messages[0]
		}
	}
}
