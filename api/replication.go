package api

// Role is what a member does in its replica group.
type Role string

// The roles.
const (
	Leader    Role = "leader"
	Follower  Role = "follower"
	Candidate Role = "candidate"
	Joining   Role = "joining"
)

// Replication is one member's view of its replica group.
type Replication struct {
	Group    string    `json:"group"`
	Self     string    `json:"self"`
	Role     Role      `json:"role"` // A candidate knows no leader. A joining member has no vote until it has caught up.
	Term     uint64    `json:"term"` // It rises with each election.
	Leader   string    `json:"leader,omitempty"`
	NoLeader string    `json:"noLeader,omitempty"` // Why there is none.
	Commit   uint64    `json:"commitIndex"`        // The last batch that this member knows a majority to have.
	Last     uint64    `json:"lastIndex"`          // The last batch that it has.
	CaughtUp bool      `json:"caughtUp"`           // This member leads, or its leader has found it to be within a second.
	Members  []Replica `json:"members"`
}

// Replica is one broker of a replica group.
type Replica struct {
	ID         string `json:"id"`
	Address    string `json:"address"`           // As in dLegerPeers.
	Console    string `json:"console,omitempty"` // The address of its console, once it has been reached.
	Role       Role   `json:"role"`              // Of a member out of reach, the last that was heard.
	Reachable  bool   `json:"reachable"`
	LagBatches uint64 `json:"lagBatches"` // How far it is behind the leader, which knows best.
	LagMillis  int64  `json:"lagMillis"`  // How long ago it last had all that the leader had.
}

// Own returns the entry of the member whose view this is.
func (r *Replication) Own() (own Replica) {
	for _, m := range r.Members {
		if m.ID == r.Self {
			own = m
		}
	}
	return own
}

// Refusal says why this member, which does not lead, takes no work.
func (r *Replication) Refusal() string {
	switch r.Leader {
	case "":
		return r.NoLeader
	case r.Self:
		return "this broker is about to lead its replica group"
	}
	return "this broker is a follower in the replica group " + r.Group + ", which " + r.Leader + " leads: a client turns to the leader at its next route refresh"
}
