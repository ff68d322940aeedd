package replica

import (
	"fmt"
	"strings"
	"time"

	"go.etcd.io/raft/v3"
)

// TickInterval is how often Member calls Tick.
const TickInterval = 50 * time.Millisecond

// Role is what a member does in its group.
type Role uint8

// The roles.
const (
	Joining Role = iota // it has no vote yet
	Follower
	Candidate // it knows no leader
	Leader
)

func (r Role) String() string { return [...]string{"joining", "follower", "candidate", "leader"}[r] }

// peer is what a member knows of another, or of itself.
type peer struct {
	heardUntil     int // the tick at which it counts as out of reach
	greeted, begun bool
	crowded        bool
	origin         uint64
	role           Role
	lag            lag

	// On the leader.
	announced bool   // of a commit, in this tick
	goal      uint64 // the leader's last batch at goalTick
	goalTick  int
	hadAll    int // the latest tick whose batches it is known to have
}

type lag struct{ batches, ticks uint64 }

func (p *peer) hear(now int)           { p.heardUntil = now + 3*greetingTicks }
func (p *peer) reachable(now int) bool { return now < p.heardUntil }

func (n *Node) measureLag() {
	for i := range n.peers {
		p, match := &n.peers[i], n.progress(ID(i+1)).Match
		if match >= p.goal {
			p.hadAll, p.goal, p.goalTick = p.goalTick, n.storage.last, n.ticks
		}
		if p.lag = (lag{}); match < n.storage.last && ID(i+1) != n.id {
			p.lag = lag{n.storage.last - match, uint64(max(n.ticks-p.hadAll-1, 0))}
		} else {
			p.hadAll = n.ticks
		}
	}
}

// Status is one member's view of its group.
type Status struct {
	Self    ID
	Term    uint64
	Leader  ID // 0 if there is none
	Commit  uint64
	Last    uint64
	Members []MemberStatus // by ID less one
	// CaughtUp means that this member leads, or that its leader has found it to be within a second.
	CaughtUp bool

	admitted bool
	begun    bool // some member has seen an election
}

// MemberStatus is what is known of one member. For one out of reach, the role is the last that was heard.
type MemberStatus struct {
	Name             string
	Address, Console string // set by Member
	Role             Role
	Reachable        bool
	// OtherData means that its store did not start from the same data as this member's.
	OtherData bool
	// How far it is behind the leader.
	LagBatches uint64
	Lag        time.Duration
}

func (n *Node) role() Role {
	switch {
	case n.tenure.Leading:
		return Leader
	case !n.state.Voter:
		return Joining
	case n.termStart > 0 || n.raft.BasicStatus().Lead == raft.None:
		return Candidate
	default:
		return Follower
	}
}

// Status describes the group as of now.
func (n *Node) Status() Status {
	s := Status{begun: n.begun(), Self: n.id, Term: n.state.Term, Commit: n.committed, Last: n.storage.last, admitted: n.state.admitted}
	if lead := n.raft.BasicStatus().Lead; lead != n.id || n.tenure.Leading {
		s.Leader = lead
	}
	s.CaughtUp = n.tenure.Leading || s.Leader != raft.None && n.toldLag == s.Term && n.peers[n.id-1].lag.ticks <= closeTicks
	for i, p := range n.peers {
		m := MemberStatus{Name: n.options.Members[i], Role: p.role, Reachable: p.reachable(n.ticks),
			OtherData:  p.greeted && p.origin != n.state.Origin && (p.origin != 0 || p.begun || !n.state.admitted),
			LagBatches: p.lag.batches, Lag: time.Duration(p.lag.ticks) * TickInterval}
		// Greetings are slower than Raft's own news.
		switch id := ID(i + 1); {
		case id == n.id:
			m.Role, m.Reachable = n.role(), true
		case id == s.Leader:
			m.Role = Leader
		case m.Role == Leader && s.admitted, m.Role == Candidate && s.Leader != raft.None:
			m.Role = Follower
		}
		s.Members, s.begun = append(s.Members, m), s.begun || p.begun
	}
	return s
}

// WhyNoLeader explains, for a status without a leader, what is missing.
func (s Status) WhyNoLeader() string {
	var away, other, joining []string
	for _, m := range s.Members {
		switch {
		case !m.Reachable:
			away = append(away, m.Name)
		case m.OtherData:
			other = append(other, m.Name)
		case m.Role == Joining:
			joining = append(joining, m.Name)
		}
	}
	list := func(names []string) string { return strings.Join(names, " and ") }
	switch size := len(s.Members); {
	case s.begun && len(joining) > size/2:
		return "the replica group has lost its majority for good: " + list(joining) + " have no data to vote with. Found it anew from a folder that has"
	case !s.admitted && s.begun && len(away) >= size/2:
		return fmt.Sprintf("this member has no data, and must hear from %d others before it joins: %s cannot be reached", size/2+1, list(away))
	case !s.admitted && s.begun:
		return "this member is about to join its replica group"
	case len(other) > 0:
		return "the replica group has no leader: the data of " + list(other) + " has another origin. A new group needs empty folders, or copies of one folder"
	case !s.admitted && len(away) > 0:
		return "the replica group has no leader: a new one starts once all its members have met, and " + list(away) + " cannot be reached"
	case len(away) > size/2:
		return fmt.Sprintf("the replica group has no majority: %s cannot be reached, and it needs %d of its %d members", list(away), size/2+1, size)
	case s.admitted && len(away) > 0 && len(away)+len(joining) > size/2:
		return fmt.Sprintf("the replica group has no majority: %s cannot be reached, and %s cannot vote before catching up", list(away), list(joining))
	default:
		return "the replica group is electing a leader"
	}
}
