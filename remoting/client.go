package remoting

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

// ClientOptions configures [Dial]. The zero value is a plain connection.
type ClientOptions struct {
	// TLS, if set, encrypts the connection.
	TLS *tls.Config
	// Serialization, if Binary, overrides that of each request.
	Serialization Serialization
	// Sign may add fields to a copy of each request just before it is written.
	Sign func(request *Command)
	// Handle receives the server's own requests, in order, and returns the response or nil. It may keep the request.
	// It runs on the goroutine that reads, so it may use OneWay but must not wait for Call or Close.
	Handle func(request *Command) *Command
}

// Client is one connection to a server, safe for concurrent use. It does not reconnect.
type Client struct {
	conn    net.Conn
	options ClientOptions
	calls   calls
	writing chan struct{} // a lock that a context can give up on
	done    chan struct{}
}

// Dial connects to a host:port. The context covers only the connecting.
func Dial(ctx context.Context, address string, options ClientOptions) (*Client, error) {
	dial := new(net.Dialer).DialContext
	if options.TLS != nil {
		dial = (&tls.Dialer{Config: options.TLS}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, options: options, writing: make(chan struct{}, 1), done: make(chan struct{})}
	go c.read()
	return c, nil
}

// Call sends a request and returns its response, whatever the code: see [Command.Err]. It does not change the request.
func (c *Client) Call(ctx context.Context, request *Command) (*Command, error) {
	return c.calls.do(ctx, request.RequestCode(), func(opaque int32) error {
		return c.write(ctx, c.encode(*request, opaque, 0))
	})
}

// OneWay sends a request that gets no response.
func (c *Client) OneWay(ctx context.Context, request *Command) error {
	return c.write(ctx, c.encode(*request, c.calls.nextOpaque(), FlagOneWay))
}

// LocalAddr returns this end of the connection.
func (c *Client) LocalAddr() netip.AddrPort { return addrPort(c.conn.LocalAddr()) }

// Done is closed when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// Close ends the connection and fails the calls in flight with [ErrClosed]. It always returns nil.
func (c *Client) Close() error {
	c.fail(ErrClosed)
	<-c.done
	return nil
}

func (c *Client) fail(err error) {
	c.calls.fail(err)
	_ = c.conn.Close()
}

func (c *Client) encode(request Command, opaque, flag int32) []byte {
	request.Opaque, request.Flag = opaque, flag
	if c.options.Serialization == Binary {
		request.Serialization = Binary
	}
	if c.options.Sign != nil {
		request.Fields = slices.Clone(request.Fields)
		c.options.Sign(&request)
	}
	return request.AppendTo(make([]byte, 0, 512+len(request.Body)))
}

func (c *Client) write(ctx context.Context, frame []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.conn.SetWriteDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	_, err := c.conn.Write(frame)
	if !stop() {
		<-interrupted
		_ = c.conn.SetWriteDeadline(time.Time{})
	}
	if err == nil {
		return nil
	}
	// Nothing can follow half a frame.
	c.fail(fmt.Errorf("%w: %w", ErrClosed, err))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return c.calls.failure()
}

func (c *Client) read() {
	defer close(c.done)
	reader := bufio.NewReaderSize(c.conn, 16<<10)
	for {
		command, err := ReadCommand(reader)
		if err != nil {
			c.fail(fmt.Errorf("%w: %w", ErrClosed, err))
			return
		}
		if !command.IsResponse() {
			c.serve(command)
		} else if answer := c.calls.take(command.Opaque); answer != nil {
			answer <- command
		}
	}
}

func (c *Client) serve(request *Command) {
	response := NotSupported(request.RequestCode())
	if c.options.Handle != nil {
		response = c.options.Handle(request)
	}
	if response != nil && !request.IsOneWay() {
		_ = c.write(context.Background(), request.Envelope().Append(nil, response)) // a failure closes the connection
	}
}

// NotSupported returns the response to a request that is not served.
func NotSupported(code RequestCode) *Command {
	return NewResponse(RequestCodeNotSupported, fmt.Sprintf("request type %d not supported", code))
}

func addrPort(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	both := tcp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}

// Ask makes one request over a connection of its own. A refusal is returned too, with a [*ResponseError].
func Ask(ctx context.Context, address string, options ClientOptions, request *Command) (*Command, error) {
	client, err := Dial(ctx, address, options)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	response, err := client.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return response, response.Err()
}
