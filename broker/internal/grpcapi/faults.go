package grpcapi

import (
	"net"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/faults"
	"github.com/rocketlet/rocketlet/remoting"
)

// suffer plays out the part of an injected fault that comes before a request is handled. An error ends the call.
func (c *call) suffer(effect faults.Effect) error {
	if effect.Delay > 0 {
		select {
		case <-time.After(effect.Delay):
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
	switch {
	case effect.Cut:
		_ = c.conn.Close()
		return net.ErrClosed
	case effect.RefuseCode != 0:
		return &remoting.ResponseError{Code: remoting.ResponseCode(effect.RefuseCode), Remark: faults.RefusalText}
	}
	return nil
}
