package grpcapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting"
)

func TestTLSModes(t *testing.T) {
	secure := grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}))
	for mode, want := range map[string][2]bool{"permissive": {true, true}, "enforcing": {false, true}, "disabled": {true, false}} {
		r := newRig(t, Options{}, "tls.server.mode", mode)
		_, plainErr := r.dial().Route(r.ctx, "orders")
		_, secureErr := r.dial(secure).Route(r.ctx, "orders")
		require.Equal(t, want, [2]bool{plainErr == nil, secureErr == nil}, mode)
	}
}

func TestConnectionsAndClientsAreCapped(t *testing.T) {
	r := newRig(t, Options{}, "maxConnections", "2")
	first := r.dial()
	r.send(first, "orders", []byte("body"))
	silent, err := net.Dial("tcp", r.address)
	require.NoError(t, err)
	defer func() { _ = silent.Close() }()
	r.await("the silent connection", func() bool { return r.Stats().Connections == 2 })
	_, err = r.dial().Route(r.ctx, "orders")
	require.Equal(t, codes.Unavailable, status.Code(err))
	require.NotZero(t, r.Stats().CutOffs[remoting.CutTooManyConnections])

	for _, id := range []string{"a", "b", "c"} {
		first.Headers.Set("x-mq-client-id", id)
		err = mqclient.Check(first.Heartbeat(first.Context(r.ctx), &mqpb.HeartbeatRequest{}))
	}
	r.refused(err, mqpb.Code_TOO_MANY_REQUESTS, "maxConnections")

	began := time.Now()
	require.NoError(t, r.Close())
	require.Less(t, time.Since(began), handshakeTimeout/2, "closing waited for the silent peer")
}

func TestHeldPollsCountAsCalls(t *testing.T) {
	r := newRig(t, Options{MaxCalls: 8})
	client := r.dial()
	_, err := client.Route(r.ctx, "orders")
	require.NoError(t, err)
	r.await("no call", func() bool { return r.calls.Load() == 0 })
	holding, release := context.WithCancel(r.ctx)
	var polls errgroup.Group
	for range 8 {
		polls.Go(func() error {
			_, err := client.Receive(holding, mqclient.Poll("billing", "orders", time.Minute, time.Minute))
			return err
		})
	}
	r.await("held polls", func() bool { return r.calls.Load() == 8 })
	_, err = client.Receive(r.ctx, mqclient.Poll("billing", "orders", time.Minute, time.Minute))
	r.refused(err, mqpb.Code_TOO_MANY_REQUESTS, "flow limit")
	release()
	require.Equal(t, codes.Canceled, status.Code(polls.Wait()))
	r.await("the polls to end", func() bool { return r.calls.Load() == 0 })
	r.send(client, "orders", []byte("body"))
}

func TestOversizedRequests(t *testing.T) {
	r := newRig(t, Options{})
	client := r.dial()
	_, err := client.Send(r.ctx, mqclient.NewMessage("orders", make([]byte, remoting.MaxFrameSize)))
	require.Equal(t, codes.ResourceExhausted, status.Code(err))
	crowded := mqclient.NewMessage("orders", []byte("body"))
	crowded.SystemProperties.Keys = make([]string, maxStructure)
	_, err = client.Send(r.ctx, crowded)
	r.refused(err, mqpb.Code_BAD_REQUEST, "besides message bodies")
	r.await("the budget", func() bool { return r.budget.Used() == 0 })
}

func TestLargeSendsWaitTheirTurnInsteadOfBeingEvicted(t *testing.T) {
	r := newRig(t, Options{Budget: remoting.NewBudget(12 << 20)})
	client, body := r.dial(), make([]byte, 1<<20)
	var sends errgroup.Group
	for range 32 {
		sends.Go(func() error {
			_, err := client.Send(r.ctx, mqclient.NewMessage("orders", body))
			return err
		})
	}
	require.NoError(t, sends.Wait())
	r.await("the budget", func() bool { return r.budget.Used() == 0 })
}

// beginSend starts a request of 4 MiB, sends what the first window allows, and stalls.
func beginSend(t *testing.T, framer *http2.Framer, stream uint32) {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for _, field := range [][2]string{{":method", "POST"}, {":scheme", "http"}, {":authority", "broker"},
		{":path", mqpb.MessagingService_SendMessage_FullMethodName}, {"content-type", "application/grpc"}} {
		require.NoError(t, encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}))
	}
	// The broker may hang up at any point.
	_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: block.Bytes(), EndHeaders: true})
	data := make([]byte, 16000)
	binary.BigEndian.PutUint32(data[1:], 4<<20)
	for range 4 {
		_ = framer.WriteData(stream, false, data)
	}
}

