package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

const groupSecret = "dLegerSecret=sixteen characters or more"

// group is three members in this process. One that is stopped is nil.
type group struct {
	*testing.T
	assignments []string
	dirs        [3]string
	members     [3]*Broker
}

// quietPort is below the range from which the system picks, so no connection takes it while a member is down.
func quietPort(taken []string) string {
	for {
		address := fmt.Sprint("127.0.0.1:", 12000+rand.IntN(7000))
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil && !slices.Contains(taken, address) {
			return address
		}
	}
}

func newGroup(t *testing.T, assignments ...string) *group {
	g := &group{T: t}
	var addresses, peers []string
	for i := range g.dirs {
		addresses = append(addresses, quietPort(addresses))
		g.dirs[i], peers = t.TempDir(), append(peers, fmt.Sprintf("n%d-%s", i, addresses[i]))
	}
	g.assignments = append(assignments, "enableDLegerCommitLog=true", "minFreeDiskBytes=0", "dLegerPeers="+strings.Join(peers, ";"))
	t.Cleanup(func() { g.stop(0, 1, 2) })
	return g
}

func (g *group) try(i int, assignments ...string) (*Broker, error) {
	s := settings.Defaults()
	s.UseFreePorts()
	for _, assignment := range slices.Concat(g.assignments, []string{"storePathRootDir=" + g.dirs[i], fmt.Sprint("dLegerSelfId=n", i)}, assignments) {
		key, value, _ := strings.Cut(assignment, "=")
		require.NoError(g, s.Set(key, value))
	}
	return Start(Options{Settings: s, Logger: zerolog.New(zerolog.NewTestWriter(g)).Level(zerolog.InfoLevel).With().Int("n", i).Logger()})
}

func (g *group) start(members ...int) {
	for _, i := range members {
		var err error
		g.members[i], err = g.try(i)
		require.NoError(g, err)
	}
}

func (g *group) stop(members ...int) {
	for _, i := range members {
		if g.members[i] != nil {
			require.NoError(g, g.members[i].Close())
			g.members[i] = nil
		}
	}
}

func (g *group) await(what string, condition func() bool) {
	g.Helper()
	require.Eventually(g, condition, time.Minute, 5*time.Millisecond, what)
}

// settled waits until every running member votes and follows one leader that serves, and returns that.
func (g *group) settled() (leader int) {
	g.Helper()
	g.await("one leader", func() bool {
		leader = slices.IndexFunc(g.members[:], func(b *Broker) bool { return b != nil && b.serving.Load() != nil })
		return leader >= 0 && !slices.ContainsFunc(g.members[:], func(b *Broker) bool {
			return b != nil && (b.Replication().Leader != fmt.Sprint("n", leader) || b.Replication().Role == api.Joining)
		})
	})
	return leader
}

func (g *group) stored(leader int, topic string) int64 {
	return g.members[leader].serving.Load().core.Store.Queue(topic, 0).Max()
}

func TestALeaderHandsOverItsMessagesAndUsers(t *testing.T) {
	g := newGroup(t, append(slices.Clone(accessOn), groupSecret)...)
	g.start(0, 1, 2)
	first := g.settled()
	root := connectAs(t, g.members[first], "root")
	root.gets(remoting.Success, requestOf(remoting.AuthCreateUser, `{"password":"shop-secret"}`, "username=shop"))
	root.allows("shop", "Topic:t", "Allow")
	position := positionOf(t, root.gets(remoting.Success, sendTo("t", "")))

	follower := g.members[(first+1)%3]
	g.await("the user on a follower", func() bool {
		status, _ := fetch(t, follower, "shop", "GET", "/api/replication")
		return status == http.StatusForbidden
	})
	refused := connectAs(t, follower, "shop").gets(remoting.ServiceNotAvailable, sendTo("t", ""))
	require.Contains(t, string(refused.Remark), fmt.Sprintf("n%d leads", first))

	g.stop(first)
	next := g.members[g.settled()]
	connectAs(t, next, "shop").gets(remoting.Success, sendTo("t", ""))
	found := connectAs(t, next, "root").gets(remoting.Success, requestOf(remoting.ViewMessageByID, "", "topic=t", "offset="+position))
	require.Contains(t, string(found.Body), "body")
	require.EqualValues(t, 2, g.stored(g.settled(), "t"))
}

