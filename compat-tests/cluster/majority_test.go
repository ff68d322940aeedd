package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// trySend sends over a new connection, which a change of role may close.
func trySend(ctx context.Context, member *servers.Server, topic, body string) error {
	_, err := remoting.Ask(ctx, member.Broker, remoting.ClientOptions{}, raw.Message{Topic: topic, Body: body}.Request(remoting.SendMessageV2))
	return err
}

// awaitRefusal sends until the member says why it cannot serve. None of the sends may be acknowledged.
func (s scene) awaitRefusal(member *servers.Server, topic, because string) {
	s.t.Helper()
	raw.Eventually(s.t, member.ID()+" to name "+because, func() bool {
		ctx := timed(s.t)
		err := trySend(ctx, member, topic, "refused")
		require.Error(s.t, err, "%s acknowledged a send", member.ID())
		require.NoError(s.t, ctx.Err(), "%s left a send unanswered", member.ID())
		refusal, ok := errors.AsType[*remoting.ResponseError](err)
		return ok && refusal.Code == remoting.ServiceNotAvailable && strings.Contains(refusal.Error(), because)
	})
}

func TestAFollowerNamesTheLeader(t *testing.T) {
	s := newScene(t, with(nil))
	leader := s.whole()
	topic := s.dial(leader).NewTopic()
	for _, follower := range s.Others(leader) {
		s.awaitRefusal(follower, topic, leader.ID())
	}
	require.Empty(t, s.dial(leader).Published(topic))
}

func TestWithoutAMajoritySendsAreRefused(t *testing.T) {
	s := newScene(t, with(nil))
	leader := s.whole()
	topic := s.dial(leader).NewTopic("before")
	for _, follower := range s.Others(leader) {
		follower.Kill()
	}
	s.awaitRefusal(leader, topic, "majority")

	require.NoError(t, s.Others(leader)[0].Restart())
	raw.Eventually(t, "two members to serve", func() bool {
		leader, err := s.Leader(t.Context())
		return err == nil && trySend(timed(t), leader, topic, "after") == nil
	})
	bodies := raw.Bodies(s.dial(s.successor()).Published(topic))
	require.Equal(t, []string{"before", "after"}, []string{bodies[0], bodies[len(bodies)-1]})
}

func TestACutOffLeaderAcknowledgesNothing(t *testing.T) {
	s := newScene(t, servers.GroupOptions{Networked: true})
	old := s.whole()
	topic := s.dial(old).NewTopic("before")
	heal, err := cut.inflict(s.Group, old)
	require.NoError(t, err)
	s.awaitRefusal(old, topic, "majority")
	s.dial(s.successor(old)).Send(raw.Message{Topic: topic, Body: "after"}).OK()

	// What the old leader wrote alone must be gone from its own log too.
	require.NoError(t, heal())
	require.Equal(t, []string{"before", "after"}, raw.Bodies(s.dial(s.promote(old)).Published(topic)))
}

// promote makes one of three members the leader: of the two that are left, only it has the last entry.
func (s scene) promote(member *servers.Server) *servers.Server {
	s.t.Helper()
	leader := s.whole()
	if leader == member {
		return member
	}
	var behind *servers.Server
	for _, other := range s.Others(leader) {
		if other != member {
			behind = other
		}
	}
	behind.Kill()
	s.dial(leader).NewTopic("known to two")
	leader.Kill()
	require.NoError(s.t, behind.Restart())
	require.Equal(s.t, member.ID(), s.successor(leader).ID(), "a member that lacks an acknowledged message was elected")
	return member
}

func TestFiveMembersSurviveTwoLossesAndNotThree(t *testing.T) {
	s := newScene(t, servers.GroupOptions{Size: 5})
	leader := s.whole()
	topic, sent := s.dial(leader).NewTopic(), []string{}
	var lost []*servers.Server
	for range 2 {
		sent = append(sent, fmt.Sprint("to ", leader.ID()))
		s.dial(leader).Send(raw.Message{Topic: topic, Body: sent[len(sent)-1]}).OK()
		leader.Kill()
		lost = append(lost, leader)
		leader = s.successor(lost...)
	}
	require.Equal(t, sent, raw.Bodies(s.dial(leader).Published(topic)))

	for _, member := range s.Others(leader) {
		if member.Running() && len(lost) < 3 {
			member.Kill()
			lost = append(lost, member)
		}
	}
	s.awaitRefusal(leader, topic, "majority")
	for _, member := range lost {
		require.NoError(t, member.Restart())
	}
	require.Equal(t, sent, raw.Bodies(s.dial(s.whole()).Published(topic))[:len(sent)])
}
