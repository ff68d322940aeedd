package replica

import (
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/rocketlet/rocketlet/store"
)

// heldReplies are messages that promise the log up to index.
type heldReplies struct {
	index    uint64
	messages []*pb.Message
}

// errReopened ends the work on a Ready that belongs to the store before.
var errReopened = errors.New("the store was opened again")

// Advance proposes what the store has written, and sends the replies for what it has made durable.
func (n *Node) Advance() error {
	if err := n.Store().Err(); err != nil {
		return err
	}
	// A leader's moves are flushed by whoever made them. On a full disk the store tries again at its own pace: each try leads back here.
	if (!n.tenure.Leading || n.resigning || n.yielding) && !n.Store().DiskFull() {
		n.Store().Flush()
	}
	if written := n.log.Written(); n.termStart > 0 && written > n.storage.last {
		proposal := &pb.Message{Type: pb.MsgProp.Enum(), From: &n.id, Entries: entries(0, written-n.storage.last, 0)}
		if err := n.raft.Step(proposal); err != nil {
			return fmt.Errorf("a written batch cannot be proposed: %w", err)
		}
	}
	if err := n.work(); err != nil {
		return err
	}
	n.handOver()
	return n.work()
}

// work does what Raft asks for, until it asks for nothing.
func (n *Node) work() error {
	for {
		err := n.releaseReplies()
		if err == nil && !n.raft.HasReady() {
			return nil
		}
		if err == nil {
			err = n.handleReady(n.raft.Ready())
		}
		if err != nil && !errors.Is(err, errReopened) {
			return err
		}
	}
}

func (n *Node) handleReady(ready raft.Ready) error {
	deposed := n.termStart > 0 && ready.SoftState != nil && ready.RaftState != raft.StateLeader
	if deposed {
		n.log.Abandon() // at once, since the disk may keep saveVote waiting
	}
	if err := n.saveVote(ready.HardState); err != nil {
		return err
	}
	for _, m := range ready.Messages {
		// A vote promises only what saveVote has saved, so it need not wait for the log.
		m.Responses = slices.DeleteFunc(m.Responses, func(reply *pb.Message) bool {
			if kind := reply.GetType(); kind != pb.MsgVoteResp && kind != pb.MsgPreVoteResp {
				return false
			}
			n.deliver(reply)
			return true
		})
	}
	if deposed {
		n.logger.Warn().Uint64("term", n.state.Term).Msg("this broker no longer leads its replica group")
		return n.reopenFor(nil)
	}
	// The store comes first, so that a leader's first batch is there before it is sent.
	for _, m := range ready.Messages {
		if m.GetTo() == raft.LocalApplyThread {
			n.commit(m)
		} else if m.GetTo() == raft.LocalAppendThread {
			if err := n.append(m); err != nil {
				return err
			}
		}
	}
	for _, m := range ready.Messages {
		if !raft.IsLocalMsgTarget(m.GetTo()) {
			n.send(m)
		}
	}
	return nil
}

func (n *Node) reopenFor(rewrite func() error) error {
	if err := n.reopen(rewrite); err != nil {
		return err
	}
	return errReopened
}

func (n *Node) saveVote(hard *pb.HardState) error {
	if raft.IsEmptyHardState(hard) || hard.GetTerm() == n.state.Term && hard.GetVote() == n.state.Vote {
		return nil
	}
	if hard.GetTerm() != n.state.Term {
		n.verified, n.joinAt = 0, 0
	}
	n.state.Term, n.state.Vote = hard.GetTerm(), hard.GetVote()
	n.awaitElection()
	return n.saveState()
}

