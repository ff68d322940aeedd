package remotingapi

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// crowdedDoor is a door with a budget of its own.
type crowdedDoor struct {
	*Door
	t       *testing.T
	address string
	budget  *remoting.Budget
	server  *remoting.Server
	cursed  sync.Map // the peers for which StoreHost panics
}

type cursingHost struct {
	Host
	cursed *sync.Map
}

func (h cursingHost) StoreHost(local, remote netip.AddrPort) netip.AddrPort {
	if _, cursed := h.cursed.Load(remote); cursed {
		panic("as asked")
	}
	return local
}

func openCrowdedDoor(t *testing.T, budget int64, options store.Options) *crowdedDoor {
	options.Dir = t.TempDir()
	s, err := store.Open(options)
	require.NoError(t, err)
	c, err := core.Load(core.Options{Store: s, Settings: settings.Defaults(), Logger: zerolog.Nop(), Now: time.Now})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	d := &crowdedDoor{t: t, address: listener.Addr().String(), budget: remoting.NewBudget(budget)}
	d.Door = New(c, cursingHost{cursed: &d.cursed}, zerolog.Nop())
	d.server, err = remoting.Serve(remoting.Options{Listeners: []net.Listener{listener}, Open: d.Open, Budget: d.budget})
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, d.server.Close())
		_ = d.Close()
		require.NoError(t, s.Close())
	})
	return d
}

var throwaway = store.Options{Durability: store.Throwaway}

func (d *crowdedDoor) client() *remoting.Client {
	c, err := remoting.Dial(d.t.Context(), d.address, remoting.ClientOptions{})
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (d *crowdedDoor) succeed(c *remoting.Client, request *remoting.Command) *remoting.Command {
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	defer cancel()
	response, err := c.Call(ctx, request)
	require.NoError(d.t, err)
	require.NoError(d.t, response.Err())
	return response
}

// deafPeer writes the request count times, and reads nothing.
func (d *crowdedDoor) deafPeer(request *remoting.Command, count int) net.Conn {
	socket, err := net.Dial("tcp", d.address)
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = socket.Close() })
	_, _ = socket.Write(bytes.Repeat(request.AppendTo(nil), count)) // fails if cut off meanwhile
	return socket
}

func (d *crowdedDoor) until(condition func() bool) {
	d.t.Helper()
	require.Eventually(d.t, condition, time.Minute, time.Millisecond)
}

func (d *crowdedDoor) evictions() uint64 { return d.server.Stats().CutOffs[remoting.CutBudget] }

func sendOf(size int) *remoting.Command {
	return remoting.NewRequest(remoting.SendMessageV2).With("a", "producers").With("b", "t").With("c", "TBW102").WithInt("d", 2).
		WithInt("e", 0).WithInt("f", 0).WithInt("g", 0).WithInt("h", 0).With("i", "KEYS\x01k").WithBody(make([]byte, size))
}

func pullFrom(queue int64) *remoting.Command {
	return remoting.NewRequest(remoting.PullMessage).With("consumerGroup", "g").With("topic", "t").WithInt("queueId", queue).WithInt("queueOffset", 0).
		WithInt("maxMsgNums", 1).WithInt("sysFlag", pullMayBeHeld|pullHasSubscription).WithInt("suspendTimeoutMillis", 100_000).With("subscription", "*")
}

func popFrom(queue int64) *remoting.Command {
	return remoting.NewRequest(remoting.PopMessage).With("consumerGroup", "poppers").With("topic", "t").WithInt("queueId", queue).
		WithInt("maxMsgNums", 1).WithInt("invisibleTime", 100_000).WithInt("pollTime", 100_000).WithInt("initMode", 0)
}

func lookupOfAll() *remoting.Command {
	return remoting.NewRequest(remoting.QueryMessage).With("topic", "t").With("key", "k").WithInt("maxNum", 1).
		WithInt("beginTimestamp", 0).WithInt("endTimestamp", 1<<62)
}

func heartbeatWith(topics int) *remoting.Command {
	consumer := remoting.ConsumerData{GroupName: "g"}
	for i := range topics {
		consumer.Subscriptions = append(consumer.Subscriptions, remoting.SubscriptionData{Topic: fmt.Sprint("t", i), SubString: strings.Repeat("tag||", 200)})
	}
	data := remoting.HeartbeatData{ClientID: "c", Consumers: []remoting.ConsumerData{consumer}}
	return remoting.NewRequest(remoting.Heartbeat).WithBody(remoting.JSONResponse(data).Body)
}

