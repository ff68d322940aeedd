package remoting

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

const patience = 30 * time.Second

// What the test server does for a request. Any other code is echoed.
const (
	codeEcho RequestCode = 1000 + iota
	codePanic
	codeLargeReply // "size" bytes
	codeGoodbye    // answer, then close
	codeOnWake     // answer in the next Flush that a Wake causes
	codeBlock      // wait for the gate
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

type testServer struct {
	*Server
	addr                     string
	opened                   chan *Conn
	gate                     chan struct{}
	handled, flushed, closed atomic.Int64
}

type testSession struct {
	server   *testServer
	conn     *Conn
	arrived  []Envelope
	deferred []Envelope
}

var zeros = make([]byte, 8<<20)

func (s *testSession) Handle(request *Command) {
	s.server.handled.Add(1)
	fields, reply := request.Reader(), NewResponse(Success, "").WithBody(request.Body)
	reply.Fields = request.Fields
	switch request.RequestCode() {
	case codePanic:
		panic("as asked")
	case codeLargeReply:
		reply.Body = zeros[:fields.Int32("size")]
	case codeGoodbye:
		defer s.conn.Close()
	case codeOnWake:
		s.arrived = append(s.arrived, request.Envelope())
		return
	case codeBlock:
		<-s.server.gate
	}
	s.conn.Write(request.Envelope().Append(nil, reply))
}

func (s *testSession) Flush() {
	for _, to := range s.deferred {
		s.conn.Write(to.Reply(nil, Success, "woken"))
	}
	s.deferred, s.arrived = s.arrived, nil
	s.server.flushed.Add(1)
}

func (s *testSession) Close() { s.server.closed.Add(1) }

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func startServer(t testing.TB, options Options) *testServer {
	s := &testServer{opened: make(chan *Conn, 16), gate: make(chan struct{})}
	options.Listeners = append(options.Listeners, listen(t))
	s.addr = options.Listeners[len(options.Listeners)-1].Addr().String()
	options.Open = func(c *Conn) Session {
		select {
		case s.opened <- c:
		default:
		}
		return &testSession{server: s, conn: c}
	}
	var err error
	s.Server, err = Serve(options)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, s.Close())
		require.Zero(t, s.Stats().Connections)
		require.Zero(t, s.options.Budget.Used())
	})
	return s
}

var anyCertificate = &tls.Config{InsecureSkipVerify: true}

// bothTransports runs a test on an event loop, and over TLS.
func bothTransports(t *testing.T, test func(t *testing.T, secure *tls.Config)) {
	t.Run("plain", func(t *testing.T) { test(t, nil) })
	t.Run("TLS", func(t *testing.T) { test(t, anyCertificate) })
}

func (s *testServer) client(t testing.TB, options ClientOptions) *Client {
	c, err := Dial(t.Context(), s.addr, options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s *testServer) socket(t testing.TB, secure *tls.Config) net.Conn {
	socket, err := net.Dial("tcp", s.addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(patience)))
	if secure != nil {
		return tls.Client(socket, secure)
	}
	return socket
}

func (s *testServer) awaitCutOff(t *testing.T, reason CutOff) {
	t.Helper()
	eventually(t, func() bool { return s.Stats().CutOffs[reason] > 0 })
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, time.Millisecond)
}

func call(c *Client, request *Command) (*Command, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return c.Call(ctx, request)
}

func requireEcho(t testing.TB, c *Client, body []byte) {
	t.Helper()
	response, err := call(c, NewRequest(codeEcho).WithBody(body))
	require.NoError(t, err)
	require.True(t, string(body) == string(response.Body), "the echo differs")
}

func write(t testing.TB, socket net.Conn, data []byte) {
	t.Helper()
	_, err := socket.Write(data)
	require.NoError(t, err)
}

func largeReplyRequest(size int64) []byte {
	return NewRequest(codeLargeReply).WithInt("size", size).AppendTo(nil)
}
