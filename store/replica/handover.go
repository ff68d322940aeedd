package replica

import (
	"go.etcd.io/raft/v3"

	"github.com/rocketlet/rocketlet/store"
)

const (
	// stuckTicks without a commit, while batches wait, stay under the 3 s that clients wait for an answer.
	stuckTicks = 40
	// closeTicks is the lag up to which a member counts as caught up.
	closeTicks = 20
)

// checkRoom tells the others at once when this member's disk falls to its floor, or rises above it.
func (n *Node) checkRoom() {
	if n.options.MinFreeBytes == nil {
		return
	}
	free, err := n.Store().FreeBytes()
	if self, crowded := &n.peers[n.id-1], err == nil && free < n.options.MinFreeBytes(); crowded != self.crowded {
		self.crowded = crowded
		n.sendGreetings()
	}
}

// watchGroup tells a leader's store why it should take no sends, and yields to a member that has room if the leader has none.
func (n *Node) watchGroup() {
	if n.committed == n.storage.last || n.committed != n.seenCommitted {
		n.seenCommitted, n.movedAt = n.committed, n.ticks
	}
	roomy, crowded := 0, 0
	for i, p := range n.peers {
		if present := ID(i+1) == n.id || p.reachable(n.ticks); present && p.crowded {
			crowded++
		} else if present {
			roomy++
		}
	}
	majorityHasRoom := roomy > len(n.peers)/2
	switch {
	case n.ticks-n.movedAt >= stuckTicks:
		n.log.Hinder(store.ErrGroupStuck)
	case crowded > 0 && !majorityHasRoom:
		n.log.Hinder(store.ErrGroupCrowded)
	default:
		n.log.Hinder(nil)
	}

	next := n.successor()
	n.yielding = n.tenure.Leading && n.peers[n.id-1].crowded && majorityHasRoom && next != raft.None &&
		!n.peers[next-1].crowded && n.peers[next-1].lag.ticks <= closeTicks
	// Raft drops proposals during a transfer, so moves stay refused until it has ended.
	if n.tenure.Leading && !n.resigning && n.raft.BasicStatus().LeadTransferee == raft.None {
		n.lastMove = n.log.AllowMoves(!n.yielding)
	}
}

// Resign makes a leader take no more moves and hand over, and any member stand no more.
func (n *Node) Resign() {
	n.resigning = true
	n.lastMove = n.log.AllowMoves(false)
}

// Resigned reports whether there is nothing left to wait for after Resign.
func (n *Node) Resigned(wasLeading bool) bool {
	if n.termStart > 0 {
		return n.successor() == raft.None
	}
	return !wasLeading || n.raft.BasicStatus().Lead != raft.None
}

// handOver waits until every move is committed, so that its sender has an answer.
func (n *Node) handOver() {
	if !n.resigning && !n.yielding || n.termStart == 0 || n.committed < max(n.lastMove, n.termStart) {
		return
	}
	if next := n.successor(); next != raft.None && n.raft.BasicStatus().LeadTransferee == raft.None {
		n.raft.TransferLeader(next)
	}
}

// successor is the reachable voter with the longest log, among those with room if there are any.
func (n *Node) successor() (best ID) {
	for i, p := range n.peers {
		id := ID(i + 1)
		if id == n.id || !p.reachable(n.ticks) || p.role == Joining {
			continue
		}
		if best == raft.None || n.peers[best-1].crowded && !p.crowded || n.peers[best-1].crowded == p.crowded && n.progress(id).Match > n.progress(best).Match {
			best = id
		}
	}
	return best
}
