package grpcapi

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"

	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

const patience = time.Minute

// rig is a door on a core of its own, with no other broker and no nameserver.
type rig struct {
	*Door
	*testing.T
	ctx     context.Context
	address string
	budget  *remoting.Budget
}

type lonelyHost struct{}

func (lonelyHost) StoreHost(local, _ netip.AddrPort) netip.AddrPort { return local }
func (lonelyHost) Route(context.Context, string, netip.AddrPort, netip.AddrPort) (remoting.TopicRoute, error) {
	return remoting.TopicRoute{}, errors.ErrUnsupported
}
func (lonelyHost) AskBroker(context.Context, string, *remoting.Command) (*remoting.Command, error) {
	return nil, errors.ErrUnsupported
}

func newRig(t *testing.T, options Options, changes ...string) *rig {
	s := settings.Defaults()
	s.GRPCMinPoll = 0
	for i := 0; i < len(changes); i += 2 {
		require.NoError(t, s.Set(changes[i], changes[i+1]))
	}
	opened, err := store.Open(store.Options{Dir: t.TempDir(), Durability: store.Throwaway})
	require.NoError(t, err)
	options.Core, err = core.Load(core.Options{Store: opened, Settings: s, Logger: zerolog.Nop(), Now: time.Now})
	require.NoError(t, err)
	options.Listener, err = net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	options.TLS, err = listen.TLS(s.TLS)
	require.NoError(t, err)
	if options.Host == nil {
		options.Host = lonelyHost{}
	}
	if options.Logger = zerolog.Nop(); options.Budget == nil {
		options.Budget = remoting.NewBudget(remoting.DefaultBudgetBytes)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	var running sync.WaitGroup
	running.Go(func() { options.Core.Run(ctx) })
	r := &rig{Door: Serve(options), T: t, ctx: ctx, address: options.Listener.Addr().String(), budget: options.Budget}
	t.Cleanup(func() {
		require.NoError(t, r.Close())
		cancel()
		running.Wait()
		require.NoError(t, opened.Close())
		require.Zero(t, r.budget.Used())
	})
	return r
}

func (r *rig) dial(options ...grpc.DialOption) *mqclient.Client {
	client, err := mqclient.Dial(r.address, options...)
	require.NoError(r, err)
	r.Cleanup(func() { _ = client.Conn.Close() })
	return client
}

func (r *rig) send(client *mqclient.Client, topic string, body []byte) {
	_, err := client.Send(r.ctx, mqclient.NewMessage(topic, body))
	require.NoError(r, err)
}

func (r *rig) await(what string, condition func() bool) {
	r.Helper()
	require.Eventually(r, condition, patience, 2*time.Millisecond, what)
}

func (r *rig) refused(err error, code mqpb.Code, phrase string) {
	r.Helper()
	require.Equal(r, code, mqclient.CodeOf(err), err)
	require.ErrorContains(r, err, phrase)
}