const emptyQueue = 1

func TestHangingUpFreesAllThatWasHeld(t *testing.T) {
	for name, request := range map[string]*remoting.Command{
		"held pulls": pullFrom(emptyQueue).With("subscription", "a||b"), "held pops": popFrom(emptyQueue), "subscriptions": heartbeatWith(10),
		"unread pulls": pullFrom(0), "unread pops": popFrom(0), "unread lookups": lookupOfAll(),
	} {
		t.Run(name, func(t *testing.T) {
			d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
			good := d.client()
			for range 20 {
				d.succeed(good, sendOf(1<<20))
			}
			peer := d.deafPeer(request, 100)
			d.until(func() bool { return d.budget.Kept() > 20<<10 })
			require.NoError(t, peer.Close())
			d.until(func() bool { return len(d.core.Clients.All()) == 1 })
			_ = d.Close()
			require.Zero(t, d.budget.Used())
			require.Zero(t, d.budget.Kept())
			require.Empty(t, d.core.Clients.OnlineGroups())
			require.Zero(t, len(d.diskReads)+len(d.building))
			d.succeed(good, pullFrom(0))
		})
	}
}

func TestAnsweredRequestsAreNoLongerCharged(t *testing.T) {
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	c := d.client()
	d.succeed(c, sendOf(1))
	d.succeed(c, heartbeatWith(10))
	var waiting sync.WaitGroup
	for i := range 50 {
		waiting.Go(func() { _, _ = c.Call(t.Context(), pullFrom(emptyQueue).With("subscription", fmt.Sprint("a||b", i))) })
		waiting.Go(func() { _, _ = c.Call(t.Context(), popFrom(emptyQueue).With("exp", "a")) })
	}
	d.until(func() bool { return d.budget.Kept() > 50*offLoopCost })
	for range 50 {
		d.succeed(c, sendOf(64<<10).WithInt("e", emptyQueue).With("i", "TAGS\x01a"))
	}
	waiting.Wait()
	d.succeed(c, remoting.NewRequest(remoting.UnregisterClient).With("consumerGroup", "g"))
	d.until(func() bool { return d.budget.Kept() == 0 && d.budget.Used() == 0 })
}

func TestTheLargestHoarderIsEvicted(t *testing.T) {
	for name, request := range map[string]*remoting.Command{"pulls": pullFrom(emptyQueue), "pops": popFrom(emptyQueue), "subscriptions": heartbeatWith(100)} {
		t.Run(name, func(t *testing.T) {
			d := openCrowdedDoor(t, 1<<20, throwaway)
			good := d.client()
			d.succeed(good, sendOf(1))
			d.succeed(good, heartbeatWith(2))
			d.deafPeer(request, 1<<20/len(request.AppendTo(nil)))
			d.until(func() bool { return d.evictions() == 1 })
			d.succeed(good, pullFrom(0))
		})
	}
}

func TestAnswersThatWaitForTheDiskAreCharged(t *testing.T) {
	d := openCrowdedDoor(t, 1<<20, store.Options{Manual: true})
	d.deafPeer(sendOf(1), 10_000)
	d.until(func() bool { return d.evictions() == 1 })
}

func TestAPeerThatDoesNotReadPopsLittle(t *testing.T) {
	const messages = 48
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	good := d.client()
	for range messages {
		d.succeed(good, sendOf(1<<20))
	}
	d.deafPeer(popFrom(0), messages)
	d.until(func() bool { return d.budget.Used() > maxUnsentForPulls })
	for range messages / 2 {
		require.NotEmpty(t, d.succeed(good, popFrom(0)).Body)
	}
	require.Zero(t, d.evictions())
}

func TestAPanicInAHandlerCostsOneConnection(t *testing.T) {
	d := openCrowdedDoor(t, remoting.DefaultBudgetBytes, throwaway)
	good := d.client()
	// More than there are slots for, so that one which a panic kept would show.
	for range maxDiskReads + 1 {
		for _, request := range []*remoting.Command{sendOf(1), pullFrom(0), popFrom(0), lookupOfAll()} {
			d.succeed(good, sendOf(1))
			d.succeed(good, sendOf(1))
			victim := d.client()
			d.cursed.Store(victim.LocalAddr(), true)
			_, err := victim.Call(t.Context(), request)
			require.ErrorIs(t, err, remoting.ErrClosed)
			d.succeed(good, request)
		}
	}
	d.until(func() bool { return len(d.core.Clients.All()) == 1 && d.budget.Kept() == 0 && d.budget.Used() == 0 })
}
