package store

import (
	"errors"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// Read appends the encoded record at position, which came from the store: from
// a queue, a key lookup, Append or Keep. It returns ErrNoRecord once that has expired.
func (s *Store) Read(dst []byte, position int64) ([]byte, error) {
	s.segments.mu.RLock()
	defer s.segments.mu.RUnlock()
	seg := s.segments.find(position)
	if seg == nil || position < s.Start() {
		return dst, ErrNoRecord
	}
	offset, readable := position-seg.start(), seg.readable.Load()
	if offset < entryHeaderSize || offset >= readable {
		return dst, ErrNoRecord
	}
	out, err := seg.file.appendRange(dst, offset-entryHeaderSize, entryHeaderSize)
	if err != nil {
		return dst, err
	}
	header := decodeEntryHeader(out[len(dst):])
	if header.kind == entryLost && seg.isLost(offset) {
		return dst, ErrNoRecord
	}
	if header.kind != entryMessage && header.kind != entryKept || header.size > readable-offset {
		return dst, &CorruptionError{File: seg.path, Offset: offset, Reason: "a message's header is damaged"}
	}
	if out, err = seg.file.appendRange(out[:len(dst)], offset, header.size); err != nil {
		return dst, err
	}
	if payloadSum(header.kind, out[len(dst):]) != header.sum {
		return dst, &CorruptionError{File: seg.path, Offset: offset, Reason: "a message fails its checksum"}
	}
	return out, nil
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
