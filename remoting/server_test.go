package remoting

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func TestSplitAndPipelinedFrames(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		random := rand.New(rand.NewPCG(1, 2))
		var requests []*Command
		var stream []byte
		for i := range 400 {
			request := NewRequest(codeEcho).WithBody(randomBytes(random.IntN(1 << random.IntN(19))))
			request.Opaque, request.Serialization = int32(i), Serialization(i%2)
			requests, stream = append(requests, request), request.AppendTo(stream)
		}
		socket := startServer(t, Options{}).socket(t, secure)
		go func() {
			for len(stream) > 0 {
				n := min(len(stream), 1+random.IntN(1<<random.IntN(18)))
				_, _ = socket.Write(stream[:n])
				stream = stream[n:]
			}
		}()
		reader := bufio.NewReader(socket)
		for _, request := range requests {
			response, err := ReadCommand(reader)
			require.NoError(t, err)
			require.Equal(t, request.Envelope(), response.Envelope())
			require.True(t, bytes.Equal(request.Body, response.Body))
		}
	})
}

func TestFramesArrivingByteByByte(t *testing.T) {
	s := startServer(t, Options{})
	socket := s.socket(t, nil)
	frame := (&Command{Serialization: Binary, Body: []byte("hi")}).AppendTo(nil)
	for i, b := range bytes.Repeat(frame, 2) {
		write(t, socket, []byte{b})
		eventually(t, func() bool { return s.flushed.Load() > int64(i) })
	}
	for range 2 {
		response, err := ReadCommand(socket)
		require.NoError(t, err)
		require.Equal(t, "hi", string(response.Body))
	}
	require.Zero(t, s.options.Budget.Used())
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		c := startServer(t, Options{Loops: 2}).client(t, ClientOptions{TLS: secure, Sign: func(r *Command) { r.With("Signature", string(r.Body)) }})
		var callers sync.WaitGroup
		for i := range 100 {
			callers.Go(func() {
				request := NewRequest(codeEcho).WithBody([]byte(strconv.Itoa(i)))
				if response, err := call(c, request); assert.NoError(t, err) {
					assert.Equal(t, strconv.Itoa(i), string(response.Field("Signature")))
					assert.Empty(t, request.Fields)
				}
			})
		}
		callers.Wait()
	})
}

func TestWakeCausesAFlush(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		s := startServer(t, Options{})
		socket := s.socket(t, secure)
		write(t, socket, NewRequest(codeOnWake).AppendTo(nil))
		conn := <-s.opened
		require.Equal(t, secure != nil, conn.TLS() != nil)
		require.Equal(t, socket.LocalAddr().String(), conn.RemoteAddr().String())
		require.Equal(t, s.addr, conn.LocalAddr().String())
		conn.Wake()
		response, err := ReadCommand(socket)
		require.NoError(t, err)
		require.Equal(t, "woken", string(response.Remark))
	})
}

func TestServerCallsItsClient(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		s, notified := startServer(t, Options{}), make(chan *Command, 2)
		c := s.client(t, ClientOptions{TLS: secure, Handle: func(request *Command) *Command {
			if request.RequestCode() == GetConsumerRunningInfo {
				return NewResponse(Success, "running")
			}
			notified <- request
			return nil
		}})
		requireEcho(t, c, nil)
		conn := <-s.opened
		response, err := conn.Call(t.Context(), NewRequest(GetConsumerRunningInfo))
		require.NoError(t, err)
		require.Equal(t, "running", string(response.Remark))
		require.EqualValues(t, 1, s.handled.Load(), "a response must not reach Handle")

		require.NoError(t, conn.OneWay(NewRequest(NotifyConsumerIDsChanged)))
		require.True(t, (<-notified).IsOneWay())

		go func() {
			<-notified
			_ = c.Close()
		}()
		_, err = conn.Call(t.Context(), NewRequest(ConsumeMessageDirectly))
		require.ErrorIs(t, err, ErrClosed)
	})
}

