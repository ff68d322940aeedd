package store

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// recover loads the checkpoint and replays the log after it. A lone store then
// opens a new segment, so a position that was lost never names a new message.
func (s *Store) recover() error {
	head, err := s.loadCheckpoint()
	if err != nil {
		return err
	}
	scanners, err := s.openSegments(head)
	if err != nil {
		return err
	}
	var replayed []*scanner
	var damaged *scanner
	var unproven []batchHeader // replayed, and no later batch says that they were synced
	for i, seg := range s.segments.snapshot() {
		sc := scanners[i]
		if seg.keys.file == nil {
			if err := s.reindexKeys(seg, sc); err != nil {
				return err
			}
		}
		if seg.start()+segmentSpan <= head.end {
			// Saving now keeps memory flat however many are missing. After an error, the next checkpoint does it.
			_ = seg.keys.save(s.folder, seg.number)
			continue
		}
		sc.offset = seg.size
		replayed = append(replayed, sc)
		if damaged == nil {
			whole, err := s.replay(seg, sc, &unproven)
			if err != nil {
				return err
			}
			if !whole {
				damaged = sc
			}
			if s.salvaging && whole {
				// A rebuild replays the whole log, which memory need not hold.
				if err := errors.Join(sc.settle(s.folder, sc.offset), s.Checkpoint()); err != nil {
					return err
				}
				replayed = nil
			}
		}
	}
	if damaged != nil {
		if err := s.judgeDamage(replayed[slices.Index(replayed, damaged):]); err != nil {
			return err
		}
	}
	// What a killed process left in the page cache is served from now on, so it must be on disk.
	for _, sc := range slices.Backward(replayed) {
		from := sc.offset
		if len(unproven) > 0 {
			from = unproven[0].position - sc.start
		}
		if err := sc.settle(s.folder, from); err != nil {
			return err
		}
	}

	s.segments.hot.Store(s.log.nextSegment << segmentBits)
	s.writer.synced.Store(s.log.index)
	s.writer.written = progress{index: s.log.index, end: s.log.end}
	s.commits.position.Store(s.log.end)
	if s.log.index > head.index {
		signal(s.checkpointer.wanted)
	}
	if s.member != nil {
		return s.member.resume(head)
	}
	return nil
}

func (s *Store) loadCheckpoint() (head checkpointHead, err error) {
	if err := s.saved.openIfPresent(); err != nil {
		return head, err
	}
	data, found, err := s.saved.get([]byte{headPrefix})
	if err != nil || !found {
		return head, err
	}
	head, ok := decodeCheckpointHead(data)
	if !ok {
		return head, s.saved.malformed([]byte{headPrefix})
	}
	s.log.index, s.log.end, s.log.nextSegment = head.index, head.end, head.nextSegment
	s.segments.start.Store(head.start)
	s.checkpointer.sweptTo = head.start
	s.checkpointer.index.Store(head.index)
	return head, s.queues.load(&s.saved)
}

// openSegments opens each retained file at the size that the checkpoint knows.
func (s *Store) openSegments(head checkpointHead) ([]*scanner, error) {
	numbers, err := s.folder.segmentNumbers()
	if err != nil {
		return nil, err
	}
	if s.salvaging && head.index == 0 && len(numbers) > 0 {
		s.segments.start.Store(numbers[0] << segmentBits)
	}
	known := map[int64]Segment{}
	for _, described := range head.segments {
		number := described.Start >> segmentBits
		if _, present := slices.BinarySearch(numbers, number); !present && described.Bytes > 0 {
			return nil, &CorruptionError{File: s.folder.segmentPath(number, segmentSuffix), Reason: missingFile}
		}
		known[number] = described
	}
	var scanners []*scanner
	for _, number := range numbers {
		seg := newSegment(s.folder, number)
		if seg.start() < head.start {
			if err := s.folder.removeSegment(number); err != nil {
				return nil, err
			}
			continue
		}
		seg.size, seg.oldest, seg.newest = known[number].Bytes, known[number].Oldest, known[number].Newest
		seg.firstIndex, seg.term = known[number].firstIndex, known[number].term
		s.log.term = max(s.log.term, seg.term)
		sc, err := s.openSegment(seg)
		if err != nil {
			return nil, err
		}
		scanners = append(scanners, sc)
		s.log.nextSegment = max(s.log.nextSegment, number+1)
	}
	return scanners, nil
}

