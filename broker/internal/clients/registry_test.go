package clients

import (
	"net/netip"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
)

func TestNamesPastTheLimitAreNotKept(t *testing.T) {
	r := NewRegistry(notices.NewBoard(zerolog.Nop(), time.Now), time.Now)
	c := r.Connect(nil, netip.AddrPort{})
	long := make([]byte, maxNameLength+1)
	r.NoteProducer(c, long)
	r.NoteID(c, long)
	require.Nil(t, c.lastProducer.Load())
	require.Nil(t, c.lastReplyID.Load())
}

type countingPeer struct {
	Peer
	rebalances, disconnects int
}

func (p *countingPeer) GroupChanged(string) { p.rebalances++ }
func (p *countingPeer) Disconnect()         { p.disconnects++ }

func TestSilentConsumerIsDroppedAndTheOthersRebalance(t *testing.T) {
	now := time.Now()
	r := NewRegistry(notices.NewBoard(zerolog.Nop(), time.Now), func() time.Time { return now })
	join := func(id string) *countingPeer {
		peer := new(countingPeer)
		beat := Heartbeat{Identity: Identity{ID: id}, Consumers: []Consumer{{Group: "g"}}}
		require.NoError(t, r.Heartbeat(r.Connect(peer, netip.AddrPort{}), beat))
		return peer
	}
	silent := join("silent")
	now = now.Add(120 * time.Second)
	lively := join("lively")
	r.DropSilent()
	require.Equal(t, []string{"lively", "silent"}, r.MemberIDs("g"))

	now = now.Add(time.Second)
	lively.rebalances = 0
	r.DropSilent()
	require.Equal(t, []string{"lively"}, r.MemberIDs("g"))
	require.Equal(t, countingPeer{rebalances: 1}, *lively)
	require.Equal(t, 1, silent.disconnects)
}
