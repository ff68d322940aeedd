package testkit

import (
	"testing"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/standalone"
)

// These are the examples of docs/testing.md.

type alwaysCommit struct{}

func (alwaysCommit) ExecuteLocalTransaction(*primitive.Message) primitive.LocalTransactionState {
	return primitive.CommitMessageState
}

func (alwaysCommit) CheckLocalTransaction(*primitive.MessageExt) primitive.LocalTransactionState {
	return primitive.CommitMessageState
}

func TestCheckBackSavesAnOrderWhoseCommitWasLost(t *testing.T) {
	pair := standalone.ForTest(t)
	shop, err := rocketmq.NewTransactionProducer(alwaysCommit{}, producer.WithGroupName("shop"),
		producer.WithNameServer([]string{pair.NameserverAddr()}), producer.WithInstanceName(t.Name()))
	require.NoError(t, err)
	require.NoError(t, shop.Start())
	t.Cleanup(func() { _ = shop.Shutdown() })

	require.NoError(t, pair.Inject(api.Fault{Kind: api.DropEndTransaction, Topic: "orders", Times: 1}))
	_, err = shop.SendMessageInTransaction(t.Context(), primitive.NewMessage("orders", []byte("order 1")))
	require.NoError(t, err)
	_, err = pair.CheckNow(api.CheckNow{})
	require.NoError(t, err)

	orders, err := pair.WaitForMessages(api.MessageWait{Match: api.Match{Topic: "orders"}})
	require.NoError(t, err)
	require.Equal(t, "1", orders[0].Properties["TRANSACTION_CHECK_TIMES"])
}

func TestReminderComesAfterTwoHours(t *testing.T) {
	pair := standalone.ForTest(t)
	shop, err := rocketmq.NewProducer(producer.WithNameServer([]string{pair.NameserverAddr()}), producer.WithInstanceName(t.Name()))
	require.NoError(t, err)
	require.NoError(t, shop.Start())
	t.Cleanup(func() { _ = shop.Shutdown() })
	_, err = shop.SendSync(t.Context(), primitive.NewMessage("reminders", []byte("pay now")).WithDelayTimeLevel(18)) // 2 h
	require.NoError(t, err)

	require.NoError(t, pair.FastForward(119*time.Minute))
	reminders, _ := pair.Messages(api.Match{Topic: "reminders"})
	require.Empty(t, reminders)
	require.NoError(t, pair.FastForward(time.Minute))
	reminders, _ = pair.Messages(api.Match{Topic: "reminders"})
	require.Len(t, reminders, 1)
}