func TestClosedConnectionsAreSafeToUse(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		s := startServer(t, Options{})
		socket := s.socket(t, secure)
		write(t, socket, NewRequest(codeEcho).AppendTo(NewRequest(codeGoodbye).AppendTo(nil)))
		_, err := ReadCommand(socket)
		require.NoError(t, err, "a reply written before Close arrives")
		_, err = ReadCommand(socket)
		require.Error(t, err)
		require.EqualValues(t, 1, s.handled.Load())

		require.NoError(t, s.Close())
		conn := <-s.opened
		conn.Wake()
		conn.Close()
		require.False(t, conn.Send([]byte("late")))
		require.ErrorIs(t, conn.OneWay(NewRequest(codeEcho)), ErrClosed)
		require.EqualValues(t, 1, s.closed.Load())
	})
}

func TestCallGivesUpWithItsContext(t *testing.T) {
	s := startServer(t, Options{})
	c := s.client(t, ClientOptions{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-s.opened
		cancel()
	}()
	_, err := c.Call(ctx, NewRequest(codeOnWake))
	require.ErrorIs(t, err, context.Canceled)
	requireEcho(t, c, []byte("the late answer is not mistaken for this one"))
}

func TestPanicCostsOneConnection(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		s := startServer(t, Options{})
		bystander := s.client(t, ClientOptions{TLS: secure})
		requireEcho(t, bystander, nil)
		_, err := call(s.client(t, ClientOptions{TLS: secure}), NewRequest(codePanic))
		require.ErrorIs(t, err, ErrClosed)
		s.awaitCutOff(t, CutPanic)
		eventually(t, func() bool { return s.closed.Load() == 1 })
		requireEcho(t, bystander, nil)
	})
}

func TestTLSModes(t *testing.T) {
	for mode, want := range map[TLSMode][2]bool{TLSPermissive: {true, true}, TLSEnforcing: {false, true}, TLSDisabled: {true, false}} {
		parsed, err := ParseTLSMode(mode.String())
		require.NoError(t, err)
		s := startServer(t, Options{TLS: TLSOptions{Mode: parsed}})
		for i, secure := range []*tls.Config{nil, anyCertificate} {
			socket := s.socket(t, secure)
			_, _ = socket.Write(NewRequest(codeEcho).AppendTo(nil))
			_, err := ReadCommand(socket)
			require.Equal(t, want[i], err == nil, "%s, TLS %t: %v", mode, secure != nil, err)
			if !want[i] {
				s.awaitCutOff(t, CutTLS)
			}
		}
	}
}

// wrappingListener hides the socket, as happens to every connection on systems without event loops.
type wrappingListener struct{ net.Listener }

func (l wrappingListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return struct{ net.Conn }{socket}, err
}

func TestSeveralListenersOfAnyKind(t *testing.T) {
	bothTransports(t, func(t *testing.T, secure *tls.Config) {
		second := wrappingListener{listen(t)}
		s := startServer(t, Options{Listeners: []net.Listener{second}})
		requireEcho(t, s.client(t, ClientOptions{TLS: secure}), []byte("first"))
		s.addr = second.Addr().String()
		requireEcho(t, s.client(t, ClientOptions{TLS: secure}), randomBytes(1<<20))
	})
}

func TestCloseEndsEveryKindOfConnection(t *testing.T) {
	s := startServer(t, Options{})
	silent, inHandshake := s.socket(t, nil), s.socket(t, nil)
	write(t, inHandshake, []byte{0x16})
	for _, secure := range []*tls.Config{nil, anyCertificate} {
		write(t, s.socket(t, secure), bytes.Repeat(largeReplyRequest(4<<20), 5))
		conn := <-s.opened
		eventually(t, func() bool { return conn.Unsent() > 0 })
	}
	require.NoError(t, s.Close())
	require.EqualValues(t, 2, s.closed.Load())
	_, err := silent.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		s, err := Serve(Options{Listeners: []net.Listener{listen(b)}, Open: func(*Conn) Session { return nil }})
		require.NoError(b, err)
		require.NoError(b, s.Close())
	}
}
