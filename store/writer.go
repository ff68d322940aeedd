package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// idleSyncInterval bounds how long a move that nobody flushed, or an AsyncFlush write, stays off the disk.
const idleSyncInterval = 250 * time.Millisecond

// writer takes sealed batches to the disk.
type writer struct {
	syncing sync.Mutex
	synced  atomic.Uint64 // index of the last batch known to be on disk
	wanted  chan struct{}

	writing  sync.Mutex
	segment  *segment
	file     vfs.File
	finished []vfs.File // of sealed segments, to be synced and closed
	taken    []*batch
	written  progress
	diskFull atomic.Bool
}

// progress is a stretch of the log on its way to being committed.
type progress struct {
	index    uint64
	end      int64
	arrivals []arrival
}

// Flush starts committing all moves so far. It never waits for an fsync.
func (s *Store) Flush() {
	if s.log.backlog.Load() == 0 {
		return
	}
	if s.options.Durability == SyncFlush {
		signal(s.writer.wanted)
		return
	}
	s.writer.writing.Lock()
	defer s.writer.writing.Unlock()
	_ = s.write() // a failure reaches waiters through Err; a full disk is tried again
}

// Sync writes and syncs all moves so far.
func (s *Store) Sync() error {
	w := &s.writer
	w.syncing.Lock()
	defer w.syncing.Unlock()
	s.pacer.syncs.Add(1)
	defer s.pacer.syncs.Add(1)

	w.writing.Lock()
	writeErr := s.write()
	done, active, finished := w.written, w.file, w.finished
	w.written.arrivals, w.finished = nil, nil
	w.writing.Unlock()

	var err error
	for _, file := range finished {
		err = errors.Join(err, s.folder.sync(file), file.Close())
	}
	if active != nil && done.index != w.synced.Load() {
		err = errors.Join(err, s.folder.sync(active))
	}
	if err != nil {
		// The kernel may have dropped the dirty pages, so a second fsync would prove nothing.
		s.fail(err)
	}
	if err := s.Err(); err != nil {
		return err
	}
	w.synced.Store(done.index)
	if s.member != nil {
		s.member.progressed.Wake()
	} else if s.options.Durability == SyncFlush {
		s.commits.publish(done)
	}
	if writeErr != nil {
		s.commits.nudge()
		return fmt.Errorf("%w: %w", ErrDiskFull, writeErr)
	}
	return nil
}

// DiskFull reports whether the last write found no room. It is tried again several times a second.
func (s *Store) DiskFull() bool { return s.writer.diskFull.Load() }

// write needs the writing lock. On a full disk it keeps what is left for the next call.
func (s *Store) write() error {
	w := &s.writer
	s.sequencer.Lock()
	s.log.seal()
	w.taken = append(w.taken[:0], s.log.unwritten...)
	err := s.Err()
	s.sequencer.Unlock()
	if err != nil || len(w.taken) == 0 {
		return err
	}

	count := 0
	for _, b := range w.taken {
		if err = s.writeBatch(b); err != nil {
			break
		}
		if w.written.index, w.written.end = b.header.index, b.end(); s.member != nil {
			s.member.wrote(b)
		} else {
			w.written.arrivals = append(w.written.arrivals, b.arrivals...)
		}
		s.log.backlog.Add(-int64(len(b.data)))
		count++
	}
	s.sequencer.Lock()
	s.log.unwritten = slices.Delete(s.log.unwritten, 0, count)
	s.sequencer.Unlock()
	for _, b := range w.taken[:count] {
		b.recycle()
	}
	clear(w.taken)

	full := isDiskFull(err)
	if wasFull := w.diskFull.Swap(full); full && !wasFull {
		s.options.Logger.Error().Err(err).Msg("the disk is full: nothing is acknowledged until there is room")
	}
	if err != nil && !full {
		s.fail(err)
	} else if s.member != nil {
		s.member.progressed.Wake()
	} else if s.options.Durability != SyncFlush {
		s.commits.publish(w.written)
		w.written.arrivals = w.written.arrivals[:0]
	}
	return err
}

func (s *Store) writeBatch(b *batch) error {
	w := &s.writer
	if w.segment != b.segment {
		file, err := s.createSegmentFile(b.segment)
		if err != nil {
			return err
		}
		if w.file != nil {
			w.finished = append(w.finished, w.file)
		}
		w.segment, w.file = b.segment, file
	}
	b.header.size, b.header.synced = int64(len(b.data)), w.synced.Load()
	b.header.encode(b.data)
	offset := b.header.position - b.segment.start()
	if _, err := w.file.WriteAt(b.data, offset); err != nil {
		return err
	}
	b.segment.readable.Store(offset + b.header.size)
	return nil
}

// createSegmentFile makes the name durable before any of its positions is
// handed out, so that no later start can use the number again.
func (s *Store) createSegmentFile(seg *segment) (vfs.File, error) {
	file, err := s.folder.fs.OpenReadWrite(seg.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	if err = s.folder.syncDir(s.folder.path(logDir)); err != nil {
		s.fail(err)
	} else if seg.file == nil {
		seg.file, err = openMapped(s.folder.fs, seg.path, segmentSpan)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s *Store) syncLoop() {
	idle := time.NewTicker(idleSyncInterval)
	defer idle.Stop()
	for {
		select {
		case <-s.closing:
			return
		case <-s.writer.wanted:
		case <-idle.C:
		}
		_ = s.Sync() // logged where it happens
	}
}

func (w *writer) close() (err error) {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.file != nil {
		w.finished = append(w.finished, w.file)
	}
	for _, file := range w.finished {
		err = errors.Join(err, file.Close())
	}
	w.file, w.finished = nil, nil
	return err
}
