package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/compat-tests/soak/traffic"
)

func TestMain(m *testing.M) {
	if servers.Target() == servers.Rocketlet {
		_, _ = grpcClasspath() // fetched while there is a way out; its test reports a failure
		_ = servers.Confine()  // without it, the tests that cut the network skip, and the others run on loopback
	}
	servers.Main(m, 6)
}

// scene is a group whose failures fail the test.
type scene struct {
	*servers.Group
	t *testing.T
}

type settings = map[string]string

func begin(t *testing.T) {
	t.Helper()
	if servers.Target() != servers.Rocketlet {
		t.Skip("these are Rocketlet's own promises")
	}
	t.Parallel()
}

func newScene(t *testing.T, options servers.GroupOptions) scene {
	t.Helper()
	begin(t)
	return scene{servers.Replicated(t, options), t}
}

func with(s settings) servers.GroupOptions {
	return servers.GroupOptions{Options: servers.Options{Settings: s}}
}

func timed(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func (s scene) whole() *servers.Server {
	s.t.Helper()
	leader, err := s.AwaitWhole(timed(s.t))
	require.NoError(s.t, err)
	return leader
}

func (s scene) successor(lost ...*servers.Server) *servers.Server {
	s.t.Helper()
	leader, err := s.AwaitLeader(timed(s.t), lost...)
	require.NoError(s.t, err)
	return leader
}

// replaceLeader kills the leader, and returns the next.
func (s scene) replaceLeader() *servers.Server {
	s.t.Helper()
	leader := s.whole()
	leader.Kill()
	return s.successor(leader)
}

func (s scene) dial(member *servers.Server) *raw.Conn {
	s.t.Helper()
	return raw.Dial(s.t, member.Broker)
}

func TestTheTableOfTimes(t *testing.T) {
	var kills []recovery
	for _, tenths := range []time.Duration{9, 1, 30, 4, 5, 6, 7, 8, 2, 20} {
		route := tenths * time.Second / 10
		kills = append(kills, recovery{route, map[string]time.Duration{traffic.Java: 2 * route, traffic.Go: 3 * route}})
	}
	table := timesTable(map[string][]recovery{kill.name: kills, stop.name: kills[:1]})
	require.Contains(t, table, "| kill -9 | 10 | 0.10 | 0.60 | 2.00 | 3.00 | 9 | 1.20 | 6.00 | 1.80 | 9.00 |\n| SIGTERM | 1 | 0.90 |")
	require.Contains(t, table, "| All | 11 | 0.10 | 0.70 |")
}
