package broker

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/internal/descriptors"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store/replica"
)

// lastWords is how long a deposed leader's doors stay open, to refuse the sends that were waiting.
const lastWords = 20 * time.Millisecond

func (b *Broker) joinGroup() error {
	if err := inTurn(b.restoreChanges, b.chooseAddress, b.register); err != nil {
		return err
	}
	s := &b.options.Settings
	options := replica.Options{Group: b.groupName(), Self: s.SelfID, Peers: map[string]string{}, Secret: s.GroupSecret,
		Listener: descriptors.Guard(b.ports.peers), Store: b.storeOptions(), Serve: b.serveTenure, Console: b.consoleURL(),
		MinFreeBytes: func() int64 { return b.settings.Load().MinFreeDiskBytes }}
	// Under another name a leader would serve other queues, and a follower that does not sync would break its leader's promise.
	options.Shared = fmt.Sprintf("brokerClusterName=%s brokerName=%s flushDiskType=%s", s.BrokerClusterName, s.BrokerName, s.FlushDiskType)
	for _, peer := range s.Peers {
		options.Peers[peer.Name] = peer.Address
	}
	if s.GroupSecret == "" && !settings.IsLoopback(s.BindHost()) {
		b.options.Logger.Warn().Msg("whoever can reach the replica group's port can pose as a member: set dLegerSecret")
	}
	b.member = replica.NewMember()
	if err := b.member.Start(options); err != nil {
		return err
	}
	b.onEnd(b.member.Close)
	b.watch(b.member.Failed(), b.member.Err)
	return nil
}

func (b *Broker) groupName() string {
	return cmp.Or(b.options.Settings.GroupName, b.options.Settings.BrokerName)
}

func (b *Broker) consoleURL() string {
	s := b.settings.Load()
	if b.ports.http == nil {
		return ""
	}
	self, _ := s.Self()
	host, _, _ := net.SplitHostPort(self.Address) // it has been parsed
	return s.HTTPScheme() + "://" + net.JoinHostPort(cmp.Or(s.BrokerIP1, host), strconv.Itoa(int(addrPort(b.ports.http).Port()))) + "/"
}

// serveTenure runs the core on a leader. Any other member only says where to go.
func (b *Broker) serveTenure(ctx context.Context, tenure replica.Tenure) error {
	if !tenure.Leading {
		return b.standBy(ctx, tenure.Store)
	}
	h := &host{Broker: b, term: tenure.Term}
	if err := h.load(tenure.Store); err != nil {
		return err
	}
	b.registrar.Changed()
	err := h.serve()
	if err == nil {
		<-ctx.Done()
	}
	b.serving.Store(nil)
	b.registrar.Changed()
	time.Sleep(lastWords)
	return cmp.Or(err, h.end())
}

// Replication describes the replica group, or is nil for a lone broker.
func (b *Broker) Replication() *api.Replication {
	if b.member == nil {
		return nil
	}
	status := b.member.Status()
	r := &api.Replication{Group: b.groupName(), Self: b.options.Settings.SelfID, Role: api.Role(status.Members[status.Self-1].Role.String()),
		Term: status.Term, Commit: status.Commit, Last: status.Last, CaughtUp: status.CaughtUp}
	if status.Leader == 0 {
		r.NoLeader = status.WhyNoLeader()
	} else {
		r.Leader = status.Members[status.Leader-1].Name
	}
	for _, m := range status.Members {
		r.Members = append(r.Members, api.Replica{ID: m.Name, Address: m.Address, Console: m.Console, Role: api.Role(m.Role.String()),
			Reachable: m.Reachable, LagBatches: m.LagBatches, LagMillis: m.Lag.Milliseconds()})
	}
	return r
}
