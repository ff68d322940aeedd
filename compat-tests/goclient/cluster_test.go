package goclient

import (
	"fmt"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func TestTwoBrokersUnderTwoNameservers(t *testing.T) {
	t.Parallel()
	testCluster(t, servers.Target(), servers.Target())
}

func TestMixedCluster(t *testing.T) {
	if servers.Target() != servers.Apache {
		t.Skip("runs with ROCKETLET_TARGET=apache")
	}
	t.Parallel()
	testCluster(t, servers.Apache, servers.Rocketlet)
}

// testCluster starts a nameserver and a broker of each kind, and has both brokers register with both nameservers.
func testCluster(t *testing.T, kinds ...servers.Kind) {
	var namesrvs, brokers []*servers.Server
	s := &scene{T: t, topic: raw.Name(t), group: raw.Name(t)}
	for _, kind := range kinds {
		namesrv := servers.Nameserver(t, servers.Options{Kind: kind})
		namesrvs, s.namesrvs = append(namesrvs, namesrv), append(s.namesrvs, namesrv.Namesrv)
	}
	for i, kind := range kinds {
		broker := servers.Broker(t, servers.Options{Kind: kind, Namesrvs: s.namesrvs, Settings: map[string]string{"brokerName": fmt.Sprint("broker-", i)}})
		raw.Dial(t, broker.Broker).CreateTopic(s.topic, 1, nil)
		brokers = append(brokers, broker)
	}
	awaitRoutes := func(namesrvs []*servers.Server, brokers int) {
		for _, namesrv := range namesrvs {
			raw.Dial(t, namesrv.Namesrv).AwaitRoute(s.topic, brokers)
		}
	}
	awaitRoutes(namesrvs, 2)

	// Either nameserver alone leads clients to both brokers.
	var sent []string
	for i, address := range s.namesrvs {
		alone := *s
		alone.namesrvs = []string{address}
		p, spread := alone.producer(), map[string]int{}
		for _, body := range numbered(fmt.Sprint(i, "-"), 10) {
			spread[s.send(p, s.message(body)).MessageQueue.BrokerName]++
			sent = append(sent, body)
		}
		require.Equal(t, map[string]int{"broker-0": 5, "broker-1": 5}, spread)
		require.ElementsMatch(t, sent, bodies(alone.consume(consumer.WithGroupName(raw.Name(t))).await(len(sent))))
	}

	veteran, in := s.producer(producer.WithRetry(3)), s.consume()
	s.sendEach(veteran, "before")
	in.awaitBody("before")
	brokers[0].Kill()
	awaitRoutes(namesrvs, 1)
	namesrvs[1].Kill()
	for _, body := range numbered("veteran", 4) {
		require.Equal(t, "broker-1", s.send(veteran, s.message(body)).MessageQueue.BrokerName)
		in.awaitBody(body)
	}
	s.sendEach(s.producer(), "newcomer")
	in.awaitBody("newcomer")

	require.NoError(t, namesrvs[1].Restart())
	require.NoError(t, brokers[0].Restart())
	// The broker that stayed up finds the new nameserver by itself.
	awaitRoutes(namesrvs, 2)
	require.GreaterOrEqual(t, len(raw.Dial(t, brokers[0].Broker).Published(s.topic)), 10)
}
