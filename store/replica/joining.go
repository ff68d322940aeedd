package replica

import (
	"fmt"
	"maps"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
)

// A folder without state may be new, or may have been wiped after it voted and acknowledged batches. So its member
// founds the group only if every other member is new too and holds the same data. Otherwise it joins without a vote,
// and gets one when it has all that is committed. Before it joins, it takes the highest term from as many others as
// make a majority: one of them was in any majority that it was in, so it cannot help a leader that it helped to depose.
const (
	greetingTicks = 10
	// joinAfterTicks outlasts the votes and acknowledgements that were on their way when the folder was lost.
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

// begun reports whether this member's group has held an election.
func (n *Node) begun() bool {
	return n.state.admitted && (!n.state.Voter || n.state.Term > n.state.Founded)
}

func (n *Node) sendGreetings() {
	for i := range n.peers {
		lag := n.peers[n.id-1].lag
		if n.termStart > 0 {
			lag = n.peers[i].lag // only the leader knows it, so it tells each its own
		}
		if to := ID(i + 1); to != n.id {
			n.post(to, envelope{Kind: greeting, Role: n.role(), Begun: n.begun(), Crowded: n.peers[n.id-1].crowded,
				Term: n.state.Term, LogTerm: n.state.Founded, Index: lag.batches, Hint: lag.ticks})
		}
	}
}

func (n *Node) receiveGreeting(in Incoming) error {
	p := &n.peers[in.From-1]
	p.hear(n.ticks)
	p.role, p.greeted, p.begun, p.origin, p.crowded = in.Role, true, in.Begun, in.Origin, in.Crowded
	if told := (lag{in.Index, in.Hint}); in.Role == Leader && in.Term >= n.state.Term {
		n.peers[n.id-1].lag, p.lag, n.toldLag = told, lag{}, in.Term
	} else if n.termStart == 0 {
		p.lag = told
	}
	if n.state.admitted {
		return nil
	}
	if in.Begun || in.Role != Joining {
		n.witnesses[in.From] = max(n.witnesses[in.From], in.Term)
	}
	switch {
	case in.Begun && n.state.Origin != 0 && n.state.Origin != in.Origin:
		return fmt.Errorf("the data folder holds messages that are not those of the running group %s: empty it, and this member copies the group's data", n.options.Group)
	case in.Begun && n.ticks >= joinAfterTicks && len(n.witnesses) > len(n.peers)/2:
		n.logger.Info().Msg("joining the replica group, with no vote until this member has caught up")
		n.state.Origin, n.state.Founded = in.Origin, in.LogTerm
		n.state.Term = max(n.state.Term, slices.Max(slices.Collect(maps.Values(n.witnesses))))
		// Raft learns a term only from a message, and a follower does nothing else with this one.
		_ = n.raft.Step(&pb.Message{Type: pb.MsgHeartbeatResp.Enum(), From: &in.From, Term: new(n.state.Term)})
	case n.allAreNew():
		n.logger.Info().Strs("members", n.options.Members).Msg("founding the replica group")
		n.state.Voter = true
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
	if n.state.Voter || n.joinAt == 0 || min(n.verified, n.log.Synced()) < n.joinAt {
		return nil
	}
	n.logger.Info().Msg("this member has caught up, and votes from now on")
	n.state.Voter = true
	err := n.saveState()
	n.sendGreetings()
	return err
}
