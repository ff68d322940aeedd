package remotingapi

import (
	"context"
	"sync"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Member is what both doors need of the broker around them.
type Member interface {
	// Reconfigure changes settings while running, all or none.
	Reconfigure(ctx context.Context, changes map[string]string) error
	// Ready returns why the broker is not fit for its role now, or nil.
	Ready() error
	// Replication is nil for a lone broker.
	Replication() *api.Replication
}

// Standby is the door of a member of a replica group that does not lead it. It answers about this machine, and refuses the rest.
type Standby struct {
	member   Member
	store    *store.Store
	users    *access.Control
	settings func() *settings.Settings

	ctx      context.Context
	cancel   context.CancelFunc
	changing sync.Mutex
	running  sync.WaitGroup
}

// NewStandby returns a door that only reads the store.
func NewStandby(member Member, s *store.Store, users *access.Control, current func() *settings.Settings) *Standby {
	d := &Standby{member: member, store: s, users: users, settings: current}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

// Open starts a connection's session.
func (d *Standby) Open(conn *remoting.Conn) remoting.Session { return standbySession{d, conn} }

// Close ends the work that closed sessions left behind.
func (d *Standby) Close() error {
	d.cancel()
	d.running.Wait()
	return nil
}

type standbySession struct {
	*Standby
	conn *remoting.Conn
}

func (standbySession) Flush() {}
func (standbySession) Close() {}

func (s standbySession) Handle(request *remoting.Command) {
	// Even "access denied" would cost these messages, and a member that is behind may not know the user yet.
	if routes[request.RequestCode()].essential {
		s.conn.Close()
		return
	}
	response, err := s.answer(request)
	if err != nil {
		response = failure(err)
	}
	if response != nil {
		s.conn.Write(request.Envelope().Append(nil, response))
	}
}

func (s standbySession) answer(request *remoting.Command) (*remoting.Command, error) {
	if _, served := routes[request.RequestCode()]; !served {
		return notServed(request.RequestCode()), nil
	}
	if request.RequestCode() == remoting.CheckReadiness {
		return readiness(s.member, s.settings(), s.users).WithBool("following", true), nil
	}
	if request.RequestCode() == remoting.GetConsumerListByGroup {
		return nil, nil // a Go consumer takes any answer for an empty list, and drops its queues on every broker
	}
	caller, err := identify(s.users, new(remoting.Signer), s.conn, request)
	if err != nil {
		return nil, err
	}
	switch request.RequestCode() {
	case remoting.Heartbeat, remoting.UnregisterClient: // clients send these to every address in a route
		return success(), nil
	case remoting.GetBrokerRuntimeInfo:
		return s.runtimeInfo().response(), caller.Check(access.OnCluster(access.Get))
	case remoting.GetBrokerConfig:
		if err := caller.Check(access.OnCluster(access.Get)); err != nil {
			return nil, err
		}
		return describeSettings(s.settings())
	case remoting.UpdateBrokerConfig:
		if err := caller.Check(access.OnCluster(access.Update)); err != nil {
			return nil, err
		}
		return nil, s.reconfigure(request)
	}
	return nil, refusal.Unavailable.Errorf("%s", s.member.Replication().Refusal())
}

// runtimeInfo has rates of zero, as no client is served here.
func (s standbySession) runtimeInfo() figures {
	table := machineFigures(s.store, s.member.Replication())
	table.set("0.00 0.00 0.00", "putTps", "getTransferredTps", "getTransferedTps", "getTotalTps")
	for _, total := range []string{"msgPutTotal", "msgGetTotal"} {
		table.set(0, total+"YesterdayMorning", total+"TodayMorning", total+"TodayNow")
	}
	table.set(0, "timerReadBehind", "timerOffsetBehind", "timerCongestNum", "timerEnqueueTps")
	table.set(false, "brokerActive")
	return table
}

// reconfigure leaves the event loop, since it writes a file.
func (s standbySession) reconfigure(request *remoting.Command) error {
	changes, err := parseChanges(request)
	if err != nil {
		return err
	}
	if !s.changing.TryLock() {
		return refusal.Busy.Errorf("another change of the settings is under way")
	}
	envelope := request.Envelope()
	s.running.Go(func() {
		response := success()
		if err := s.member.Reconfigure(s.ctx, changes); err != nil {
			response = failure(err)
		}
		s.changing.Unlock()
		s.conn.Send(envelope.Append(nil, response))
	})
	return nil
}
