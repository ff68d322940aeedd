package console

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/console/browser"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func TestEachMemberShowsItsGroup(t *testing.T) {
	needBrowser(t)
	group := servers.Replicated(t, servers.GroupOptions{})
	leader, err := group.AwaitWhole(t.Context())
	require.NoError(t, err)
	follower, other := group.Others(leader)[0], group.Others(leader)[1]

	// A busy machine can cause an election at any time, so this reads what every role shows.
	u := newUser(t, follower, browser.Reader{})
	u.open("overview")
	u.sees("tbody tr", follower.ID(), "(this broker)")
	u.sees("tbody tr", "Leader", "0 ms")
	u.sees("tbody tr", "Follower")
	u.counts(`tbody a[href="http://`+leader.HTTP+`/"]`, 1)
	u.photograph("follower")

	require.NoError(t, other.Terminate())
	leader, err = group.AwaitLeader(t.Context(), other)
	require.NoError(t, err)
	u = newUser(t, leader, browser.Reader{})
	u.open("overview")
	u.sees("tbody tr", other.ID(), "Out of reach")
	u.photograph("leader")

	for _, member := range group.Others(leader) {
		if member != other {
			require.NoError(t, member.Terminate())
		}
	}
	u.sees("h1", leader.ID()+" is standing by")
	u.sees("[role=alert]", "no majority")
	u.counts(".sidebar a", 0)
	u.photograph("no-leader")
}
