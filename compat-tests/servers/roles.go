package servers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting"
)

// askLimit bounds one question, which a paused or cut-off server never answers.
const askLimit = 2 * time.Second

// Route returns what the nameserver lists for the group, by broker id.
func (g *Group) Route(ctx context.Context) (remoting.BrokerAddrs, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	reply, err := remoting.Ask(ctx, g.Nameserver.Namesrv, remoting.ClientOptions{}, remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", "TBW102"))
	if err != nil {
		return nil, err
	}
	var route remoting.TopicRoute
	if err := remoting.UnmarshalBody(reply.Body, &route); err != nil {
		return nil, err
	}
	if len(route.Brokers) != 1 {
		return nil, fmt.Errorf("the route is %s", reply.Body)
	}
	return route.Brokers[0].Addrs, nil
}

// Leader is the member that the nameserver routes sends to. Unlike the other methods, it may be called at any time.
func (g *Group) Leader(ctx context.Context) (*Server, error) {
	route, err := g.Route(ctx)
	if err != nil {
		return nil, err
	}
	return g.leaderIn(route)
}

func (g *Group) leaderIn(route remoting.BrokerAddrs) (*Server, error) {
	i := slices.IndexFunc(g.Members, func(member *Server) bool { return member.Broker == route[remoting.MasterID] })
	if i < 0 {
		return nil, fmt.Errorf("the route has no leader: %v", route)
	}
	return g.Members[i], nil
}

// AwaitLeader waits until the nameserver routes sends to a member that is not among the lost.
func (g *Group) AwaitLeader(ctx context.Context, lost ...*Server) (leader *Server, err error) {
	err = poll(ctx, "a new leader", 10*time.Millisecond, func() (err error) {
		if leader, err = g.Leader(ctx); err == nil && slices.Contains(lost, leader) {
			return fmt.Errorf("the route still names %s", leader.ID())
		}
		return err
	})
	return leader, err
}

// AwaitWhole waits until every member is in the route, follows one leader and has caught up, so that any may be lost.
// Of Apache's members it knows only the route. It fails at once if a member has ended.
func (g *Group) AwaitWhole(ctx context.Context) (leader *Server, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var goal api.Replication
	err = poll(ctx, "the group to be whole", 25*time.Millisecond, func() error {
		if i := slices.IndexFunc(g.Members, func(member *Server) bool { return !member.Running() }); i >= 0 {
			cancel(fmt.Errorf("%s has ended", g.Members[i].ID()))
		}
		route, err := g.Route(ctx)
		if err != nil {
			return err
		}
		if leader, err = g.leaderIn(route); err != nil {
			return err
		}
		for i, member := range g.Members {
			if member != leader && route[int64(i+1)] != member.Broker || len(route) != len(g.Members) {
				return fmt.Errorf("the route is %v", route)
			}
		}
		if leader.Kind == Apache {
			return nil
		}
		return g.checkFollowers(ctx, leader, &goal)
	})
	return leader, err
}

// checkFollowers holds them to the first state that it saw of the leader's term, since under load the log never stands still.
func (g *Group) checkFollowers(ctx context.Context, leader *Server, goal *api.Replication) error {
	state, err := g.Replication(ctx, leader)
	if err != nil || state.Role != api.Leader {
		return errors.Join(err, fmt.Errorf("the route names %s, which says %+v", leader.ID(), state))
	}
	if state.Term != goal.Term {
		*goal = state
	}
	for _, member := range g.Others(leader) {
		state, err := g.Replication(ctx, member)
		if err != nil || state.Role != api.Follower || state.Term != goal.Term || state.Leader != leader.ID() || state.Commit < goal.Commit {
			return errors.Join(err, fmt.Errorf("%s says %+v, and the leader %+v", member.ID(), state, *goal))
		}
	}
	return nil
}

// Replication asks one of Rocketlet's members how it sees the group.
func (g *Group) Replication(ctx context.Context, member *Server) (state api.Replication, err error) {
	err = g.Get(ctx, member, "/api/replication", &state)
	return state, err
}

// Get reads a path of a member's HTTP API.
func (g *Group) Get(ctx context.Context, member *Server, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+member.HTTP+path, nil)
	if err != nil {
		return err
	}
	if g.options.User != "" {
		request.SetBasicAuth(g.options.User, g.options.Password)
	}
	response, err := direct.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", request.URL, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// direct uses no proxy, and no connection that a partition has left behind.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// poll repeats check until it passes. When ctx ends first, it returns the last complaint.
func poll(ctx context.Context, goal string, interval time.Duration, check func() error) error {
	var complaint error
	for {
		err := check()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return errors.Join(fmt.Errorf("waiting for %s: %w", goal, context.Cause(ctx)), complaint)
		}
		complaint = err
		time.Sleep(interval)
	}
}