func TestUnfinishedRequestsAreChargedAndEvicted(t *testing.T) {
	r := newRig(t, Options{Budget: remoting.NewBudget(1 << 20)})
	socket, err := net.Dial("tcp", r.address)
	require.NoError(t, err)
	defer func() { _ = socket.Close() }()
	_, err = socket.Write([]byte(http2.ClientPreface))
	require.NoError(t, err)
	framer := http2.NewFramer(socket, socket)
	require.NoError(t, framer.WriteSettings())

	beginSend(t, framer, 1)
	r.await("the charge", func() bool { return r.budget.Used() == 64000 })
	require.NoError(t, framer.WriteRSTStream(1, http2.ErrCodeCancel))
	r.await("the release", func() bool { return r.budget.Used() == 0 })

	for i := range uint32(20) {
		beginSend(t, framer, 3+2*i)
	}
	r.await("the eviction", func() bool { return r.Stats().CutOffs[remoting.CutBudget] == 1 })
	r.send(r.dial(), "orders", []byte("others are served"))
}

func TestUnreadAnswersAreChargedAndEvicted(t *testing.T) {
	r := newRig(t, Options{Budget: remoting.NewBudget(6 << 20)})
	healthy := r.dial()
	for range 8 {
		r.send(healthy, "orders", make([]byte, 1<<20))
	}
	poll := func(ctx context.Context) {
		stalled := r.dial(grpc.WithStaticStreamWindowSize(64 << 10))
		_, _ = stalled.ReceiveMessage(stalled.Context(ctx), mqclient.Poll("billing", "orders", time.Hour, time.Second))
	}
	abandoned, cancel := context.WithCancel(r.ctx)
	poll(abandoned)
	r.await("the charge", func() bool { return r.budget.Used() > 1<<20 })
	cancel()
	r.await("the release", func() bool { return r.budget.Used() == 0 })

	for range 6 {
		poll(r.ctx)
	}
	r.await("the eviction", func() bool { return r.Stats().CutOffs[remoting.CutBudget] == 1 })
	// What the stalled client never saw comes back soon, and not as a retry.
	messages, err := healthy.Receive(r.ctx, mqclient.Poll("billing", "orders", time.Hour, 20*time.Second))
	require.NoError(t, err)
	require.EqualValues(t, 1, messages[0].SystemProperties.GetDeliveryAttempt())
}

func TestALongLivedStreamHoldsNothing(t *testing.T) {
	r := newRig(t, Options{})
	stream, _, err := r.dial().Start(r.ctx, mqclient.Producer("orders"))
	require.NoError(t, err)
	for range 20 {
		require.NoError(t, stream.Send(&mqpb.TelemetryCommand{Command: &mqpb.TelemetryCommand_Settings{Settings: mqclient.Producer("orders")}}))
		require.NoError(t, mqclient.Check(stream.Recv()))
	}
	require.Zero(t, r.budget.Used())
	require.NoError(t, stream.CloseSend())
	r.await("the stream to end", func() bool { return r.streams.Load() == 0 && r.budget.Used() == 0 })
}

func FuzzFrameScanner(f *testing.F) {
	f.Add([]byte("\x00\x00\x02\x00\x01\x00\x00\x00\x01ab\x00\x00\x00\x03\x00\x80\x00\x00\x03\x00\x00\x01\x01\x04\x00\x00\x00\x05c"), uint64(1))
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		var want, got [][4]uint32
		note := func(list *[][4]uint32, h http2.FrameHeader) {
			*list = append(*list, [4]uint32{h.Length, uint32(h.Type), uint32(h.Flags), h.StreamID})
		}
		for rest := bytes.NewBuffer(data); ; {
			header, err := http2.ReadFrameHeader(rest)
			if err != nil {
				break
			}
			note(&want, header)
			rest.Next(int(header.Length))
		}
		var scanner frameScanner
		for random, rest := rand.New(rand.NewPCG(seed, 0)), bytes.NewBuffer(data); rest.Len() > 0; {
			scanner.scan(rest.Next(random.IntN(20)), func(h http2.FrameHeader) { note(&got, h) })
		}
		require.Equal(t, want, got)
	})
}

func TestHeldPollsTakeNoMoreOnceTheirClientIsBehind(t *testing.T) {
	r := newRig(t, Options{}, "grpcClientConsumerMaxLongPollingTimeoutMillis", "600000")
	healthy, stalled := r.dial(), r.dial(grpc.WithStaticStreamWindowSize(64<<10))
	_, err := healthy.Route(r.ctx, "orders")
	require.NoError(t, err)
	const polls, size = 8, 1 << 20
	for range polls {
		_, err := stalled.ReceiveMessage(stalled.Context(r.ctx), mqclient.Poll("billing", "orders", time.Hour, time.Hour))
		require.NoError(t, err)
	}
	held := func(want int) func() bool {
		return func() bool {
			return slices.ContainsFunc(r.sessions.all(), func(s *session) bool { s.mu.Lock(); defer s.mu.Unlock(); return s.polls == want })
		}
	}
	r.await("the polls", held(polls))
	require.GreaterOrEqual(t, r.budget.Kept(), int64(polls*receiveCost))
	for range polls {
		r.send(healthy, "orders", make([]byte, size))
	}
	r.await("the polls to end", held(0))
	taken, _ := r.core.Offsets.Delivered()
	require.EqualValues(t, maxUnsentForReceives/size, taken)
	r.await("the refused polls to be let go", func() bool { return r.budget.Kept() == taken*receiveCost })
}
