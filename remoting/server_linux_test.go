package remoting

import (
	"bytes"
	"encoding/binary"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func openDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(entries)
}

func TestHundredServersLeaveNoDescriptor(t *testing.T) {
	require.NoError(t, listen(t).Close()) // Go's poller opens its own on first use
	before := openDescriptors(t)
	t.Run("serve", func(t *testing.T) {
		for i := range 100 {
			options := ClientOptions{}
			if i%10 == 0 {
				options.TLS = anyCertificate
			}
			requireEcho(t, startServer(t, Options{}).client(t, options), nil)
		}
	})
	require.LessOrEqual(t, openDescriptors(t), before)
}

// The Go client closes right after its last offset commits, without reading the answers.
func TestRequestsAreHandledAfterThePeerHasGone(t *testing.T) {
	const requests = 70 // more bytes than one read takes, and fewer than the socket holds
	s := startServer(t, Options{})
	socket := s.socket(t, nil).(*net.TCPConn)
	write(t, socket, NewRequest(codeBlock).AppendTo(nil))
	eventually(t, func() bool { return s.handled.Load() == 1 })
	write(t, socket, bytes.Repeat(NewRequest(codeEcho).WithBody(zeros[:900]).AppendTo(nil), requests))
	require.NoError(t, socket.Close())
	close(s.gate)
	eventually(t, func() bool { return s.closed.Load() == 1 })
	require.EqualValues(t, 1+requests, s.handled.Load())
}

// exhaustDescriptors leaves the process unable to open another until the result is called.
func exhaustDescriptors(t *testing.T) (restore func()) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: limit.Max}))
	restore = func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
	t.Cleanup(restore)
	return restore
}

// gatedListener accepts once its gate opens, and reports failures.
type gatedListener struct {
	net.Listener
	gate, failed chan struct{}
}

func (l gatedListener) Accept() (net.Conn, error) {
	<-l.gate
	socket, err := l.Listener.Accept()
	if err != nil && len(l.failed) == 0 {
		l.failed <- struct{}{}
	}
	return socket, err
}

func TestRunningOutOfDescriptors(t *testing.T) {
	gated := gatedListener{listen(t), make(chan struct{}), make(chan struct{}, 1)}
	s := startServer(t, Options{Listeners: []net.Listener{gated}})
	established := s.socket(t, nil)
	write(t, established, NewRequest(codeOnWake).AppendTo(nil))
	conn := <-s.opened
	s.addr = gated.Addr().String()
	waiting := s.client(t, ClientOptions{})

	restore := exhaustDescriptors(t)
	close(gated.gate)
	<-gated.failed
	write(t, established, bytes.Repeat(largeReplyRequest(4<<20), 4))
	eventually(t, func() bool { return conn.Unsent() > 0 })
	received := 0
	for range 5 {
		response, err := ReadCommand(established)
		require.NoError(t, err)
		received += len(response.Body)
	}
	require.Equal(t, 16<<20, received)

	restore()
	requireEcho(t, waiting, nil)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

func TestIdleConnectionsAreSmall(t *testing.T) {
	const connections = 400
	s := startServer(t, Options{})
	before := liveHeap()
	for range connections {
		socket := s.socket(t, nil)
		write(t, socket, NewRequest(codeEcho).WithBody(zeros[:100<<10]).AppendTo(nil))
		_, err := ReadCommand(socket)
		require.NoError(t, err)
	}
	each := (liveHeap() - before) / connections
	t.Logf("%d bytes each, both ends counted", each)
	require.Less(t, each, int64(4<<10))
}

func TestHundredsOfEndlessFramesStayWithinTheBudget(t *testing.T) {
	s := startServer(t, Options{})
	endless := append(binary.BigEndian.AppendUint32(nil, 15<<20), zeros[:2<<20]...)
	before := liveHeap()
	var peers sync.WaitGroup
	for range 200 {
		socket := s.socket(t, nil)
		peers.Go(func() { _, _ = socket.Write(endless) })
	}
	peers.Wait()
	s.awaitCutOff(t, CutBudget)
	requireEcho(t, s.client(t, ClientOptions{}), randomBytes(1<<20))
	require.Less(t, liveHeap()-before, int64(DefaultBudgetBytes+16<<20))
	runtime.KeepAlive(endless)
}
