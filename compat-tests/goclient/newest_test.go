//go:build newestclient

package goclient

import (
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func deliverAt(m *primitive.Message, due time.Time) *primitive.Message {
	return m.WithDelayTimestamp(due)
}

// WithTls switches every client in the process, so this test is not parallel and switches them back.
func TestTLS(t *testing.T) {
	// Where the server enforces it, the traffic is known to be encrypted.
	s := newScene(t, servers.Pair(t, servers.Options{Settings: map[string]string{"tls.server.mode": "enforcing"}}))
	t.Cleanup(func() { s.producer(producer.WithTls(false)) })
	p := s.producer(producer.WithTls(true))
	s.sendEach(p, "secret")
	a, err := admin.NewAdmin(admin.WithResolver(s.resolver()), admin.WithTls(true))
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.Close() })
	require.Eventually(t, func() bool {
		_, err := a.FetchPublishMessageQueues(t.Context(), s.topic)
		return err == nil
	}, patience, 20*time.Millisecond)

	require.Equal(t, "secret", s.consume(consumer.WithTls(true)).await(1)[0].body)
}

func TestAssignAndSeek(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	p := s.producer()
	s.sendEach(p, "a")
	time.Sleep(5 * time.Millisecond) // to give the next message a later store time
	between := time.Now()
	s.sendEach(p, "b")
	c := s.pullConsumer()
	queues := []*primitive.MessageQueue{s.queue()}
	require.NoError(t, c.Assign(s.topic, queues))
	s.start(c)
	require.ElementsMatch(t, []string{"a", "b"}, s.poll(c, 2))

	offset, err := c.OffsetForTimestamp(queues[0], between.UnixMilli())
	require.NoError(t, err)
	require.EqualValues(t, 1, offset)
	c.SeekOffset(queues[0], offset)
	s.sendEach(p, "wakes the held pull")
	require.Contains(t, s.poll(c, 2), "b")
}

func TestClusterList(t *testing.T) {
	s := begin(t)
	s.createTopic(s.topic, 1)
	a, err := admin.NewAdmin(admin.WithResolver(s.resolver()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.Close() })
	clusters, err := a.FetchClusterList(s.topic)
	require.NoError(t, err)
	require.Equal(t, []string{s.server.Cluster}, clusters)
}
