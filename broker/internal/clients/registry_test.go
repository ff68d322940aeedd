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
