// Package store keeps a broker's data: queues of messages, and an ordered table
// of keys and values for everything else. The truth is the last checkpoint plus
// the log after it.
//
// A caller changes the store in three steps:
//
//  1. Update decides and applies a move. It is visible to later moves at once,
//     and recovery takes it whole or not at all.
//  2. Flush starts committing everything that has been decided.
//  3. Notify or Await tells when the position that Update returned is
//     committed. Only then may the move be acknowledged. Queues show readers
//     only committed messages.
//
// In a replica group the store is opened through a MemberFolder, and its MemberLog
// decides what is committed.
//
// Lock order: checkpointing, syncing, writing, sequencer, then any one of the
// directory, a queue, the segment list, a segment's keys and the waiters.
package store

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

// Durability says when a move counts as committed.
type Durability int

const (
	// SyncFlush commits after fsync, shared by all the moves that are waiting.
	SyncFlush Durability = iota
	// AsyncFlush commits after write: a power cut may lose the tail.
	AsyncFlush
	// Throwaway never syncs, and leaves no checkpoint on Close.
	Throwaway
)

// MaxSegmentSize is the default and the largest size at which a segment is sealed.
const MaxSegmentSize = 128 << 20

// Options configure Open. Only Dir is required.
type Options struct {
	Dir         string
	FS          vfs.FS
	Durability  Durability
	SegmentSize int64
	Now         func() time.Time
	Logger      zerolog.Logger
	// Manual starts no background work: the caller runs Sync and Checkpoint.
	Manual bool
	// Exchange runs where a Manual store would wait for its replica group, until it returns false.
	Exchange func() bool
}

// Store is safe for concurrent use.
type Store struct {
	options  Options
	folder   folder
	lock     io.Closer
	segments segmentList
	queues   directory
	slots    slotCache
	saved    checkpointDB
	// salvaging lets the replay of a repair go on past what is lost.
	salvaging bool
	member    *MemberLog // nil outside a replica group

	sequencer sync.Mutex
	tx        Tx
	table     table
	log       logTail

	writer       writer
	pacer        pacer
	commits      commits
	checkpointer checkpointer

	failure    atomic.Pointer[error]
	failed     chan struct{}
	closing    chan struct{}
	closeOnce  sync.Once
	background sync.WaitGroup
}

func newStore(options Options) *Store {
	if options.FS == nil {
		options.FS = vfs.Default
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.SegmentSize <= 0 || options.SegmentSize > MaxSegmentSize {
		options.SegmentSize = MaxSegmentSize
	}
	s := &Store{
		options: options,
		folder:  folder{fs: options.FS, dir: options.Dir, durable: options.Durability != Throwaway},
		failed:  make(chan struct{}),
		closing: make(chan struct{}),
	}
	s.tx.store = s
	s.saved = checkpointDB{folder: s.folder, fs: checkpointFS{FS: options.FS, store: s}, logger: options.Logger, manual: options.Manual}
	s.table = newTable(&s.saved)
	s.queues.store, s.queues.topics = s, map[string]topicQueues{}
	s.writer.wanted = make(chan struct{}, 1)
	s.checkpointer.wanted = make(chan struct{}, 1)
	return s
}

// Open locks the folder, creating it if need be, and recovers what it holds.
func Open(options Options) (*Store, error) {
	s := newStore(options)
	var err error
	if s.lock, err = s.folder.claim(); err != nil {
		return nil, err
	}
	if err := s.folder.refuseMember(); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	if err := s.start("Restore a backup, or run `rocketlet store repair`"); err != nil {
		return nil, err
	}
	return s, nil
}

// start recovers a store whose folder is locked, or else releases it. The remedy is for damage.
func (s *Store) start(remedy string) error {
	err := s.folder.finishRewrite()
	if err == nil {
		err = s.recover()
	}
	if errors.Is(err, ErrCorrupt) {
		err = fmt.Errorf("%w. %s", err, remedy)
	}
	if err != nil {
		return errors.Join(err, s.release())
	}
	s.saved.fs.patient.Store(true)
	if !s.options.Manual {
		s.background.Go(s.syncLoop)
		s.background.Go(s.checkpointLoop)
		if s.options.Durability == SyncFlush {
			s.background.Go(s.watchSyncs)
		}
	}
	return nil
}

// Close commits and checkpoints everything, then frees the folder.
func (s *Store) Close() error {
	err := ErrClosed
	s.closeOnce.Do(func() {
		close(s.closing)
		s.background.Wait()
		err = nil
		if s.folder.durable && s.Err() == nil {
			// A follower refuses this, and rightly: its leader goes on in the same segment.
			_, _ = s.Update(func(tx *Tx) error { tx.Roll(); return nil })
			if err = s.Checkpoint(); errors.Is(err, ErrUncommitted) {
				err = nil
			}
		}
		s.fail(ErrClosed)
		err = errors.Join(err, s.release())
	})
	return err
}

func (s *Store) release() error {
	s.checkpointer.mu.Lock()
	defer s.checkpointer.mu.Unlock()
	return errors.Join(s.writer.close(), s.segments.close(), s.saved.close(), s.lock.Close())
}

// Err returns why the store has stopped committing, or nil.
func (s *Store) Err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Failed is closed when Err stops being nil.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// fail stops all commits for good: memory may now be ahead of what the disk will ever hold.
func (s *Store) fail(cause error) {
	err, intended := cause, errors.Is(cause, ErrClosed) || errors.Is(cause, ErrNotLeader)
	if !intended {
		err = fmt.Errorf("%w: %w", ErrFailed, cause)
	}
	if !s.failure.CompareAndSwap(nil, &err) {
		return
	}
	if !intended {
		s.options.Logger.Error().Err(cause).Msg("the store has failed and acknowledges nothing more")
	}
	close(s.failed)
	s.commits.wakeAll()
}

func signal(wanted chan<- struct{}) {
	select {
	case wanted <- struct{}{}:
	default:
	}
}
