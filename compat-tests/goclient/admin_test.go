package goclient

import (
	"slices"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
)

func TestAdmin(t *testing.T) {
	s := begin(t)
	a, err := admin.NewAdmin(admin.WithResolver(s.resolver()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.Close() })
	listed := func() bool {
		list, err := a.FetchAllTopicList(t.Context())
		require.NoError(t, err)
		return slices.Contains(list.TopicList, s.topic)
	}

	require.NoError(t, a.CreateTopic(t.Context(), admin.WithTopicCreate(s.topic), admin.WithBrokerAddrCreate(s.server.Broker),
		admin.WithReadQueueNums(3), admin.WithWriteQueueNums(3)))
	raw.Eventually(t, "the topic", listed)
	queues, err := a.FetchPublishMessageQueues(t.Context(), s.topic)
	require.NoError(t, err)
	require.Len(t, queues, 3)

	s.broker().Heartbeat("client", raw.Consumer(s.group))
	groups, err := a.GetAllSubscriptionGroup(t.Context(), s.server.Broker, raw.Patience)
	require.NoError(t, err)
	group := groups.SubscriptionGroupTable[s.group]
	require.Equal(t, []any{s.group, true, 16, 1}, []any{group.GroupName, group.ConsumeEnable, group.RetryMaxTimes, group.RetryQueueNums})

	require.NoError(t, a.DeleteTopic(t.Context(), admin.WithTopicDelete(s.topic)))
	require.False(t, listed())
	s.broker().Pull(s.topic, 0, nil).Is(17)
}
