package store

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// Read appends the encoded record at position, which came from the store: from
// a queue, a key lookup, Append or Keep. It returns ErrNoRecord once that has expired.
func (s *Store) Read(dst []byte, position int64) ([]byte, error) {
	return s.ReadRun(dst, []int64{position}, 0)
}

// maxRun is the most records that ReadRun reads at once.
const maxRun = 32

// ReadRun is Read for the first of some ascending positions: at least one, and more while they lie in the same
// segment, are not cold, and fit in room bytes. An error is about the position after those.
func (s *Store) ReadRun(dst []byte, positions []int64, room int) (out []byte, err error) {
	s.segments.mu.RLock()
	defer s.segments.mu.RUnlock()
	seg := s.segments.find(positions[0])
	if seg == nil || positions[0] < s.Start() {
		return dst, ErrNoRecord
	}
	if s.Cold(positions[0]) {
		positions = positions[:1] // the lock is held for one wait at most
	}
	// With the headers read first, the waits for memory overlap.
	var headers [maxRun]entryHeader
	size, err := seg.readHeaders(&headers, positions, room)
	if size == 0 {
		return dst, err
	}
	out, err = slices.Grow(dst, size), nil // the next run meets it again
	var offset int64
	defer catchFault(debug.SetPanicOnFault(true), seg.path, &offset, &err)
	for i := 0; len(out) < len(dst)+size; i++ {
		offset = positions[i] - seg.start()
		longer, err := seg.file.appendUnguarded(out, offset, headers[i].size)
		if err != nil {
			return out, err
		}
		if payloadSum(headers[i].kind, longer[len(out):]) != headers[i].sum {
			return out, &CorruptionError{File: seg.path, Offset: offset, Reason: "a message fails its checksum"}
		}
		out = longer
	}
	return out, nil
}

// readHeaders returns the size of the records whose headers it has read, and why it stopped early.
func (s *segment) readHeaders(headers *[maxRun]entryHeader, positions []int64, room int) (size int, err error) {
	var offset int64
	defer catchFault(debug.SetPanicOnFault(true), s.path, &offset, &err)
	for i, position := range positions[:min(len(positions), maxRun)] {
		offset = position - s.start()
		if headers[i], err = s.recordHeader(offset); err != nil || i > 0 && size+int(headers[i].size) > room {
			break
		}
		size += int(headers[i].size)
	}
	return size, err
}

// recordHeader reads the header of the entry whose payload is a record at offset. The caller catches faults.
func (s *segment) recordHeader(offset int64) (entryHeader, error) {
	readable := s.readable.Load()
	if offset < entryHeaderSize || offset >= readable {
		return entryHeader{}, ErrNoRecord
	}
	data, err := s.file.peek(offset-entryHeaderSize, entryHeaderSize)
	if err != nil {
		return entryHeader{}, err
	}
	header := decodeEntryHeader(data)
	if header.kind == entryLost && s.isLost(offset) {
		return header, ErrNoRecord
	}
	if header.kind != entryMessage && header.kind != entryKept || header.size == 0 || header.size > readable-offset {
		return header, &CorruptionError{File: s.path, Offset: offset, Reason: "a message's header is damaged"}
	}
	return header, nil
}

// isLost tells what Repair wrote from a header whose kind is damaged: there, a record's size follows.
func (s *segment) isLost(offset int64) bool {
	first, err := s.file.appendRange(nil, offset, 1)
	return err == nil && entryKind(first[0]) == entryLost
}

// Read is Store.Read, and also sees records that are not written yet.
func (tx *Tx) Read(dst []byte, position int64) ([]byte, error) {
	b := tx.store.log.holding(position)
	if b == nil {
		return tx.store.Read(dst, position)
	}
	at := position - b.header.position
	return append(dst, b.data[at:at+decodeEntryHeader(b.data[at-entryHeaderSize:]).size]...), nil
}

// Reader is a Store or a Tx.
type Reader interface {
	Read(dst []byte, position int64) ([]byte, error)
}

// Message is a decoded record together with its bytes, which Load reuses.
type Message struct {
	message.Record
	Encoded []byte
}

// Load reads and decodes the record at position.
func (m *Message) Load(from Reader, position int64) (err error) {
	if m.Encoded, err = from.Read(m.Encoded[:0], position); err == nil {
		_, err = m.Decode(m.Encoded)
	}
	return err
}

// Find loads the message at a position that a client supplied. It counts only if
// its queue points back to it: otherwise bytes inside a body could pose as a record.
func (s *Store) Find(m *Message, position int64) error {
	if !s.looksLikeRecord(position) {
		return ErrNoRecord
	}
	if err := m.Load(s, position); errors.Is(err, message.ErrMalformed) {
		return ErrNoRecord
	} else if err != nil {
		return err
	}
	return s.CheckQueued(m)
}

// looksLikeRecord spares a wrong guess a large read, and a report of corruption:
// a record repeats its own position at a fixed place.
func (s *Store) looksLikeRecord(position int64) bool {
	const positionAt = 28
	s.segments.mu.RLock()
	defer s.segments.mu.RUnlock()
	seg := s.segments.find(position)
	if seg == nil || position-seg.start()+positionAt+8 > seg.readable.Load() {
		return false
	}
	field, err := seg.file.appendRange(nil, position-seg.start()+positionAt, 8)
	return err != nil || int64(be.Uint64(field)) == position
}

// CheckQueued returns ErrNoRecord unless m is readable in its queue.
func (s *Store) CheckQueued(m *Message) error {
	position, err := s.Queue(string(m.Topic), m.QueueID).Position(m.QueueOffset)
	if err == nil && position != m.Position {
		return ErrNoRecord
	}
	return err
}

// Cold reports whether reading position may wait for the disk.
func (s *Store) Cold(position int64) bool { return position < s.segments.hot.Load() }

// Warm reads a cold record once, so that a move which needs it does not hold up the others.
func (s *Store) Warm(position int64) {
	if s.Cold(position) {
		_, _ = s.Read(nil, position) // the move meets the same error
	}
}