func TestAFollowerDeniesEveryRequestToStrangers(t *testing.T) {
	g := newGroup(t, append(slices.Clone(accessOn), groupSecret)...)
	g.start(0)
	losesMessagesOnAnError := []remoting.RequestCode{remoting.EndTransaction, remoting.ConsumerSendMsgBack, remoting.QueryConsumerOffset,
		remoting.UpdateConsumerOffset, remoting.GetMaxOffset, remoting.GetMinOffset, remoting.SearchOffsetByTimestamp}
	for _, code := range ServedCodes() {
		if unsigned := connectAs(t, g.members[0], ""); slices.Contains(losesMessagesOnAnError, code) {
			_, err := unsigned.client.Call(t.Context(), requestOf(code, ""))
			require.ErrorIs(t, err, remoting.ErrClosed, code)
		} else if code == remoting.GetConsumerListByGroup {
			ctx, cancel := context.WithCancel(t.Context())
			answered := make(chan error)
			go func() { _, err := unsigned.client.Call(ctx, requestOf(code, "")); answered <- err }()
			unsigned.gets(remoting.NoPermission, sendTo("t", ""))
			cancel()
			require.ErrorIs(t, <-answered, context.Canceled)
		} else if code != remoting.CheckReadiness {
			unsigned.gets(remoting.NoPermission, requestOf(code, ""))
		}
	}
	for _, path := range []string{"/", "/metrics", "/api/replication", "/api/messages"} {
		status, _ := fetch(t, g.members[0], "", "GET", path)
		require.Equal(t, http.StatusUnauthorized, status, path)
	}
}

func TestAFollowerTellsOfItsGroup(t *testing.T) {
	g := newGroup(t)
	g.start(0, 1)
	lone := connectAs(t, g.members[0], "")
	g.await("the missing member is named", func() bool {
		return strings.HasSuffix(string(lone.gets(remoting.ServiceNotAvailable, sendTo("t", "")).Remark), "have met, and n2 cannot be reached")
	})
	status, _ := fetch(t, g.members[0], "", "GET", "/readyz")
	require.Equal(t, http.StatusServiceUnavailable, status)

	g.start(2)
	leader := g.settled()
	self := (leader + 1) % 3
	follower := g.members[self]
	var seen api.Replication
	status, body := fetch(t, follower, "", "GET", "/api/replication")
	require.Equal(t, http.StatusOK, status)
	require.NoError(t, json.Unmarshal([]byte(body), &seen))
	require.Equal(t, api.Follower, seen.Role)
	require.Equal(t, "http://"+g.members[leader].HTTPAddr()+"/", seen.Members[leader].Console)
	g.await("readiness", func() bool { status, _ := fetch(t, follower, "", "GET", "/readyz"); return status == http.StatusOK })
	for path, want := range map[string]int{"/livez": 200, "/": 200, "/api/messages": 503} {
		status, body := fetch(t, follower, "", "GET", path)
		require.Equal(t, want, status, "%s: %s", path, body)
	}
	require.Contains(t, scrape(t, follower), fmt.Sprintf(`rocketlet_replica_role{member="n%d",role="follower"} 1`, self))
	require.Equal(t, int64(self+1), registered{follower}.Identity().ID)
	require.Equal(t, int64(seen.Term), registered{g.members[leader]}.Identity().Epoch)

	u := connectAs(t, follower, "")
	require.Contains(t, string(u.gets(remoting.Success, requestOf(remoting.GetBrokerRuntimeInfo, "")).Body), "V5_5_1,follower,lag=")
	u.gets(remoting.Success, requestOf(remoting.UpdateBrokerConfig, "transactionCheckMax=3"))
	require.Contains(t, string(u.gets(remoting.Success, requestOf(remoting.GetBrokerConfig, "")).Body), "transactionCheckMax=3\n")

	g.stop(self)
	connectAs(t, g.members[leader], "").gets(remoting.Success, sendTo("t", ""))
	g.await("the lag of the stopped member", func() bool {
		gone := g.members[leader].Replication().Members[self]
		return !gone.Reachable && gone.LagBatches > 0 && gone.LagMillis > 0
	})
}

func TestWithoutAMajorityASendIsRefused(t *testing.T) {
	g := newGroup(t)
	g.start(0, 1, 2)
	leader := g.settled()
	u := connectAs(t, g.members[leader], "")
	u.gets(remoting.Success, sendTo("t", ""))
	g.stop((leader+1)%3, (leader+2)%3)
	// On a slow machine the leader may have stepped down, and hung up, already.
	if response, err := u.client.Call(t.Context(), sendTo("t", "")); err == nil {
		require.Equal(t, remoting.ServiceNotAvailable, response.ResponseCode())
		require.Contains(t, string(response.Remark), "lost the lead")
	} else {
		t.Log(err)
	}
	g.await("the end of the tenure", func() bool { return strings.Contains(g.members[leader].Replication().NoLeader, "no majority") })
	require.Contains(t, string(connectAs(t, g.members[leader], "").gets(remoting.ServiceNotAvailable, sendTo("t", "")).Remark), "needs 2 of its 3 members")
}

