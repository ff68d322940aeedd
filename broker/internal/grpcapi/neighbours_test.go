package grpcapi

import (
	"context"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting"
)

// neighbourHost knows of one other broker, which has every topic, until it is given a failure.
type neighbourHost struct {
	lonelyHost
	failure atomic.Pointer[error]
}

func (h *neighbourHost) Route(context.Context, string, netip.AddrPort, netip.AddrPort) (remoting.TopicRoute, error) {
	if failure := h.failure.Load(); failure != nil {
		return remoting.TopicRoute{}, *failure
	}
	var route remoting.TopicRoute
	err := remoting.UnmarshalBody([]byte(`{"brokerDatas":[{"brokerName":"other","brokerAddrs":{"0":"127.0.0.1:1"}}],`+
		`"queueDatas":[{"brokerName":"other","perm":6,"readQueueNums":1,"writeQueueNums":1}]}`), &route)
	return route, err
}

func (*neighbourHost) AskBroker(context.Context, string, *remoting.Command) (*remoting.Command, error) {
	return remoting.NewResponse(remoting.Success, "").WithBody([]byte("grpcServerPort=2")), nil
}

func TestARouteOutlastsItsNameserver(t *testing.T) {
	host := new(neighbourHost)
	r := newRig(t, Options{Host: host})
	c := r.dial()
	firstBroker := func() string {
		queues, err := c.Route(r.ctx, "orders")
		require.NoError(t, err)
		return queues[0].Broker.Name
	}
	require.Equal(t, "other", firstBroker())
	host.failure.Store(new(context.DeadlineExceeded))
	require.Equal(t, "other", firstBroker())
	require.Nil(t, r.core.Topics.Get("orders"))
	host.failure.Store(new(error(&remoting.ResponseError{Code: remoting.TopicNotExist})))
	require.Equal(t, r.core.Settings().BrokerName, firstBroker())
}
