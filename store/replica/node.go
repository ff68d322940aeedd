// Package replica keeps one store on three or five machines, in the order that etcd's raft decides.
//
// The store's log is Raft's storage, and an entry is a batch. Raft sees only each entry's term and
// index: the bytes go from the leader's log file to the follower's, and are kept nowhere else.
// Every member applies a batch when it appends it. To take batches back, a member closes its
// store, cuts the log and recovers, which works because a checkpoint covers only what is committed.
//
// Node is the member's logic, with no clock, network or goroutine. Member runs one for real.
// Whoever drives a Node calls, from one goroutine:
//
//  1. Tick at a steady rate, and Receive for each message.
//  2. Advance after those, and whenever Progressed is ready.
//  3. Close after any error.
package replica

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/rs/zerolog"
	"go.etcd.io/raft/v3"

	"github.com/rocketlet/rocketlet/store"
)

// ID is a member's place among the sorted names of its group, from 1.
type ID = uint64

// Tenure is a stretch of time in which a member has one role and one open store. Only a leader's store takes moves.
type Tenure struct {
	Store   *store.Store
	Leading bool
	Term    uint64
}

// NodeOptions configure OpenNode.
type NodeOptions struct {
	Group   string
	Members []string // sorted
	Self    string
	Store   store.Options
	// Send must not block, and may lose messages.
	Send func(Outgoing)
	// Serve begins a tenure, and must not wait for a commit. Once end returns, nothing may use the store.
	Serve func(Tenure) (end func())
	// MinFreeBytes is the room on the disk below which a member asks for no more sends. It may be nil.
	MinFreeBytes func() int64
	// Random spreads elections out. It defaults to rand.IntN.
	Random func(n int) int
}

// Node is one member of a group.
type Node struct {
	options NodeOptions
	logger  zerolog.Logger
	id      ID
	folder  *store.MemberFolder
	state   state
	peers   []peer // by ID less one
	ticks   int
	// witnesses has the terms of the group's members, as they told them while this one was waiting to join.
	witnesses map[ID]uint64
	// resigning is set once the member is on its way out.
	resigning bool

	run
}

// run is what lasts only as long as the store stays open.
type run struct {
	log     *store.MemberLog
	storage *storage
	raft    *raft.RawNode
	tenure  Tenure
	end     func()

	arrived   []store.Batch // of the message that Raft is looking at
	replies   []heldReplies
	committed uint64
	termStart uint64 // the leader's first batch, or 0 on any other member
	verified  uint64 // how far this run has told this term's leader that the logs match
	joinAt    uint64 // the batch that makes a joining member a voter, once known
	toldLag   uint64 // the term whose leader has told this run its lag
	timer     electionTimer

	// On the leader.
	seenCommitted uint64
	movedAt       int    // the last tick at which nothing waited, or something was committed
	yielding      bool   // to a member whose disk has room
	lastMove      uint64 // before a hand-over
}

// OpenNode locks and recovers the member's folder, and begins a tenure as a follower.
func OpenNode(options NodeOptions) (*Node, error) {
	if options.Random == nil {
		options.Random = rand.IntN
	}
	n := &Node{options: options, logger: options.Store.Logger, id: ID(slices.Index(options.Members, options.Self) + 1),
		peers: make([]peer, len(options.Members)), witnesses: map[ID]uint64{}}
	var err error
	if n.folder, err = store.LockMemberFolder(options.Store); err != nil {
		return nil, err
	}
	if err = n.loadState(); err == nil {
		err = n.open()
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) open() (err error) {
	n.run = run{}
	if n.log, err = n.folder.Open(); err != nil {
		return err
	}
	n.storage = &storage{log: n.log, state: &n.state, last: n.log.Written()}
	if !n.state.admitted {
		n.state.Origin = n.log.Fingerprint()
		n.state.Term, _ = n.storage.Term(n.storage.last)
		n.state.Founded = n.state.Term
	}
	n.storage.inherited = n.log.LastUpTo(n.state.Founded)
	n.committed = n.storage.committed()
	n.raft, err = raft.NewRawNode(&raft.Config{
		ID: n.id, Storage: n.storage, Applied: n.committed, Logger: raftLogger{n.logger},
		ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks, CheckQuorum: true, PreVote: true,
		AsyncStorageWrites: true, DisableProposalForwarding: true,
		MaxSizePerMsg: maxEntryBytes, MaxInflightMsgs: maxInFlight,
	})
	if err == nil {
		n.suspectLeader()
		n.begin(Tenure{Store: n.log.Store()})
	}
	return err
}

func (n *Node) begin(next Tenure) {
	n.endTenure()
	n.tenure = next
	n.end = n.options.Serve(next)
}

func (n *Node) endTenure() {
	if n.end != nil {
		n.end()
		n.tenure, n.end = Tenure{}, nil
	}
}

// reopen closes the store as a crash would, lets rewrite change its files, and starts again as a follower.
func (n *Node) reopen(rewrite func() error) error {
	n.log.Abandon()
	if err := n.closeStore(); err != nil {
		return err
	}
	if rewrite != nil {
		if err := rewrite(); err != nil {
			return err
		}
	}
	return n.open()
}

func (n *Node) closeStore() error {
	if n.endTenure(); n.log == nil {
		return nil
	}
	s := n.log.Store()
	n.log = nil
	failure, err := s.Err(), s.Close()
	if errors.Is(failure, store.ErrNotLeader) {
		return nil // a checkpoint that was cut short has nothing to report
	}
	return cmp.Or(failure, err)
}

// Close ends the tenure and frees the folder.
func (n *Node) Close() error { return errors.Join(n.closeStore(), n.folder.Close()) }

// Store returns the store that is open now.
func (n *Node) Store() *store.Store { return n.log.Store() }

// Progressed is ready when the store has something for Advance.
func (n *Node) Progressed() <-chan struct{} { return n.log.Progressed() }

// raftLogger keeps the library's chatter out of sight. It panics only on a broken invariant.
type raftLogger struct{ zerolog.Logger }

func (l raftLogger) Debug(...any)                     {}
func (l raftLogger) Debugf(string, ...any)            {}
func (l raftLogger) Info(v ...any)                    { l.Print(v...) }
func (l raftLogger) Infof(format string, v ...any)    { l.Printf(format, v...) }
func (l raftLogger) Warning(v ...any)                 { l.Print(v...) }
func (l raftLogger) Warningf(format string, v ...any) { l.Printf(format, v...) }
func (l raftLogger) Error(v ...any)                   { l.Errorf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Errorf(format string, v ...any)   { l.Logger.Error().Msgf(format, v...) }
func (l raftLogger) Fatal(v ...any)                   { l.Panic(v...) }
func (l raftLogger) Fatalf(format string, v ...any)   { l.Panicf(format, v...) }
func (l raftLogger) Panic(v ...any)                   { panic(fmt.Sprint(v...)) }
func (l raftLogger) Panicf(format string, v ...any)   { panic(fmt.Sprintf(format, v...)) }
