package grpcapi

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
)

// holding returns a push consumer that has been handed the topic's one message.
func (r *rig) holding() (*mqclient.Client, *mqpb.Message) {
	c := r.dial()
	r.send(c, "t", []byte("x"))
	_, _, err := c.Start(r.ctx, mqclient.Consumer(mqpb.ClientType_PUSH_CONSUMER, "g", "t"))
	require.NoError(r, err)
	request := mqclient.Poll("g", "t", 0, 0)
	request.AutoRenew, request.InvisibleDuration = true, nil
	messages, err := c.Receive(r.ctx, request)
	require.NoError(r, err)
	require.Len(r, messages, 1)
	return c, messages[0]
}

func (r *rig) othersGet(wait time.Duration) int {
	messages, err := r.dial().Receive(r.ctx, mqclient.Poll("g", "t", time.Hour, wait))
	require.NoError(r, err)
	return len(messages)
}

// pass lets time go by for the deadlines and for the sessions.
func (r *rig) pass(clock *time.Time, by time.Duration) {
	require.NoError(r, r.core.Scheduler.FastForward(r.ctx, by, ""))
	*clock = clock.Add(by)
	r.tend(*clock)
}

func TestRenewalKeepsTheFirstHandleGood(t *testing.T) {
	r := newRig(t, Options{})
	c, m := r.holding()
	clock := time.Now()
	for range 10 {
		r.pass(&clock, renewInterval)
		require.Zero(t, r.othersGet(0))
	}
	require.NoError(t, c.Ack(r.ctx, "g", m))
	r.pass(&clock, time.Hour)
	require.Zero(t, r.othersGet(0))
}

func TestRenewalEndsAtLast(t *testing.T) {
	r := newRig(t, Options{})
	r.holding()
	clock := time.Now().Add(maxLease)
	for range 4 {
		r.pass(&clock, renewInterval)
	}
	require.Equal(t, 1, r.othersGet(0))
}

func TestAClientThatLeavesGivesUpItsMessagesAndPolls(t *testing.T) {
	r := newRig(t, Options{}, "grpcClientConsumerMaxLongPollingTimeoutMillis", "600000")
	c, _ := r.holding()
	r.await("no call", func() bool { return r.calls.Load() == 0 })
	polled := make(chan int, 1)
	go func() {
		messages, _ := c.Receive(r.ctx, mqclient.Poll("g", "t", time.Hour, time.Hour))
		polled <- len(messages)
	}()
	s := r.sessions.all()[0]
	r.await("the poll", func() bool { s.mu.Lock(); defer s.mu.Unlock(); return s.polls == 1 })
	require.NoError(t, mqclient.Check(c.NotifyClientTermination(c.Context(r.ctx), &mqpb.NotifyClientTerminationRequest{})))
	require.Zero(t, <-polled)
	require.Empty(t, r.core.Clients.Members("g"))
	require.Equal(t, 1, r.othersGet(leaseInvisibility/2))
}

func TestAClientThatDiesGivesUpItsMessages(t *testing.T) {
	r := newRig(t, Options{})
	c, _ := r.holding()
	require.NoError(t, c.Conn.Close())
	r.await("the stream to end", func() bool { return r.streams.Load() == 0 })
	r.tend(time.Now().Add(maxSilence + time.Second))
	require.Empty(t, r.core.Clients.All())
	require.Equal(t, 1, r.othersGet(20*time.Second))
}
