package store

import (
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// checkpointChanges is how many changed keys call for a checkpoint. Sealing a segment does too.
	checkpointChanges = 64 << 10
	checkpointRetry   = time.Second
)

type checkpointer struct {
	wanted         chan struct{}
	tableChanges   atomic.Int64
	unsavedKeyRuns atomic.Int64  // of sealed segments
	index          atomic.Uint64 // the last batch that the checkpoint covers
	exports        atomic.Int32  // while one runs, no segment is deleted

	mu         sync.Mutex
	unfinished *snapshot // kept for another try after a full disk
	sweptTo    int64
}

// checkpointHead says what a checkpoint covers.
//
//	index 8 | end position 8 | first retained position 8 | next segment number 8
//	then for each segment: start 8 | size 8 | oldest time 8 | newest time 8 | first index 8 | term 8
type checkpointHead struct {
	index       uint64
	end         int64
	start       int64
	nextSegment int64
	segments    []Segment
}

func (h *checkpointHead) encode() (data []byte) {
	fields := []int64{int64(h.index), h.end, h.start, h.nextSegment}
	for _, s := range h.segments {
		fields = append(fields, s.Start, s.Bytes, s.Oldest, s.Newest, int64(s.firstIndex), int64(s.term))
	}
	for _, field := range fields {
		data = be.AppendUint64(data, uint64(field))
	}
	return data
}

func decodeCheckpointHead(data []byte) (h checkpointHead, ok bool) {
	const fixed, row = 32, 48
	if len(data) < fixed || (len(data)-fixed)%row != 0 {
		return h, false
	}
	field := func(i int) int64 { return int64(be.Uint64(data[8*i:])) }
	h = checkpointHead{index: uint64(field(0)), end: field(1), start: field(2), nextSegment: field(3)}
	for data = data[fixed:]; len(data) > 0; data = data[row:] {
		h.segments = append(h.segments, Segment{Start: field(0), Bytes: field(1), Oldest: field(2), Newest: field(3),
			firstIndex: uint64(field(4)), term: uint64(field(5))})
	}
	return h, true
}

// snapshot is everything that changed between two checkpoints.
type snapshot struct {
	head    checkpointHead
	table   *changeSet
	queues  []queueSnapshot
	dropped []string
	sealed  []*segment
}

// Checkpoint moves what memory holds into the checkpoint, then deletes expired segments.
func (s *Store) Checkpoint() error {
	c := &s.checkpointer
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	if c.unfinished != nil {
		if err := s.save(c.unfinished); err != nil {
			return err
		}
	}
	c.unfinished = s.freeze()
	return s.save(c.unfinished)
}

func (s *Store) freeze() *snapshot {
	s.sequencer.Lock()
	defer s.sequencer.Unlock()
	s.log.seal()
	s.table.frozen, s.table.recent = s.table.recent, newChangeSet()
	s.checkpointer.tableChanges.Store(0)
	select {
	case <-s.checkpointer.wanted: // this checkpoint answers every request so far
	default:
	}
	snap := &snapshot{
		head:  checkpointHead{s.log.index, s.log.end, s.Start(), s.log.nextSegment, s.describeSegments()},
		table: s.table.frozen,
	}
	snap.queues, snap.dropped = s.queues.takeChanges()
	for _, seg := range s.segments.snapshot() {
		if seg != s.log.segment && seg.start() >= snap.head.start && seg.start() < snap.head.end {
			snap.sealed = append(snap.sealed, seg)
		}
	}
	return snap
}

func (s *Store) save(snap *snapshot) error {
	// A checkpoint covers only what the log can no longer lose.
	if err := s.Sync(); err != nil && s.writer.synced.Load() < snap.head.index {
		return err
	}
	if err := s.Err(); err != nil {
		return err
	}
	if s.member != nil {
		if err := s.member.holdCheckpoint(snap.head.end); err != nil {
			return err
		}
	}
	if err := s.writeCheckpoint(snap); err != nil {
		return err
	}
	s.checkpointer.unfinished = nil
	s.checkpointer.index.Store(snap.head.index)
	s.sequencer.Lock()
	s.table.frozen = newChangeSet()
	for _, q := range snap.queues {
		q.queue.forgetBefore(q.next())
	}
	s.sequencer.Unlock()

	var err error
	if s.checkpointer.exports.Load() == 0 {
		for _, seg := range s.segments.detachBefore(snap.head.start) {
			err = errors.Join(err, seg.close())
		}
		err = errors.Join(err, s.folder.removeSegmentsBefore(snap.head.start))
	}
	for _, seg := range snap.sealed {
		err = errors.Join(err, seg.keys.save(s.folder, seg.number))
	}
	s.sequencer.Lock()
	defer s.sequencer.Unlock()
	s.countUnsavedKeys()
	return err
}