// append gives the store the entries that it does not have.
func (n *Node) append(m *pb.Message) error {
	if m.Snapshot != nil {
		return n.install(m)
	}
	for _, entry := range m.Entries {
		switch index := entry.GetIndex(); {
		case index <= n.storage.last:
			return n.cut(index)
		case n.termStart > 0: // proposed by Advance, so it is there
		case len(n.arrived) > 0:
			if err := n.log.Follow(n.arrived[uint64(len(n.arrived))-1-(lastIndex(m.Entries)-index)]); err != nil {
				return err
			}
		default:
			if err := n.beginTerm(entry); err != nil {
				return err
			}
		}
		n.storage.last = entry.GetIndex()
	}
	n.replies = append(n.replies, heldReplies{n.storage.last, m.Responses})
	return nil
}

func lastIndex(entries []*pb.Entry) uint64 { return entries[len(entries)-1].GetIndex() }

func (n *Node) beginTerm(first *pb.Entry) error {
	n.termStart, n.movedAt = first.GetIndex(), n.ticks
	for i := range n.peers {
		n.peers[i].goal, n.peers[i].goalTick = 0, n.ticks
	}
	err := n.log.BeginTerm(first.GetTerm())
	if errors.Is(err, store.ErrDiskFull) {
		return n.reopenFor(nil)
	}
	return err
}

// cut drops the batches from index on, which an earlier leader never got committed. The leader sends its own again.
func (n *Node) cut(index uint64) error {
	if index > n.log.Written() {
		return n.reopenFor(nil)
	}
	position, err := n.log.Cursor().Position(index)
	if err != nil {
		return err
	}
	n.logger.Info().Uint64("batches", n.storage.last+1-index).Msg("dropping batches that the replica group never committed")
	return n.reopenFor(func() error { return n.folder.Cut(position) })
}

func (n *Node) install(m *pb.Message) error {
	if err := n.reopen(n.folder.Install); err != nil {
		return err
	}
	n.logger.Info().Uint64("batch", n.storage.last).Msg("installed a copy of the leader's store")
	for _, reply := range m.Responses {
		if reply.GetTo() != n.id {
			n.deliver(reply)
		}
	}
	return errReopened
}

func (n *Node) commit(m *pb.Message) {
	n.committed = lastIndex(m.Entries)
	n.log.Commit(n.committed)
	for _, reply := range m.Responses {
		n.deliver(reply)
	}
	// With its own first batch, everything before it is committed, so the core finds a state that stands.
	if n.termStart > 0 && n.committed >= n.termStart && !n.tenure.Leading && !n.resigning {
		n.logger.Info().Uint64("term", n.state.Term).Msg("this broker leads its replica group")
		n.log.AllowMoves(true)
		n.begin(Tenure{Store: n.Store(), Leading: true, Term: n.state.Term})
		n.sendGreetings()
	}
}

func (n *Node) releaseReplies() error {
	count, durable := 0, n.log.Durable()
	for ; count < len(n.replies) && n.replies[count].index <= durable; count++ {
		for _, reply := range n.replies[count].messages {
			n.deliver(reply)
		}
	}
	n.replies = slices.Delete(n.replies, 0, count)
	return n.finishJoining()
}

func (n *Node) deliver(m *pb.Message) {
	if m.GetTo() == n.id {
		_ = n.raft.Step(m) // it refuses only proposals and strangers
		return
	}
	if m.GetType() == pb.MsgAppResp && !m.GetReject() && m.GetTerm() == n.state.Term {
		n.verified = max(n.verified, m.GetIndex())
	}
	n.send(m)
}

func (n *Node) send(m *pb.Message) {
	if p := &n.peers[m.GetTo()-1]; m.GetType() == pb.MsgApp && len(m.Entries) == 0 {
		// Raft announces every commit at once. Only checkpoints wait for that here, so once a tick is enough.
		if p.announced {
			return
		}
		p.announced = true
	}
	e := envelopeOf(m)
	if e.Kind == heartbeat {
		e.Hint = n.committed // its Commit goes only as far as the member's own log
	}
	n.post(m.GetTo(), e)
}

func (n *Node) post(to ID, e envelope) {
	e.Origin = n.state.Origin
	n.options.Send(Outgoing{To: to, envelope: e, log: n.log})
}
