package testkit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

func TestResetLeavesNothingThatCouldSurface(t *testing.T) {
	s := newScene(t, "transactionCheckMax=1")
	old := s.send("orders", "old", raw.Props{"KEYS": "k", "UNIQ_KEY": "old"}).OK()
	parked := s.half(s.Conn, "orders", "parked")
	s.forward(time.Hour)
	s.forward(time.Hour)
	must(s.Publish(api.Publication{Topic: "orders", Body: "nobody to ask", TransactionGroup: "absent"}))
	s.forward(time.Hour)
	open, doubted := s.half(s.Conn, "orders", "open"), s.half(s.Conn, "orders", "doubted")
	s.end(doubted, rollback, true).OK()
	s.send("orders", "delayed", raw.Props{"DELAY": "99"}).OK()
	s.sendBack("readers", old.LogOffset()).OK()
	s.CommitOffset("readers", "orders", 0).OK()
	_, lateAck := s.pop()
	s.inject(api.Fault{Kind: api.RefuseSend})

	require.NoError(t, s.Reset())
	lateAck()
	s.sendBack("readers", old.LogOffset()).OK()
	for _, half := range []*raw.Frame{parked, open, doubted} {
		s.end(half, commit, false).Is(1)
	}
	s.JoinProducers("late", "absent")
	s.forward(1000 * time.Hour)

	o := must(s.Overview())
	require.Zero(t, o.PendingTimers+o.OpenTransactions+o.ParkedTransactions+o.DoubtedTransactions+int64(o.Faults+o.Notices), "%+v", o)
	for _, match := range []api.Match{{System: true}, {Topic: "orders"}, {Key: "k"}, {ID: old.Fields["msgId"]}} {
		require.Empty(t, must(s.Messages(match)))
	}
	for _, topic := range must(s.Topics()) {
		require.Zero(t, topic.Messages, topic.Name)
	}
	_, err := s.Message("old")
	require.ErrorContains(t, err, "no stored message")
	require.Empty(t, s.popped())
	require.Zero(t, s.group("poppers").Lag+s.group("readers").Lag)
	require.Equal(t, 1, s.QueryOffset("readers", "orders").OK().Int("offset"))

	require.Equal(t, 1, s.send("orders", "new", nil).OK().Int("queueOffset"))
	require.Equal(t, []string{"new"}, s.popped())
	s.end(s.half(s.Conn, "orders", "open"), commit, false).OK()
	require.Equal(t, []string{"new", "open"}, s.bodies("orders"))
}

func TestAPullBelowTheNewMinimumIsNotToldThatItMoved(t *testing.T) {
	s := newScene(t)
	s.send("orders", "old", nil).OK()
	require.NoError(t, s.Reset())
	require.Equal(t, 1, s.Pull("orders", 0, nil).Is(int(remoting.PullRetryImmediately)).Int("nextBeginOffset"))
	s.send("orders", "new", nil).OK()
	require.Equal(t, []string{"new"}, raw.Bodies(s.Pull("orders", 0, nil).OK().Records()))
}
