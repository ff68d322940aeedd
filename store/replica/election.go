package replica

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
	n.checkRoom()
	n.greet()
	if n.termStart > 0 && n.Store().Stalled() {
		n.logger.Error().Msg("the disk has stalled, so this broker gives up the lead of its replica group")
		return n.reopen(nil)
	}
	if n.termStart > 0 {
		n.measureLag()
		n.watchGroup()
		// A leader that can write nothing cannot hand over either. It falls silent, so that another is elected.
		if !n.Store().DiskFull() {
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
