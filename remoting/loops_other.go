//go:build !linux && !darwin

package remoting

import "net"

// eventLoops has no loops here: gnet on Windows is a goroutine per connection too, and one whose writes block all the others.
type eventLoops struct{}

func startEventLoops(int) (*eventLoops, error) { return &eventLoops{}, nil }

func (*eventLoops) stop() error { return nil }

func (*eventLoops) serve(c *Conn, socket net.Conn) error {
	serveStream(c, socket, nil)
	return nil
}
