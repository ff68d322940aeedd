package broker

import (
	"net"
	"sync/atomic"
	"time"
)

// loan is a listener that a door may close while the port stays open, so that it is never lost between two roles.
type loan struct {
	*net.TCPListener
	returned atomic.Bool
}

// lend must wait until the Accept of the loan before has returned.
func lend(listener net.Listener) net.Listener {
	l := &loan{TCPListener: listener.(*net.TCPListener)}
	_ = l.SetDeadline(time.Time{}) // Accept meets the same error
	return l
}

func (l *loan) Accept() (net.Conn, error) {
	conn, err := l.TCPListener.Accept()
	if err != nil && l.returned.Load() {
		return nil, net.ErrClosed
	}
	return conn, err
}

func (l *loan) Close() error {
	if l.returned.Swap(true) {
		return nil
	}
	return l.SetDeadline(time.Unix(1, 0))
}
