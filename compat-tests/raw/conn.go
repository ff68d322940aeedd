// Package raw lets a test speak the remoting protocol request by request, with no client library in between.
// A failure of the transport fails the test; response codes are the test's to judge.
package raw

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting"
)

// Patience bounds every wait. Only a failing test uses it up.
const Patience = 60 * time.Second

var (
	names   atomic.Int64
	illegal = regexp.MustCompile(`[^A-Za-z0-9]`)
)

// Name returns a topic, group or client name that no other test of this process has.
func Name(t testing.TB) string {
	return fmt.Sprintf("%.40s-%d", illegal.ReplaceAllString(t.Name(), ""), names.Add(1))
}

// Eventually polls on the test's own goroutine, so that done may fail the test.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Fields are a header's extFields, or a JSON object. A nil value leaves its key out of a header.
type Fields map[string]any

// With returns a copy of f with the entries of changes.
func (f Fields) With(changes Fields) Fields {
	merged := Fields{}
	for _, fields := range []Fields{f, changes} {
		for key, value := range fields {
			merged[key] = value
		}
	}
	return merged
}

// Request builds a command. A body that is not nil, a string or bytes is written as JSON.
func Request(code remoting.RequestCode, fields Fields, body any) *remoting.Command {
	request := remoting.NewRequest(code)
	for key, value := range fields {
		if value != nil {
			request.With(key, fmt.Sprint(value))
		}
	}
	switch body := body.(type) {
	case nil:
	case string:
		request.Body = []byte(body)
	case []byte:
		request.Body = body
	default:
		var err error
		if request.Body, err = json.Marshal(body); err != nil {
			panic(err)
		}
	}
	return request
}

// Conn is one connection, closed when its test ends.
type Conn struct {
	// Pushed receives the server's own requests.
	Pushed chan *Frame

	t      testing.TB
	client *remoting.Client
	answer atomic.Pointer[remoting.Command]
}

// Dial connects to a nameserver or a broker.
func Dial(t testing.TB, address string) *Conn {
	t.Helper()
	return DialWith(t, address, remoting.ClientOptions{})
}

// DialWith is Dial with a choice of TLS and header form.
func DialWith(t testing.TB, address string, options remoting.ClientOptions) *Conn {
	t.Helper()
	c := &Conn{t: t, Pushed: make(chan *Frame, 4096)}
	c.AnswerWith(nil)
	options.Handle = func(request *remoting.Command) *remoting.Command {
		select {
		case c.Pushed <- NewFrame(t, request):
		default:
		}
		return c.answer.Load()
	}
	var err error
	c.client, err = remoting.Dial(t.Context(), address, options)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// AnswerWith sets the body of the success with which the server's requests are answered.
func (c *Conn) AnswerWith(body []byte) {
	c.answer.Store(remoting.NewResponse(remoting.Success, "").WithBody(body))
}

// Close ends the connection.
func (c *Conn) Close() { _ = c.client.Close() }

// LocalAddr is this end of the connection.
func (c *Conn) LocalAddr() string { return c.client.LocalAddr().String() }

// Call sends a request and returns its response.
func (c *Conn) Call(code remoting.RequestCode, fields Fields, body any) *Frame {
	c.t.Helper()
	return c.Do(Request(code, fields, body))
}

// Do is Call for a command that is already built.
func (c *Conn) Do(request *remoting.Command) *Frame {
	c.t.Helper()
	return c.Begin(request)()
}

// Begin sends a request in the background and returns the function that waits for its response.
func (c *Conn) Begin(request *remoting.Command) func() *Frame {
	var response *Frame
	failure := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		command, err := c.client.Call(ctx, request)
		if err == nil {
			response = NewFrame(c.t, command)
		}
		failure <- err
	}()
	return func() *Frame {
		c.t.Helper()
		require.NoError(c.t, <-failure, "request %s", request.RequestCode())
		return response
	}
}

// OneWay sends a request that gets no response.
func (c *Conn) OneWay(code remoting.RequestCode, fields Fields, body any) {
	c.t.Helper()
	require.NoError(c.t, c.client.OneWay(c.t.Context(), Request(code, fields, body)))
}

// AwaitPush returns the server's next request of that code, and drops others before it.
func (c *Conn) AwaitPush(code remoting.RequestCode) *Frame {
	c.t.Helper()
	timeout := time.After(Patience)
	for {
		select {
		case frame := <-c.Pushed:
			if frame.Code == int(code) {
				return frame
			}
		case <-timeout:
			c.t.Fatalf("the server sent no %s", code)
		}
	}
}

// Frame is a response, or a request from the server.
type Frame struct {
	Code    int
	Remark  string
	Fields  map[string]string
	Body    []byte
	Command *remoting.Command
	Arrived time.Time

	t testing.TB
}

// NewFrame wraps a command that has just arrived.
func NewFrame(t testing.TB, command *remoting.Command) *Frame {
	f := &Frame{
		Code: int(command.Code), Remark: string(command.Remark), Fields: map[string]string{},
		Body: command.Body, Command: command, Arrived: time.Now(), t: t,
	}
	for _, field := range command.Fields {
		f.Fields[string(field.Key)] = string(field.Value)
	}
	return f
}

// Is requires a response code.
func (f *Frame) Is(code int) *Frame {
	f.t.Helper()
	if f.Code != code {
		f.t.Fatalf("got %s (%d, %.300q), want %s (%d)", remoting.ResponseCode(f.Code), f.Code, f.Remark, remoting.ResponseCode(code), code)
	}
	return f
}

// OK requires success.
func (f *Frame) OK() *Frame {
	f.t.Helper()
	return f.Is(0)
}

// Int requires a numeric field.
func (f *Frame) Int(key string) int {
	f.t.Helper()
	n, err := strconv.Atoi(f.Fields[key])
	require.NoError(f.t, err, "field %s of %v", key, f.Fields)
	return n
}

// LogOffset requires an offset id in the msgId field, and returns the place in the log that it names.
func (f *Frame) LogOffset() int {
	f.t.Helper()
	id := f.Fields["msgId"]
	require.Regexp(f.t, `^[0-9A-F]{32}$`, id)
	offset, err := strconv.ParseInt(id[16:], 16, 64)
	require.NoError(f.t, err)
	return int(offset)
}

var bareKey = regexp.MustCompile(`([{,])(\d+):`)

// JSON decodes the body, in which Java may have left integer keys unquoted.
func (f *Frame) JSON(into any) {
	f.t.Helper()
	require.NoError(f.t, json.Unmarshal(bareKey.ReplaceAll(f.Body, []byte(`$1"$2":`)), into), "%s", f.Body)
}
