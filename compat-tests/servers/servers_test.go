package servers

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPairRestartsOnTheSamePorts(t *testing.T) {
	s := Pair(t, Options{})
	require.True(t, s.registered())
	broker, pid := s.Broker, s.BrokerPid()

	s.Kill()
	_, err := net.Dial("tcp", broker)
	require.Error(t, err)

	require.NoError(t, s.Restart())
	require.True(t, s.registered())
	require.Equal(t, broker, s.Broker)
	require.NotEqual(t, pid, s.BrokerPid())
	require.Contains(t, s.Logs(), bootLine)
}
