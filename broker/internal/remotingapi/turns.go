package remotingapi

import (
	"context"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/slots"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

const (
	// maxLargeAnswers caps the answers of largeAnswers that are being built at once.
	maxLargeAnswers = 2
	// maxPoppedBytes puts off a connection's pops while so much that it has popped waits for a commit.
	maxPoppedBytes = 4 << 20
)

// largeAnswers is the requests off the loop, apart from pulls and pops, that can take megabytes to answer.
var largeAnswers = map[remoting.RequestCode]bool{
	remoting.QueryMessage: true, remoting.ViewMessageByID: true, remoting.Heartbeat: true,
	remoting.GetAllTopicConfig: true, remoting.GetAllSubscriptionGroupConfig: true,
	remoting.GetConsumeStats: true, remoting.GetBrokerConsumeStats: true, remoting.GetAllProducerInfo: true,
	remoting.AuthListUser: true, remoting.AuthListACL: true,
}

// turns has a connection build its large answers one at a time, and none while its peer is behind with reading. So a peer that
// does not read costs little, and no connection has more than one place in the line for the door's slots.
type turns struct {
	taken  chan struct{}
	room   store.Signal
	popped atomic.Int64
}

// takeTurn waits for the connection's turn, and then for a slot of the pool.
func (s *session) takeTurn(ctx context.Context, pool chan<- struct{}) error {
	if err := slots.Occupy(ctx, s.turns.taken); err != nil {
		return err
	}
	for ctx.Err() == nil && (s.conn.Unsent() > maxUnsentForPulls || s.turns.popped.Load() > maxPoppedBytes) {
		select {
		case <-s.turns.room:
		case <-ctx.Done():
		}
	}
	err := remoting.ErrClosed
	if !s.conn.Closed() {
		err = slots.Occupy(ctx, pool)
	}
	if err != nil {
		<-s.turns.taken
	}
	return err
}

func (s *session) endTurn(pool <-chan struct{}) {
	<-pool
	<-s.turns.taken
}

// popTurns implements pop.Turns for one request, and charges what it takes until release.
type popTurns struct {
	session *session
	bytes   int
}

func (p *popTurns) Begin(ctx context.Context) error {
	return p.session.takeTurn(ctx, p.session.door.diskReads)
}

func (p *popTurns) End(bytes int) {
	s := p.session
	defer s.endTurn(s.door.diskReads)
	if bytes > 0 {
		p.bytes += bytes
		s.turns.popped.Add(int64(bytes))
		s.conn.Account().Charge(bytes)
	}
}

func (p *popTurns) release() {
	if s := p.session; p.bytes > 0 {
		s.conn.Account().Release(p.bytes)
		s.turns.popped.Add(-int64(p.bytes))
		s.turns.room.Wake()
	}
}
