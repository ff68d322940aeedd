package metrics

import "github.com/rocketlet/rocketlet/api"

func (s *scrape) replication(r *api.Replication) {
	if r == nil {
		return
	}
	roles := s.gauge("rocketlet_replica_role", "1 for the role that this member has.", "member", "role").fixed()
	for _, role := range []api.Role{api.Leader, api.Follower, api.Candidate, api.Joining} {
		roles.add(oneIf(r.Role == role), r.Self, string(role))
	}
	s.gauge("rocketlet_replica_has_leader", "1 while this member knows a leader.").add(oneIf(r.Leader != ""))
	s.gauge("rocketlet_replica_term", "The term, which rises with each election.").add(int64(r.Term))
	s.gauge("rocketlet_replica_commit_index", "The last batch that this member knows a majority to have.").add(int64(r.Commit))
	for _, m := range r.Members {
		s.gauge("rocketlet_replica_reachable", "1 while a member is heard from.", "member").fixed().add(oneIf(m.Reachable), m.ID)
		s.gauge("rocketlet_replica_lag_batches", "The batches that a member lacks.", "member").fixed().add(int64(m.LagBatches), m.ID)
		s.gauge("rocketlet_replica_lag_seconds", "How long ago a member last had all that the leader had.", "member").fixed().addFloat(float64(m.LagMillis)/1000, m.ID)
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
