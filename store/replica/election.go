package replica

import (
	"go.etcd.io/raft/v3"
)

// Raft is ticked only on the leader. The others' timer is here, so that a member which must not
// vote never stands, a broken connection starts an election early, and a simulation can repeat itself.
const (
	heartbeatTicks = 2
	// electionTicks of silence end a leader's hold on a follower. A leader steps down after one to two times that.
	electionTicks = 16
	// retryTicks separate the polls of a member that finds no support.
	retryTicks  = 3
	spreadTicks = 5
	maxBackOff  = 3
)

type electionTimer struct {
	left        int // ticks until this member stands
	leaderLeft  int // ticks until it would support another
	candidacies int // since it last heard a leader
}

// Tick moves the member's time on.
func (n *Node) Tick() error {
	n.ticks++
	for i := range n.peers {
		n.peers[i].announced = false
	}
	n.greet()
	if n.termStart > 0 {
		n.measureLag()
		// A leader whose disk takes nothing falls silent, so that another is elected.
		if !n.Store().Stalled() && !n.Store().DiskFull() {
			n.raft.Tick()
		}
		return n.work()
	}
	if n.timer.leaderLeft--; n.timer.leaderLeft <= 0 {
		_ = n.raft.ForgetLeader() // it cannot fail
	}
	if n.timer.left--; n.timer.left <= 0 && n.state.Voter && !n.resigning && !n.Store().DiskFull() {
		n.timer.left = retryTicks + n.options.Random(spreadTicks)
		_ = n.raft.Campaign() // nor can this
	}
	return n.work()
}

func (n *Node) heardLeader() {
	n.timer = electionTimer{left: electionTicks + 1 + n.options.Random(spreadTicks), leaderLeft: electionTicks}
}

// awaitElection gives a new term time to find its leader, and more each time, for the sake of slow disks.
func (n *Node) awaitElection() {
	n.timer.left = electionTicks/2<<min(n.timer.candidacies, maxBackOff) + n.options.Random(spreadTicks)
	n.timer.candidacies++
}

// suspectLeader stands soon. That is harmless if the leader is well, since a poll comes first and its other followers say no.
func (n *Node) suspectLeader() {
	n.timer.left, n.timer.leaderLeft = 2+n.options.Random(spreadTicks), 0
}

// Disconnected reports that a member's connection has ended, as it does at once when its process dies.
func (n *Node) Disconnected(from ID) {
	n.peers[from-1].heardUntil = 0
	if n.raft.BasicStatus().Lead == from {
		n.suspectLeader()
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
	if !n.resigning || n.termStart == 0 || n.committed < max(n.lastMove, n.termStart) {
		return
	}
	if next := n.successor(); next != raft.None && n.raft.BasicStatus().LeadTransferee == raft.None {
		n.raft.TransferLeader(next)
	}
}

// successor is the reachable voter with the longest log.
func (n *Node) successor() (best ID) {
	for i, p := range n.peers {
		id := ID(i + 1)
		if id != n.id && p.reachable(n.ticks) && p.role != Joining && (best == raft.None || n.progress(id).Match > n.progress(best).Match) {
			best = id
		}
	}
	return best
}
