package replica

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// Receive takes one message from another member.
func (n *Node) Receive(in Incoming) error {
	if in.Kind == greeting {
		return n.receiveGreeting(in)
	}
	if !n.state.admitted || in.Origin != n.state.Origin || in.Term == 0 {
		return nil
	}
	n.peers[in.From-1].hear(n.ticks)
	m := in.toRaft(n.id)
	switch current := in.Term >= n.state.Term; in.Kind {
	case forgotten:
		n.forgetProgress(in)
		return n.work()
	case vote, preVote, timeoutNow:
		// Raft cannot say no in term 0, when no member's log is shorter than another's anyway.
		if !n.state.Voter || in.Kind == timeoutNow && n.resigning || n.state.Term == 0 && in.Index < n.storage.last {
			return nil
		}
	case appendReply:
		if !in.Reject && in.Index > n.storage.last {
			return nil
		}
	case heartbeat:
		if current {
			m.Commit = new(n.trustedCommit(in))
		}
	case snapshot:
		if current && n.contradictsCommitted(in) {
			return n.startOver()
		}
		m.Snapshot = n.storage.snapshot(in.Index, in.LogTerm)
	case appending:
		if current && n.contradictsCommitted(in) {
			return n.startOver()
		}
		if current && len(in.batches) > 0 && n.log.Behind() {
			n.heardLeader()
			return nil
		}
	}
	n.arrived = in.batches
	_ = n.raft.Step(m) // it refuses only proposals and strangers
	err := n.work()
	n.arrived = nil
	if err == nil && in.Term == n.state.Term && (in.Kind == appending || in.Kind == heartbeat || in.Kind == snapshot) {
		n.heardLeader()
		n.noteJoining(in)
	}
	return err
}

// trustedCommit bounds a heartbeat's commit index. The leader trusts what this member told it
// before a restart, and a wipe or a power cut may have undone that, so it is asked to check again.
func (n *Node) trustedCommit(in Incoming) uint64 {
	verified := n.verified
	if in.Term > n.state.Term {
		verified = 0
	}
	if in.Commit > verified {
		n.post(in.From, envelope{Kind: forgotten, Term: in.Term})
	}
	return min(in.Commit, verified)
}

// forgetProgress makes the leader probe a member anew. Raft never lowers what a member has acknowledged,
// but it starts afresh with one that is removed and added. Nothing sees the step between, and it leaves the
// quorum as it is, because the group's size is odd.
func (n *Node) forgetProgress(in Incoming) {
	if n.termStart == 0 || in.Term != n.state.Term {
		return
	}
	if progress := n.progress(in.From); progress.Match == 0 || progress.State == tracker.StateSnapshot {
		return
	}
	for _, change := range []pb.ConfChangeType{pb.ConfChangeRemoveNode, pb.ConfChangeAddNode} {
		n.raft.ApplyConfChange(&pb.ConfChange{Type: &change, NodeId: &in.From})
	}
}

func (n *Node) progress(id ID) (found tracker.Progress) {
	n.raft.WithProgress(func(other ID, _ raft.ProgressType, progress tracker.Progress) {
		if other == id {
			found = progress
		}
	})
	return found
}

// contradictsCommitted reports whether the leader has other batches where this member has committed ones.
// That takes a majority that lost what it had acknowledged, as ASYNC_FLUSH allows in a power cut.
func (n *Node) contradictsCommitted(in Incoming) bool {
	committed := n.raft.BasicStatus().GetCommit()
	differs := func(index, term uint64) bool {
		if index > committed {
			return false
		}
		if own, err := n.storage.Term(index); err == nil {
			return own != term
		}
		later, _ := n.storage.Term(committed) // that batch has expired here, and terms never fall
		return term > later
	}
	for _, b := range in.batches {
		if differs(b.Index(), b.Term()) {
			return true
		}
	}
	return differs(in.Index, in.LogTerm)
}

func (n *Node) startOver() error {
	n.logger.Error().Msg("the replica group has lost batches that this member knew as committed: it drops its data and copies the leader's")
	n.state.Voter = false
	if err := n.saveState(); err != nil {
		return err
	}
	return n.reopen(n.folder.Wipe)
}

// SnapshotSent reports the end of an Outgoing for which IsSnapshot was true.
func (n *Node) SnapshotSent(to ID, delivered bool) {
	status := raft.SnapshotFailure
	if delivered {
		status = raft.SnapshotFinish
	}
	n.raft.ReportSnapshot(to, status)
}
