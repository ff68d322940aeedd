// Package descriptors keeps the last file descriptors from peers, because a store that cannot open its next segment fails.
//
// Unix hands out the lowest free number. So if nothing that a peer causes may keep a high one, the high ones stay free.
package descriptors

import (
	"fmt"
	"net"
	"syscall"
)

// reserved covers the checkpoint's open tables, a few segments, and sockets on their way to being refused.
const reserved = 192

// Check returns an error if a peer may not keep this descriptor.
func Check(fd uintptr) error {
	limit := openFileLimit()
	if uint64(fd) < limit-min(reserved, limit/2) {
		return nil
	}
	return fmt.Errorf("%w: the limit (ulimit -n) is %d, and the last few are kept for the store", syscall.EMFILE, limit)
}

// CheckConn is Check for a socket.
func CheckConn(conn net.Conn) (err error) {
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, rawErr := socket.SyscallConn(); rawErr == nil {
			_ = raw.Control(func(fd uintptr) { err = Check(fd) }) // it fails only for a socket that is closed
		}
	}
	return err
}

// Guard returns a listener that closes the connections that fail Check, and reports each as a temporary error.
func Guard(listener net.Listener) net.Listener { return guarded{listener} }

type guarded struct{ net.Listener }

func (g guarded) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err == nil && CheckConn(conn) != nil {
		_ = conn.Close()
		return nil, &net.OpError{Op: "accept", Net: g.Addr().Network(), Addr: g.Addr(), Err: syscall.EMFILE}
	}
	return conn, err
}