func TestAWipedMemberCatchesUpPastRetention(t *testing.T) {
	g := newGroup(t, "mappedFileSizeCommitLog=1MiB", "maxStoreBytes=3MiB", groupSecret)
	g.start(0, 1, 2)
	leader := g.settled()
	wiped, other := (leader+1)%3, (leader+2)%3
	g.stop(wiped)
	require.NoError(t, os.RemoveAll(g.dirs[wiped]))
	u := connectAs(t, g.members[leader], "")
	u.gets(remoting.Success, sendTo("t", "TIMER_DELAY_SEC\x013600\x02"))
	for range 24 {
		u.gets(remoting.Success, sendTo("t", "").WithBody(make([]byte, 300<<10)))
	}
	g.await("the first segment's deletion", func() bool {
		_, err := os.Stat(filepath.Join(g.dirs[leader], "log", "0000000000.log"))
		return err != nil
	})

	g.start(wiped)
	g.settled()
	g.stop(other) // so only the wiped member has the next send, and only it can lead
	u.gets(remoting.Success, sendTo("t", ""))
	g.stop(leader)
	g.start(other)
	require.Equal(t, wiped, g.settled())
	require.EqualValues(t, 25, g.stored(wiped, "t"))
	require.EqualValues(t, 1, g.members[wiped].serving.Load().core.Timers.Pending())
}

func TestCopiesOfALoneBrokerFoundAGroup(t *testing.T) {
	g := newGroup(t)
	const alone = "enableDLegerCommitLog=false"
	lone, err := g.try(0, alone)
	require.NoError(t, err)
	connectAs(t, lone, "").gets(remoting.Success, sendTo("t", ""))
	require.NoError(t, lone.Close())

	g.start(0, 1, 2)
	g.await("the refusal of unlike folders", func() bool {
		return strings.Contains(g.members[1].Replication().NoLeader, "the data of n0 has another origin")
	})
	g.stop(0, 1, 2)
	for _, dir := range g.dirs[1:] {
		require.NoError(t, os.RemoveAll(dir))
		require.NoError(t, os.CopyFS(dir, os.DirFS(g.dirs[0])))
	}
	g.start(0, 1, 2)
	leader := g.settled()
	connectAs(t, g.members[leader], "").gets(remoting.Success, sendTo("t", ""))

	g.stop(0, 1, 2)
	_, err = g.try(leader, alone)
	require.ErrorContains(t, err, "belongs to a member of a replica group")
	_, err = g.try(leader, "dLegerGroup=other")
	require.ErrorContains(t, err, `the group "broker-a"`)
	require.NoError(t, os.Remove(filepath.Join(g.dirs[leader], "MEMBER")))
	g.members[leader], err = g.try(leader, alone)
	require.NoError(t, err)
	require.EqualValues(t, 2, g.stored(leader, "t"))
}

func TestAWipedMemberSaysWhomItWaitsFor(t *testing.T) {
	g := newGroup(t)
	g.start(0, 1, 2)
	g.settled()
	g.stop(0, 1)
	require.NoError(t, os.RemoveAll(g.dirs[0]))
	g.start(0)
	g.await("the reason", func() bool {
		return strings.HasSuffix(g.members[0].Replication().NoLeader, "2 others before it joins: n1 cannot be reached")
	})
	g.start(1)
	g.settled()

	g.stop(0, 1)
	require.NoError(t, errors.Join(os.RemoveAll(g.dirs[0]), os.RemoveAll(g.dirs[1])))
	g.start(0, 1)
	for _, b := range g.members {
		g.await("the loss", func() bool { return strings.Contains(b.Replication().NoLeader, "for good: n0 and n1 have no data") })
	}
}

func TestSendsGoWhereAMajorityHasRoom(t *testing.T) {
	g := newGroup(t)
	g.start(0, 1, 2)
	setFloor := func(member int, bytes int64) {
		require.NoError(t, g.members[member].Reconfigure(t.Context(), map[string]string{"minFreeDiskBytes": fmt.Sprint(bytes)}))
	}
	const moreThanAnyDisk = 1 << 60
	first := g.settled()
	setFloor(first, moreThanAnyDisk)
	g.await("the hand-over", func() bool { return g.members[first].Replication().Role == api.Follower })
	leader := g.settled()
	u := connectAs(t, g.members[leader], "")
	u.gets(remoting.Success, sendTo("t", ""))

	setFloor(3-first-leader, moreThanAnyDisk)
	ready := func() bool { return g.members[leader].serving.Load().core.Ready() == nil }
	g.await("the refusal", func() bool { return !ready() })
	require.Contains(t, string(u.gets(remoting.ServiceNotAvailable, sendTo("t", "")).Remark), "no majority of the replica group has more than")
	u.gets(remoting.Success, requestOf(remoting.UpdateConsumerOffset, "", "consumerGroup=g", "topic=t", "queueId=0", "commitOffset=1"))
	setFloor(first, 0)
	g.await("room", ready)
	u.gets(remoting.Success, sendTo("t", ""))
}
