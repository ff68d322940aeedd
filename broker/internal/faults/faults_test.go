package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
)

func TestAHealthCheckMeetsOnlyLastingFaults(t *testing.T) {
	var s Set
	_, err := s.Add(api.Fault{Kind: api.RefuseSend, Times: 1, Code: 2})
	require.NoError(t, err)
	_, err = s.Add(api.Fault{Kind: api.RefuseSend, Code: 14})
	require.NoError(t, err)
	require.EqualValues(t, 14, s.On(api.Send, "broker-a", api.HealthGroup).RefuseCode)
	require.EqualValues(t, 2, s.On(api.Send, "orders", "shop").RefuseCode)
}