// countUnsavedKeys needs the sequencer.
func (s *Store) countUnsavedKeys() {
	var runs int64
	for _, seg := range s.segments.snapshot() {
		if seg != s.log.segment {
			runs += seg.keys.held.Load()
		}
	}
	s.checkpointer.unsavedKeyRuns.Store(runs)
}

// keysBehind reports whether more than one segment's worth of keys waits to be saved.
func (s *Store) keysBehind() bool { return s.checkpointer.unsavedKeyRuns.Load() >= 2*maxKeyRuns }

func (s *Store) writeCheckpoint(snap *snapshot) error {
	db, err := s.saved.open()
	if err != nil {
		return err
	}
	batch := db.NewBatch()
	defer closeQuietly(batch)
	if err := s.fillCheckpoint(batch, snap); err != nil {
		return err
	}
	if err := batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	if err := s.flushCheckpoint(db); err != nil {
		return err
	}
	s.checkpointer.sweptTo = snap.head.start
	return nil
}

func (s *Store) flushCheckpoint(db *pebble.DB) error {
	flushed, err := db.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
	case <-s.failed:
	}
	return s.Err()
}

// fillCheckpoint ignores the errors of an unindexed batch, whose writes cannot fail.
func (s *Store) fillCheckpoint(batch *pebble.Batch, snap *snapshot) error {
	if snap.head.start > s.checkpointer.sweptTo {
		if err := s.sweepSlots(batch, snap.head.start); err != nil {
			return err
		}
	}
	for _, topic := range snap.dropped {
		for _, prefix := range []byte{boundsPrefix, slotsPrefix} {
			_ = batch.DeleteRange(topicKey(prefix, topic, 0), topicKey(prefix, topic, 1), nil)
		}
	}
	_ = batch.Set([]byte{headPrefix}, snap.head.encode(), nil)
	for _, q := range snap.queues {
		_ = batch.Set(q.queue.key(boundsPrefix), be.AppendUint64(be.AppendUint64(nil, uint64(q.min)), uint64(q.next())), nil)
		for end, slots := q.first, q.slots; len(slots) > 0; {
			block := slots[:min(len(slots), slotsPerBlock*slotSize)]
			end, slots = end+int64(len(block)/slotSize), slots[len(block):]
			_ = batch.Set(q.queue.slotsKey(end), block, nil)
		}
	}
	for _, first := range slices.Sorted(maps.Keys(snap.table.floors)) {
		_ = batch.DeleteRange([]byte{tablePrefix, first}, tableKey([]byte(snap.table.floors[first])), nil)
	}
	key := []byte{tablePrefix}
	snap.table.Scan(func(name string, c change) bool {
		if key = append(key[:1], name...); c.deleted {
			_ = batch.Delete(key, nil)
		} else {
			_ = batch.Set(key, asBytes(c.value), nil)
		}
		return true
	})
	return nil
}

// sweepSlots deletes the index blocks that point only before start.
func (s *Store) sweepSlots(batch *pebble.Batch, start int64) error {
	for _, q := range s.queues.all() {
		err := s.saved.scan(q.slotsKey(0), q.slotsKey(math.MaxInt64), func(key, block []byte) bool {
			expired := decodeSlot(block[len(block)-slotSize:]).position < start
			if expired {
				_ = batch.Delete(key, nil)
			}
			return expired
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) checkpointLoop() {
	wanted, retry := s.checkpointer.wanted, (<-chan time.Time)(nil)
	for {
		select {
		case <-s.closing:
			return
		case <-wanted:
		case <-retry:
		}
		wanted, retry = s.checkpointer.wanted, nil
		if err := s.Checkpoint(); err != nil && s.Err() == nil && !errors.Is(err, ErrUncommitted) {
			s.options.Logger.Error().Err(err).Msg("a checkpoint failed and will be tried again")
			wanted, retry = nil, time.After(checkpointRetry)
		}
	}
}
