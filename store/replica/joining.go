package replica

import (
	"fmt"
)

// A folder without state may be new, or may have been wiped after it voted and acknowledged batches. So its member
// founds the group only if every other member is new too and holds the same data. Otherwise it joins without a vote,
// and gets one when it has all that is committed.
const (
	greetingTicks = 10
	// joinAfterTicks outlasts a leader that has been deposed and does not know it yet.
	joinAfterTicks = 2 * electionTicks
	// waitingNoticeTicks is when a member says whom it is waiting for.
	waitingNoticeTicks = 60
)

// greet tells every member of this one, which is also how followers know of each other.
func (n *Node) greet() {
	if n.state.Term > n.state.Founded && n.state.admitted && n.ticks%greetingTicks != 1 {
		return
	}
	if !n.state.admitted && n.ticks == waitingNoticeTicks {
		n.logger.Warn().Msg(n.Status().WhyNoLeader())
	}
	n.sendGreetings()
}

func (n *Node) sendGreetings() {
	begun := n.state.admitted && (!n.state.Voter || n.state.Term > n.state.Founded)
	for i := range n.peers {
		lag := n.peers[n.id-1].lag
		if n.termStart > 0 {
			lag = n.peers[i].lag // only the leader knows it, so it tells each its own
		}
		if to := ID(i + 1); to != n.id {
			n.post(to, envelope{Kind: greeting, Role: n.role(), Begun: begun, Term: n.state.Term, Index: lag.batches, Hint: lag.ticks})
		}
	}
}

func (n *Node) receiveGreeting(in Incoming) error {
	p := &n.peers[in.From-1]
	p.hear(n.ticks)
	p.role, p.greeted, p.begun, p.origin = in.Role, true, in.Begun, in.Origin
	if told := (lag{in.Index, in.Hint}); in.Role == Leader && in.Term >= n.state.Term {
		n.peers[n.id-1].lag, p.lag = told, lag{}
	} else if n.termStart == 0 {
		p.lag = told
	}
	switch {
	case n.state.admitted:
		return nil
	case in.Begun && n.state.Origin != 0 && n.state.Origin != in.Origin:
		return fmt.Errorf("the data folder holds messages that are not those of the running group %s: empty it, and this member copies the group's data", n.options.Group)
	case in.Begun && n.ticks >= joinAfterTicks:
		n.logger.Info().Msg("joining the replica group, with no vote until this member has caught up")
		n.state.Origin = in.Origin
	case n.allAreNew():
		n.logger.Info().Strs("members", n.options.Members).Msg("founding the replica group")
		n.state.Voter, n.state.Founded = true, n.state.Term
		n.suspectLeader()
		n.timer.left += retryTicks // for the others to hear of each other too
	default:
		return nil
	}
	err := n.saveState()
	n.sendGreetings()
	return err
}

func (n *Node) allAreNew() bool {
	for i, p := range n.peers {
		if ID(i+1) != n.id && (!p.greeted || p.begun || p.origin != n.state.Origin) {
			return false
		}
	}
	return true
}

// noteJoining looks for a message that reaches both the leader's commit index and its term.
func (n *Node) noteJoining(in Incoming) {
	last, commit := in.Index+uint64(len(in.batches)), in.Commit
	if in.Kind == heartbeat { // all that a quiet group sends after a snapshot
		last, commit = n.verified, in.Hint
	}
	if n.state.Voter || n.joinAt > 0 || in.Kind == snapshot || last < commit {
		return
	}
	if term, err := n.storage.Term(last); err == nil && term == in.Term {
		n.joinAt = last
	}
}

func (n *Node) finishJoining() error {
	if n.state.Voter || n.joinAt == 0 || n.verified < n.joinAt {
		return nil
	}
	if err := n.Store().Sync(); err != nil { // ASYNC_FLUSH has only written it
		return n.Store().Err()
	}
	n.logger.Info().Msg("this member has caught up, and votes from now on")
	n.state.Voter = true
	err := n.saveState()
	n.sendGreetings()
	return err
}
