package replica

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/rocketlet/rocketlet/store"
)

const (
	// A follower has at most maxInFlight messages of about messageBytes on their way to its disk.
	maxInFlight  = 16
	messageBytes = 1 << 20
	// maxEntryBytes is Raft's own limit, on entries that carry no data: about a thousand of them.
	maxEntryBytes = 8 << 10
	maxEntries    = 1024
)

// storage is the store's log as raft.Storage.
type storage struct {
	log   *store.MemberLog
	state *state
	last  uint64 // that Raft has handed over; a leader's store runs ahead of it
	// inherited is the last batch from before the group. A repair may have left gaps in the indexes up to it.
	inherited uint64
}

func (s *storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	return &pb.HardState{Term: new(s.state.Term), Vote: new(s.state.Vote), Commit: new(s.committed())}, s.members(), nil
}

func (s *storage) members() *pb.ConfState {
	members := &pb.ConfState{}
	for i := range s.state.Members {
		members.Voters = append(members.Voters, ID(i+1))
	}
	return members
}

// base is the batch up to which another member can get the log only as a snapshot. Once batches
// have expired, it holds the oldest one back, since Raft needs the term before its first.
func (s *storage) base() uint64 {
	if first := s.log.First(); first > 1 {
		return max(first, s.inherited)
	}
	return s.inherited
}

// committed is what a member can be sure of when it starts.
func (s *storage) committed() uint64 { return max(s.log.Checkpointed(), s.base()) }

func (s *storage) FirstIndex() (uint64, error) { return s.base() + 1, nil }

func (s *storage) LastIndex() (uint64, error) { return s.last, nil }

func (s *storage) Term(index uint64) (uint64, error) {
	if index > s.last {
		return 0, raft.ErrUnavailable
	}
	stretch, found := s.log.StretchOf(index)
	if !found && (index > 0 || s.base() > 0) {
		return 0, raft.ErrCompacted
	}
	return stretch.Term, nil
}

// Entries sizes its answer by the mean batch of the segment, and reads no disk.
func (s *storage) Entries(from, to, _ uint64) ([]*pb.Entry, error) {
	stretch, found := s.log.StretchOf(from)
	if !found {
		return nil, raft.ErrCompacted
	}
	fitting := messageBytes * (stretch.Last + 1 - stretch.First) / uint64(max(stretch.Bytes, 1))
	return entries(from, min(to-from, stretch.Last+1-from, max(fitting, 1), maxEntries), stretch.Term), nil
}

func entries(from, count, term uint64) []*pb.Entry {
	made := make([]*pb.Entry, count)
	for i := range made {
		made[i] = &pb.Entry{Term: &term, Index: new(from + uint64(i))}
	}
	return made
}

// Snapshot only names the checkpoint. What is sent is the one that is there by then.
func (s *storage) Snapshot() (*pb.Snapshot, error) {
	index := s.log.Checkpointed()
	term, err := s.Term(index)
	if err != nil || index == 0 || index < s.base() {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return s.snapshot(index, term), nil
}

func (s *storage) snapshot(index, term uint64) *pb.Snapshot {
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: &index, Term: &term, ConfState: s.members()}}
}
