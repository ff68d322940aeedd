package testkit

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/remoting"
)

// sendAlone sends on a connection of its own, whose failure is the test's to judge.
func (s *scene) sendAlone(ctx context.Context, body string) error {
	client := must(remoting.Dial(s.t.Context(), s.BrokerAddr(), remoting.ClientOptions{}))
	defer func() { _ = client.Close() }()
	_, err := client.Call(ctx, raw.Message{Topic: "orders", Body: body}.Request(remoting.SendMessageV2))
	return err
}

func TestRefusalsPlayOutInOrderForTheirTopicOrGroup(t *testing.T) {
	s := newScene(t)
	s.inject(api.Fault{Kind: api.RefuseSend, Topic: "orders", Times: 2, Code: 14})
	s.inject(api.Fault{Kind: api.RefuseSend, Topic: "orders", Times: 1})
	s.inject(api.Fault{Kind: api.RefuseSend, Group: "banned", Code: 16})
	s.send("audit", "elsewhere", nil).OK()
	for _, code := range []int{14, 14, 1, 0} {
		s.send("orders", "x", nil).Is(code)
	}
	banned := raw.Message{Topic: "audit", Body: "banned", Header: raw.Fields{"producerGroup": "banned"}}
	s.Send(banned).Is(16)
	s.Do(banned.Request(remoting.SendMessage)).Is(16)
	require.Equal(t, 2, s.Faults()[2].Hits)
	s.ClearFaults()
	s.Send(banned).OK()
	require.Equal(t, []string{"x"}, s.bodies("orders"))
	require.Equal(t, []string{"elsewhere", "banned"}, s.bodies("audit"))
}

func TestALostReplyLeavesTheMessageStored(t *testing.T) {
	s := newScene(t)
	s.inject(api.Fault{Kind: api.LoseReply, Times: 1})
	ctx, giveUp := context.WithCancel(t.Context())
	answered := make(chan error)
	go func() { answered <- s.sendAlone(ctx, "lost") }()
	must(s.WaitForMessages(api.MessageWait{Match: api.Match{BodyContains: "lost"}, Timeout: patience}))
	s.send("orders", "answered", nil).OK()
	time.AfterFunc(200*time.Millisecond, giveUp)
	require.ErrorIs(t, <-answered, context.Canceled)
}

func TestOnlyTheProducersOwnVerdictIsDropped(t *testing.T) {
	s := newScene(t)
	s.inject(api.Fault{Kind: api.DropEndTransaction, Topic: "orders", Group: "shop"})
	half := s.half(s.Conn, "orders", "a")
	s.end(half, commit, false).OK()
	s.end(s.half(s.Conn, "audit", "b"), commit, false).OK()
	require.Empty(t, s.bodies("orders"))
	require.Equal(t, []string{"b"}, s.bodies("audit"))
	s.end(half, commit, true).OK()
	require.Equal(t, []string{"a"}, s.bodies("orders"))
}

func TestLatencyHoldsBackOneRequestAndNoOther(t *testing.T) {
	s := newScene(t)
	const delay = 300 * time.Millisecond
	s.inject(api.Fault{Kind: api.Latency, Topic: "orders", Delay: api.Duration(delay)})
	s.inject(api.Fault{Kind: api.Latency, Group: "readers", Delay: api.Duration(delay), Times: 1})
	began := time.Now()
	s.send("orders", "slow", nil).OK()
	require.Equal(t, []string{"slow"}, raw.Bodies(s.Pull("orders", 0, nil).OK().Records()))
	require.GreaterOrEqual(t, time.Since(began), 2*delay)

	// This one is still held when the pair closes.
	s.inject(api.Fault{Kind: api.Latency, Topic: "audit", Delay: api.Duration(5 * time.Minute), Times: 1})
	s.Begin(raw.Message{Topic: "audit", Body: "held"}.Request(remoting.SendMessageV2))
	raw.Eventually(t, "the hit", func() bool { return s.Faults()[2].Hits == 1 })
	s.send("audit", "quick", nil).OK()
	require.Equal(t, []string{"quick"}, s.bodies("audit"))
}

func TestDeliverTwice(t *testing.T) {
	s := newScene(t)
	s.send("orders", "a", nil).OK()
	s.send("orders", "b", nil).OK()
	s.inject(api.Fault{Kind: api.DeliverTwice, Group: "readers", Times: 1})
	require.Equal(t, []string{"a", "b"}, raw.Bodies(s.Pull("orders", 0, raw.Fields{"consumerGroup": "others"}).Records()))
	require.Equal(t, []string{"a", "b", "a"}, raw.Bodies(s.Pull("orders", 0, nil).Records()))
	require.Equal(t, []string{"a", "b"}, raw.Bodies(s.Pull("orders", 0, nil).Records()))

	s.inject(api.Fault{Kind: api.DeliverTwice, Topic: "orders"})
	for _, body := range []string{"a", "a", "b", "b"} {
		records, ack := s.pop()
		require.Equal(t, []string{body}, raw.Bodies(records))
		ack().OK()
	}
	require.Empty(t, s.popped())
}

func TestCutConnections(t *testing.T) {
	s := newScene(t)
	s.inject(api.Fault{Kind: api.CutConnection, Topic: "orders", Times: 1})
	require.ErrorIs(t, s.sendAlone(t.Context(), "cut"), remoting.ErrClosed)
	require.NoError(t, s.sendAlone(t.Context(), "through"))
	require.Equal(t, []string{"through"}, s.bodies("orders"))

	s.dial().Heartbeat("one", raw.Consumer("readers", raw.Subscription("orders", "*")))
	s.dial().Heartbeat("two", raw.Consumer("auditors", raw.Subscription("audit", "*")))
	s.dial().JoinProducers("three", "shop")
	for _, which := range []api.Disconnection{{Topic: "orders"}, {Group: "auditors"}, {ClientID: "three"}} {
		require.Equal(t, 1, s.Disconnect(which), "%+v", which)
	}
	require.Empty(t, s.group("readers").Members)
	s.send("orders", "spared", nil).OK()
}
