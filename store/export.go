package store

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// An export is a store as of its checkpoint, for a member that needs batches which have expired:
//
//	each pair of the checkpoint, as an entrySet | an entrySet with no payload | as much of each segment as it covers
const exportChunk = 1 << 20

var errBadExport = errors.New("the copy of the leader's store is malformed")

// Export writes the store as of its last checkpoint, and holds up nothing but the deletion of segments.
func (l *MemberLog) Export(to io.Writer) error {
	s := l.store
	s.checkpointer.exports.Add(1)
	defer signal(s.checkpointer.wanted)
	defer s.checkpointer.exports.Add(-1)

	var head checkpointHead
	var data []byte
	var writeErr error
	spill := func(atLeast int) bool {
		if len(data) >= atLeast {
			_, writeErr = to.Write(data)
			data, writeErr = data[:0], cmp.Or(writeErr, s.Err())
		}
		return writeErr == nil
	}
	err := s.saved.scan([]byte{0}, []byte{math.MaxUint8}, func(key, value []byte) bool {
		if key[0] == headPrefix {
			head, _ = decodeCheckpointHead(value)
		}
		data = appendPair(data, key, value)
		return spill(exportChunk)
	})
	data = appendPair(data, nil, nil)
	for _, seg := range head.segments {
		for at := int64(0); at < seg.Bytes && err == nil && writeErr == nil && spill(exportChunk); at += exportChunk {
			data, err = s.readLog(data, seg.Start+at, min(exportChunk, seg.Bytes-at))
		}
	}
	if err == nil && writeErr == nil {
		spill(0)
	}
	return cmp.Or(err, writeErr)
}

// plausible reports whether the segments are in order, and end where the head says.
func (h *checkpointHead) plausible() bool {
	last := Segment{Start: -1, firstIndex: 1}
	for _, seg := range h.segments {
		if seg.Start <= last.Start || seg.Start < h.start || seg.Start%segmentSpan != 0 || seg.Bytes < 0 || seg.firstIndex < last.firstIndex || seg.term < last.term {
			return false
		}
		last = seg
	}
	return last.Bytes > 0 && h.end == last.Start+last.Bytes && h.index >= last.firstIndex
}

func appendPair(dst, key, value []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, entryHeaderSize)...)
	if key != nil {
		dst = append(append(be.AppendUint16(dst, uint16(len(key))), key...), value...)
	}
	payload := dst[start+entryHeaderSize:]
	entryHeader{size: int64(len(payload)), sum: payloadSum(entrySet, payload), kind: entrySet}.encode(dst[start:])
	return dst
}

// Import receives an export beside the store, which it leaves alone until Install. It returns the last batch
// and its term. One runs at a time, and none during Install.
func (m *MemberFolder) Import(from io.Reader) (index, term uint64, err error) {
	options := m.options
	options.Dir = m.folder.path(incomingDir)
	staged := newStore(options)
	f := staged.folder
	if err := cmp.Or(m.DiscardImport(), f.fs.MkdirAll(f.path(logDir), 0o750)); err != nil {
		return 0, 0, err
	}
	head, err := staged.importCheckpoint(from)
	if err = errors.Join(err, staged.saved.close()); err == nil {
		err = staged.importLog(from, head)
	}
	if err == nil {
		err = errors.Join(f.syncDir(f.dir), f.syncDir(m.folder.dir))
	}
	if err != nil {
		return 0, 0, errors.Join(err, m.DiscardImport())
	}
	return head.index, head.segments[len(head.segments)-1].term, nil
}

// DiscardImport frees the room that an import has taken.
func (m *MemberFolder) DiscardImport() error {
	return m.folder.fs.RemoveAll(m.folder.path(incomingDir))
}

func (s *Store) importCheckpoint(from io.Reader) (head checkpointHead, err error) {
	db, err := s.saved.open()
	if err != nil {
		return head, err
	}
	pairs := db.NewBatch()
	defer closeQuietly(pairs)
	for data := []byte(nil); ; {
		if data, err = appendFrom(data[:0], from, entryHeaderSize); err != nil {
			return head, err
		}
		header := decodeEntryHeader(data)
		if header.size == 0 {
			break
		}
		if data, err = appendFrom(data[:0], from, int(min(header.size, MaxSegmentSize))); err != nil {
			return head, err
		}
		if header.sum != payloadSum(entrySet, data) || len(data) < 2 || int(be.Uint16(data)) > len(data)-2 {
			return head, errBadExport
		}
		key, value := data[2:][:be.Uint16(data)], data[2:][be.Uint16(data):]
		if !wellFormed(key, value) {
			return head, errBadExport
		}
		if key[0] == headPrefix {
			head, _ = decodeCheckpointHead(value)
		}
		if _ = pairs.Set(key, value, nil); pairs.Len() >= exportChunk/2 {
			if err := cmp.Or(s.Err(), pairs.Commit(pebble.NoSync)); err != nil {
				return head, err
			}
			pairs.Reset()
		}
	}
	head.segments = slices.DeleteFunc(head.segments, func(seg Segment) bool { return seg.Bytes == 0 })
	if !head.plausible() {
		return head, errBadExport
	}
	if err := pairs.Commit(pebble.NoSync); err != nil {
		return head, err
	}
	return head, s.flushCheckpoint(db)
}

func (s *Store) importLog(from io.Reader, head checkpointHead) error {
	for i, described := range head.segments {
		seg := newSegment(s.folder, described.Start>>segmentBits)
		if err := s.importSegment(from, seg, described.Bytes); err != nil {
			return err
		}
		// The last one gets no key file, since the leader may still be filling it.
		if i < len(head.segments)-1 {
			if err := errors.Join(seg.keys.save(s.folder, seg.number), seg.close()); err != nil {
				return err
			}
		}
	}
	return s.folder.syncDir(s.folder.path(logDir))
}

func (s *Store) importSegment(from io.Reader, seg *segment, size int64) (err error) {
	file, err := s.folder.fs.Create(seg.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.folder.sync(file), file.Close()) }()
	var data []byte
	for seg.size < size {
		next, err := ReadBatch(from)
		if err != nil {
			return err
		}
		b := next.batch
		// Indexes and terms are left unchecked: those of batches that a repair has mended are made up.
		if b.header.position != seg.start()+seg.size || b.header.size > size-seg.size {
			return errBadExport
		}
		seg.size += b.header.size
		seg.indexKeys(b.data, b.header.position)
		data = append(data, b.data...)
		if b.recycle(); len(data) >= exportChunk || seg.size >= size {
			if _, err := file.Write(data); err != nil {
				return err
			}
			data = data[:0]
		}
	}
	return nil
}
