package remoting

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestBadFramesCloseTheConnection(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		for _, bad := range []struct {
			reason CutOff
			frame  []byte
		}{
			{CutFrameTooLarge, binary.BigEndian.AppendUint32(nil, MaxFrameSize-3)},
			{CutFrameTooLarge, []byte{0xff, 0xff, 0xff, 0xff}},
			{CutMalformed, []byte{0, 0, 0, 0}},
			{CutMalformed, rawFrame(JSON, "nonsense", "")},
		} {
			s := startServer(t, Options{})
			socket := s.socket(t, secure)
			write(t, socket, append(NewRequest(codeEcho).AppendTo(nil), bad.frame...))
			_, err := ReadCommand(socket)
			require.NoError(t, err, "the request before the bad frame is answered")
			_, err = ReadCommand(socket)
			require.ErrorIs(t, err, io.EOF)
			require.EqualValues(t, 1, s.Stats().CutOffs[bad.reason])
		}
	})
}

func TestLargestFrameIsServed(t *testing.T) {
	request := NewRequest(codeLargeReply).WithInt("size", 1)
	request.Body = make([]byte, MaxFrameSize-len(request.AppendTo(nil)))
	socket := startServer(t, Options{}).socket(t, nil)
	write(t, socket, request.AppendTo(nil))
	_, err := ReadCommand(socket)
	require.NoError(t, err)
}

func TestDeclaredLengthCostsNothing(t *testing.T) {
	s := startServer(t, Options{})
	write(t, s.socket(t, nil), append(binary.BigEndian.AppendUint32(nil, MaxFrameSize-4), 0))
	eventually(t, func() bool { return s.flushed.Load() > 0 })
	require.EqualValues(t, smallChunk, s.options.Budget.Used())
}

func TestConnectionLimit(t *testing.T) {
	s := startServer(t, Options{MaxConnections: 1})
	first := s.client(t, ClientOptions{})
	requireEcho(t, first, nil)
	_, err := ReadCommand(s.socket(t, nil))
	require.ErrorIs(t, err, io.EOF)
	s.awaitCutOff(t, CutTooManyConnections)

	require.NoError(t, first.Close())
	eventually(t, func() bool { return s.Stats().Connections == 0 })
	requireEcho(t, s.client(t, ClientOptions{}), nil)
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	const timeout = 50 * time.Millisecond
	s, start := startServer(t, Options{IdleTimeout: timeout}), time.Now()
	_, err := ReadCommand(s.socket(t, nil))
	require.ErrorIs(t, err, io.EOF)
	require.GreaterOrEqual(t, time.Since(start), timeout)
	s.awaitCutOff(t, CutIdle)
}

func TestTrafficEitherWayIsNotIdleness(t *testing.T) {
	s := startServer(t, Options{})
	c := s.client(t, ClientOptions{})
	requireEcho(t, c, nil)
	conn := <-s.opened
	conn.quietSweeps.Store(9)
	require.NoError(t, c.OneWay(t.Context(), NewRequest(codeEcho)))
	eventually(t, func() bool { return conn.quietSweeps.Load() < 9 })
	conn.quietSweeps.Store(9)
	require.NoError(t, conn.OneWay(NewRequest(codeEcho)))
	eventually(t, func() bool { return conn.quietSweeps.Load() < 9 })
}

func TestPeerThatNeverReadsIsCutOff(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		s := startServer(t, Options{MaxUnsent: 2 << 20})
		_, _ = s.socket(t, secure).Write(bytes.Repeat(largeReplyRequest(1<<20), 100)) // fails if cut off meanwhile
		s.awaitCutOff(t, CutUnsent)
		eventually(t, func() bool { return s.closed.Load() == 1 })
		require.Zero(t, s.options.Budget.Used())
	})
}

func TestSlowReaderGetsEverythingAndItsSessionIsWoken(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		const replies = 24
		s := startServer(t, Options{})
		socket := s.socket(t, secure)
		write(t, socket, NewRequest(codeOnWake).AppendTo(bytes.Repeat(largeReplyRequest(1<<20), replies)))
		eventually(t, func() bool { return s.handled.Load() > replies })
		conn := <-s.opened
		require.Positive(t, conn.Unsent())
		reader := bufio.NewReader(socket)
		for range replies {
			response, err := ReadCommand(reader)
			require.NoError(t, err)
			require.Len(t, response.Body, 1<<20)
		}
		response, err := ReadCommand(reader)
		require.NoError(t, err)
		require.Equal(t, "woken", string(response.Remark))
		eventually(t, func() bool { return conn.Unsent() == 0 && s.options.Budget.Used() == 0 })
	})
}

func TestStalledPeersMakeRoomForAGoodOne(t *testing.T) {
	for name, stall := range map[string][]byte{
		"unfinished frames": append(binary.BigEndian.AppendUint32(nil, 15<<20), zeros[:3<<20]...),
		"unread replies":    bytes.Repeat(largeReplyRequest(1<<20), 12),
	} {
		t.Run(name, func(t *testing.T) {
			const limit = 24 << 20
			s := startServer(t, Options{Budget: NewBudget(limit)})
			good := s.client(t, ClientOptions{})
			for range 20 {
				_, _ = s.socket(t, nil).Write(stall) // fails if evicted meanwhile
			}
			s.awaitCutOff(t, CutBudget)
			for range 3 {
				requireEcho(t, good, randomBytes(4<<20))
			}
			eventually(t, func() bool { return s.options.Budget.Used() <= limit })
		})
	}
}

func TestStalledHandshakesAreEvicted(t *testing.T) {
	s := startServer(t, Options{Budget: NewBudget(handshakeCost + smallChunk)})
	write(t, s.socket(t, nil), []byte{0x16})
	eventually(t, func() bool { return s.options.Budget.Used() == handshakeCost })
	requireEcho(t, s.client(t, ClientOptions{TLS: anyCertificate}), nil)
	s.awaitCutOff(t, CutBudget)
}

func TestBudgetEvictsTheStalledBeforeTheLarge(t *testing.T) {
	budget := NewBudget(100)
	var evicted []string
	open := func(name string) *Account { return budget.Open(func() { evicted = append(evicted, name) }) }
	stalled, busy := open("stalled"), open("busy")
	require.True(t, stalled.Charge(30))
	stalled.since = stalled.since.Add(-time.Hour)
	require.True(t, busy.Charge(80))
	require.Equal(t, []string{"stalled"}, evicted)

	stalled.Release(30)
	require.False(t, stalled.Charge(1))
	require.EqualValues(t, 80, budget.Used())
	require.False(t, busy.Charge(21), "alone over the limit")
	require.Zero(t, budget.Used())
}
