package registration

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rocketlet/rocketlet/nameserver"
	"github.com/rocketlet/rocketlet/remoting"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

type fakeBroker struct {
	mu     sync.Mutex
	port   uint16
	topics []remoting.TopicConfig
}

func newBroker(topics int) *fakeBroker {
	b := &fakeBroker{port: 10911}
	for i := range topics {
		b.topics = append(b.topics, remoting.TopicConfig{TopicName: fmt.Sprint("T", i), ReadQueueNums: 4, WriteQueueNums: 4, Perm: 6})
	}
	return b
}

func (*fakeBroker) Identity() Identity { return Identity{Cluster: "c", Name: "b"} }

func (b *fakeBroker) Address(local netip.AddrPort) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return netip.AddrPortFrom(local.Addr(), b.port).String()
}

func (b *fakeBroker) Topics() []remoting.TopicConfig {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.topics)
}

func (b *fakeBroker) change(r *Registrar, edit func()) {
	b.mu.Lock()
	edit()
	b.mu.Unlock()
	r.Changed()
}

type guard = func(*remoting.Conn, *remoting.Command) error

func startNameserver(t *testing.T, see guard) *nameserver.Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s, err := nameserver.Start(nameserver.Options{Listener: listener, Guard: see})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func register(t *testing.T, options Options, servers ...*nameserver.Server) *Registrar {
	for _, s := range servers {
		options.Nameservers = append(options.Nameservers, s.Addr().String())
	}
	options.Timeout = 30 * time.Second
	r := Start(options)
	t.Cleanup(r.Close)
	return r
}

func routeAt(t *testing.T, s *nameserver.Server, topic string) (route remoting.TopicRoute) {
	client, err := remoting.Dial(t.Context(), s.Addr().String(), remoting.ClientOptions{})
	require.NoError(t, err)
	defer func() { _ = client.Close() }()
	response, err := client.Call(t.Context(), remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", topic))
	require.NoError(t, err)
	if response.Err() == nil {
		require.NoError(t, remoting.UnmarshalBody(response.Body, &route))
	}
	return route
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, time.Millisecond)
}

func TestEveryNameserverFollowsTheBroker(t *testing.T) {
	b, servers := newBroker(2), []*nameserver.Server{startNameserver(t, nil), startNameserver(t, nil)}
	r := register(t, Options{Broker: b}, servers...)
	require.NoError(t, r.WaitRegistered(t.Context()))
	for _, s := range servers {
		require.Equal(t, remoting.BrokerAddrs{0: "127.0.0.1:10911"}, routeAt(t, s, "T0").Brokers[0].Addrs)
	}

	b.change(r, func() { b.topics[0].WriteQueueNums = 9 })
	require.NoError(t, r.Sync(t.Context()))
	for _, s := range servers {
		require.EqualValues(t, 9, routeAt(t, s, "T0").Queues[0].WriteQueueNums)
	}

	b.change(r, func() { b.port = 32768 })
	require.NoError(t, r.Sync(t.Context()))
	route, err := r.Route(t.Context(), "T1")
	require.NoError(t, err)
	require.Equal(t, remoting.BrokerAddrs{0: "127.0.0.1:32768"}, route.Brokers[0].Addrs)
	var refusal *remoting.ResponseError
	_, err = r.Route(t.Context(), "Nope")
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, remoting.TopicNotExist, refusal.Code)

	r.Close()
	for _, s := range servers {
		require.Empty(t, routeAt(t, s, "T0").Brokers)
	}
}

func TestChangesShareARegistrationOfWhatDiffers(t *testing.T) {
	sizes, proceed := make(chan int, 100), make(chan struct{})
	s := startNameserver(t, func(_ *remoting.Conn, request *remoting.Command) error {
		if body, err := remoting.DecodeRegisterBrokerBody(request.Body); err == nil {
			sizes <- len(body.Table.Topics)
			<-proceed
		}
		return nil
	})
	b := newBroker(incrementalFrom)
	r := register(t, Options{Broker: b}, s)
	require.Equal(t, incrementalFrom, <-sizes)
	for i := range 50 {
		b.change(r, func() { b.topics[i].Perm = 4 })
	}
	close(proceed)
	require.NoError(t, r.Sync(t.Context()))
	require.Equal(t, 50, <-sizes)
	require.Empty(t, sizes)
	require.EqualValues(t, 4, routeAt(t, s, "T49").Queues[0].Perm)
}

func TestRegistersPeriodically(t *testing.T) {
	var seen atomic.Int32
	s := startNameserver(t, func(*remoting.Conn, *remoting.Command) error {
		seen.Add(1)
		return nil
	})
	register(t, Options{Broker: newBroker(2), Interval: time.Millisecond}, s)
	eventually(t, func() bool { return seen.Load() >= 3 })
}

func TestRegistersAgainWhenTheConnectionIsLost(t *testing.T) {
	conns := make(chan *remoting.Conn, 10)
	s := startNameserver(t, func(conn *remoting.Conn, _ *remoting.Command) error {
		conns <- conn
		return nil
	})
	r := register(t, Options{Broker: newBroker(incrementalFrom), Interval: time.Hour}, s)
	require.NoError(t, r.WaitRegistered(t.Context()))
	first := <-conns
	first.Close()
	require.NotSame(t, first, <-conns)
	require.NotEmpty(t, routeAt(t, s, "T0").Brokers)
}

func TestFailingNameservers(t *testing.T) {
	var open atomic.Bool
	failing := startNameserver(t, func(*remoting.Conn, *remoting.Command) error {
		if !open.Load() {
			return fmt.Errorf("not yet")
		}
		return nil
	})
	withAnother := register(t, Options{Broker: newBroker(2)}, failing, startNameserver(t, nil))
	require.NoError(t, withAnother.Sync(t.Context()), "one that works is enough")
	withAnother.Close()

	alone := register(t, Options{Broker: newBroker(2)}, failing)
	require.ErrorContains(t, alone.Sync(t.Context()), "not yet")
	_, err := alone.Route(t.Context(), "T1")
	require.ErrorIs(t, err, ErrNoNameserver)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, alone.WaitRegistered(ctx), context.DeadlineExceeded)

	open.Store(true)
	require.NoError(t, alone.WaitRegistered(t.Context()))
	require.NotEmpty(t, routeAt(t, failing, "T0").Brokers)
}

func TestNoNameserversIsNothingToWaitFor(t *testing.T) {
	require.NoError(t, register(t, Options{Broker: newBroker(2)}).WaitRegistered(t.Context()))
}
