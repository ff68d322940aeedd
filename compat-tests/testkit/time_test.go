package testkit

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

func TestFastForwardFiresInOrderAndOnlyWhatIsDue(t *testing.T) {
	s := newScene(t)
	s.send("orders", "3h", raw.Props{"TIMER_DELAY_SEC": "10800"}).OK()
	s.send("orders", "2h", raw.Props{"DELAY": "18"}).OK()
	s.send("orders", "90m", raw.Props{"TIMER_DELIVER_MS": fmt.Sprint(time.Now().Add(90 * time.Minute).UnixMilli())}).OK()
	s.send("orders", "1h", raw.Props{"DELAY": "17"}).OK()
	s.forward(2 * time.Hour)
	require.Equal(t, []string{"1h", "90m", "2h"}, s.bodies("orders"))
	timers := must(s.Timers())
	require.Len(t, timers, 1)
	require.WithinDuration(t, time.Now().Add(time.Hour), timers[0].Due, raw.Patience)
	require.Equal(t, timers[0].Due, must(s.Message(timers[0].Message.OffsetID)).Timer.Due)
	s.forward(time.Hour)
	require.Equal(t, api.Fired, must(s.Message(timers[0].Message.OffsetID)).Timer.State)
}

func TestSkippingExactlyTheDelayAlwaysFiresIt(t *testing.T) {
	s := newScene(t)
	for n := range 100 {
		must(s.Publish(api.Publication{Topic: "orders", Body: "x", DelayLevel: 18}))
		s.forward(2 * time.Hour)
		require.Len(t, s.bodies("orders"), n+1)
	}
}

func TestALaterTimerStillTakesItsFullTime(t *testing.T) {
	s := newScene(t)
	s.forward(24 * time.Hour)
	due := time.UnixMilli(time.Now().Add(13 * time.Second).UnixMilli())
	s.send("orders", "later", raw.Props{"TIMER_DELIVER_MS": fmt.Sprint(due.UnixMilli())}).OK()
	arrived := must(s.WaitForMessages(api.MessageWait{Match: api.Match{Topic: "orders"}, Timeout: patience}))
	require.False(t, arrived[0].StoreTime.Before(due), "published at %v, due at %v", arrived[0].StoreTime, due)
}

func TestFastForwardOfOneTopicTakesItsRetriesAndLeavesTheRest(t *testing.T) {
	s := newScene(t, "messageDelayLevel=1h")
	for _, topic := range []string{"orders", "audit"} {
		s.sendBack("readers", s.send(topic, "failed "+topic, nil).OK().LogOffset()).OK()
		s.send(topic, "delayed", raw.Props{"DELAY": "1"}).OK()
	}
	require.NoError(t, s.FastForwardTopic("orders", time.Hour))
	require.Equal(t, []string{"failed orders", "delayed"}, s.bodies("orders"))
	require.Equal(t, []string{"failed audit"}, s.bodies("audit"))
	require.Equal(t, []string{"failed orders"}, s.bodies("%RETRY%readers"))
	require.ErrorContains(t, s.FastForwardTopic("odrers", time.Hour), "does not exist")
}

func TestFastForwardEndsInvisibilityAndLagCountsIt(t *testing.T) {
	s := newScene(t)
	id := must(s.Publish(api.Publication{Topic: "orders", Body: "a"})).ID
	require.Equal(t, []string{"a"}, s.popped())
	require.EqualValues(t, 1, s.group("poppers").Lag)
	require.Equal(t, []api.Delivery{{Group: "poppers", State: api.Delivered}}, must(s.Message(id)).Deliveries)
	s.forward(30 * time.Minute)
	require.Empty(t, s.popped())
	s.forward(30 * time.Minute)
	records, ack := s.pop()
	require.Equal(t, 1, records[0].ReconsumeTimes)
	ack().OK()
	require.Zero(t, must(s.WaitForGroup(api.GroupWait{Group: "poppers"})).Lag)
	require.Equal(t, api.Consumed, must(s.Message(id)).Deliveries[0].State)
}

func TestATransactionIsCheckedParkedResumedAndCommitted(t *testing.T) {
	s := newScene(t, "transactionCheckMax=2")
	half := s.half(s.Conn, "orders", "a")
	s.half(s.Conn, "audit", "b")
	require.Equal(t, 1, must(s.CheckNow(api.CheckNow{Topic: "orders"})))
	require.Equal(t, "a", s.AwaitPush(remoting.CheckTransactionState).Fields["msgId"])
	require.Zero(t, must(s.CheckNow(api.CheckNow{Group: "other"})))
	require.Equal(t, api.RolledBack, must(s.Rollback("b")).State)
	_, err := s.Commit("b")
	require.ErrorContains(t, err, "settled the other way")

	s.end(half, 0, true).OK()
	s.forward(time.Hour)
	s.AwaitPush(remoting.CheckTransactionState)
	s.forward(time.Hour)
	require.Empty(t, must(s.Transactions(api.Open)))
	parked := must(s.Transactions(api.Parked))
	require.Equal(t, []any{"orders", "shop", 2, "a"}, []any{parked[0].Topic, parked[0].Group, parked[0].Checks, parked[0].Half.Body})
	_, err = s.CheckNow(api.CheckNow{ID: "a"})
	require.ErrorContains(t, err, "is parked")

	must(s.Resume(parked[0].Half.OffsetID))
	s.AwaitPush(remoting.CheckTransactionState)
	must(s.Commit("a"))
	must(s.Commit("a"))
	require.Equal(t, []string{"a"}, s.bodies("orders"))
	var story []string
	for _, e := range must(s.Message("a")).Transaction.Events {
		story = append(story, e.Kind+e.Verdict+e.Source)
	}
	require.Equal(t, []string{"checked", "answeredunknowncheck", "checked", "parked", "resumed", "checked", "answeredcommitoperator"}, story)
}
