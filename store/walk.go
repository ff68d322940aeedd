package store

import (
	"bytes"
	"slices"
)

const (
	walkChunk = 32 << 10
	// A record has its magic number at 4, of which these bytes never vary, and its own position at 28.
	recordMagic      = "\xDA\xA3\x20"
	recordMagicAt    = 4
	recordPositionAt = 28
	recordHead       = recordPositionAt + 8
)

// Walk visits the positions in [from, to) at which a committed record seems to start, in any queue, until visit returns
// false. It searches the log's bytes, so it can start anywhere and go either way. A body can pose as a record: use Find.
func (s *Store) Walk(from, to int64, backward bool, visit func(position int64) bool) (err error) {
	segments, committed := s.Segments(), s.Committed()
	if backward {
		slices.Reverse(segments)
	}
	var data []byte
	var found []int64
	for _, seg := range segments {
		low, high := max(from, seg.Start), min(to, committed, seg.Start+seg.Bytes)
		for low < high {
			start, end := low, min(low+walkChunk, high)
			if backward {
				start, end = max(low, high-walkChunk), high
				high = start
			} else {
				low = end
			}
			if data, err = s.readLog(data[:0], start, end-start+recordHead-1); err != nil {
				return err
			}
			if found = recordsIn(found[:0], data, start); backward {
				slices.Reverse(found)
			}
			for _, position := range found {
				if !visit(position) {
					return nil
				}
			}
		}
	}
	return nil
}

// readLog appends as many of the bytes as the segment has.
func (s *Store) readLog(dst []byte, position, size int64) ([]byte, error) {
	s.segments.mu.RLock()
	defer s.segments.mu.RUnlock()
	seg := s.segments.find(position)
	if seg == nil {
		return dst, nil
	}
	offset := position - seg.start()
	if size = min(size, seg.readable.Load()-offset); size <= 0 {
		return dst, nil
	}
	return seg.file.appendRange(dst, offset, size)
}

// recordsIn appends the positions of the records whose head is in data, which lies at start.
func recordsIn(found []int64, data []byte, start int64) []int64 {
	for at := 0; at+recordHead <= len(data); at++ {
		skip := bytes.Index(data[at+recordMagicAt:], []byte(recordMagic))
		if at += skip; skip < 0 || at+recordHead > len(data) {
			break
		}
		if position := start + int64(at); int64(be.Uint64(data[at+recordPositionAt:])) == position {
			found = append(found, position)
		}
	}
	return found
}
