package broker

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/metrics"
	"github.com/rocketlet/rocketlet/broker/internal/remotingapi"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

// standby is a member that does not lead. It runs no core: its doors tell of the group, and refuse the rest.
type standby struct {
	*Broker
	remoting *remoting.Server

	lifetime
}

func (b *Broker) standBy(ctx context.Context, s *store.Store) error {
	users, err := access.Follow(s, b.settings.Load(), b.options.Logger)
	if err != nil {
		return err
	}
	f := &standby{Broker: b}
	door := remotingapi.NewStandby(f, s, users, b.settings.Load)
	f.onEnd(door.Close)
	err = f.begin(f.turnAwayGRPC,
		func() (err error) { f.remoting, err = f.serveRemoting(&f.lifetime, door.Open); return err },
		func() error {
			doors := func() []metrics.Door { return []metrics.Door{doorStats("remoting", f.remoting.Stats())} }
			return f.serveHTTP(&f.lifetime, f.httpOptions(users), metrics.Sources{Doors: doors}, func() error { return nil }, f.Ready)
		})
	if err == nil {
		core.Every(ctx, access.ReloadInterval, users.Refresh)
	}
	return cmp.Or(err, f.end())
}

// Ready is nil once the member could stand in for the leader, which is what a rolling restart waits for.
func (f *standby) Ready() error {
	switch r := f.Replication(); {
	case r.NoLeader != "":
		return errors.New(r.NoLeader)
	case r.Role == api.Joining:
		return errors.New("this member is catching up, and has no vote yet")
	case !r.CaughtUp:
		return errors.New("this member is not known to be within a second of its leader")
	}
	return nil
}

// turnAwayGRPC hangs up at once, which sends a gRPC client on to the next of its endpoints.
func (f *standby) turnAwayGRPC() error {
	if f.ports.grpc == nil {
		return nil
	}
	listener := lend(f.ports.grpc)
	f.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				_ = conn.Close()
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else {
				time.Sleep(10 * time.Millisecond) // descriptors have run out
			}
		}
	})
	f.onEnd(listener.Close)
	return nil
}