func (s *Store) openSegment(seg *segment) (*scanner, error) {
	info, err := s.folder.fs.Stat(seg.path)
	if err != nil {
		return nil, err
	}
	if info.Size() < seg.size || info.Size() > segmentSpan {
		return nil, &CorruptionError{File: seg.path, Offset: info.Size(), Reason: "the file has the wrong size"}
	}
	limit := info.Size()
	if s.member != nil {
		limit = segmentSpan // it may grow again
	}
	if seg.file, err = openMapped(s.folder.fs, seg.path, limit); err != nil {
		return nil, err
	}
	seg.readable.Store(seg.size)
	s.segments.add(seg)
	seg.keys.file, err = openKeyFile(s.folder.fs, s.folder.segmentPath(seg.number, keysSuffix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrCorrupt) {
		return nil, err
	}
	return &scanner{file: seg.file, start: seg.start(), fileSize: info.Size()}, nil
}

// reindexKeys rebuilds the key index for the part of a segment that the checkpoint covers.
func (s *Store) reindexKeys(seg *segment, sc *scanner) error {
	for sc.offset < seg.size {
		header, intact, err := sc.next()
		if err != nil {
			return err
		}
		if !intact {
			return &CorruptionError{File: seg.path, Offset: sc.offset, Reason: "a batch fails its checksum"}
		}
		seg.indexKeys(sc.data, header.position)
	}
	return nil
}

// indexKeys adds the messages of an intact batch to the key index, and applies nothing.
func (s *segment) indexKeys(batch []byte, position int64) {
	_ = eachEntry(batch, position, func(kind entryKind, payload []byte, position int64) error {
		var r message.Record
		if kind == entryMessage || kind == entryKept {
			if _, err := r.Decode(payload); err == nil {
				s.keys.addRecord(&r, position)
			}
		}
		return nil
	})
}

// replay applies a segment's batches, and reports whether it reached a clean end.
func (s *Store) replay(seg *segment, sc *scanner, unproven *[]batchHeader) (whole bool, err error) {
	b := &batch{segment: seg}
	for {
		offset := sc.offset
		header, intact, err := sc.next()
		if err != nil {
			return false, err
		}
		if !intact {
			return sc.restIsBlank()
		}
		if header.index != s.log.index+1 && !s.salvaging {
			sc.offset = offset
			return false, nil
		}
		b.header, b.arrivals = header, b.arrivals[:0]
		s.log.index, s.log.term, s.log.end = header.index, max(s.log.term, header.term), header.position+header.size
		if seg.size == 0 {
			seg.firstIndex, seg.term = header.index, s.log.term
		}
		seg.cover(s.log.end, header.time)
		if err := s.applyWhole(b, sc.data); err != nil {
			return false, &CorruptionError{File: seg.path, Offset: offset, Reason: err.Error()}
		}
		for *unproven = append(*unproven, header); len(*unproven) > 0 && (*unproven)[0].index <= header.synced; {
			*unproven = (*unproven)[1:]
		}
		seg.readable.Store(seg.size)
		s.commits.publish(progress{end: s.log.end, arrivals: b.arrivals})
	}
}

// applyWhole applies an intact batch that was decided earlier, or elsewhere.
func (s *Store) applyWhole(b *batch, data []byte) error {
	return eachEntry(data, b.header.position, func(kind entryKind, payload []byte, position int64) error {
		return s.apply(b, kind, payload, position)
	})
}

func (s *Store) missingCheckpoint() *CorruptionError {
	return &CorruptionError{File: s.folder.path(checkpointDir), Offset: -1, Reason: "it is missing, and the log no longer goes back to its first batch"}
}

// judgeDamage looks at everything from the first bad batch on. If a later batch
// says that the bad one had been synced, it is corruption. Otherwise it is the
// torn tail of a crash.
func (s *Store) judgeDamage(rest []*scanner) error {
	var synced uint64
	var lost int64
	var later bool
	for _, sc := range rest {
		lost += sc.fileSize - sc.offset
		if err := sc.eachLaterHeader(func(h batchHeader) bool { synced, later = max(synced, h.synced), true; return true }); err != nil {
			return err
		}
	}
	first := rest[0]
	if later && s.log.index == 0 && s.segments.all[0].number > 0 {
		return s.missingCheckpoint()
	}
	if synced > s.log.index {
		return &CorruptionError{File: first.file.path, Offset: first.offset, Reason: "a batch that had been synced is damaged or missing"}
	}
	s.options.Logger.Warn().Str("file", first.file.path).Int64("offset", first.offset).Int64("bytes", lost).
		Msg("cutting the torn tail of the log, which was never synced")
	return nil
}
