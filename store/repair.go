package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// LostMessages is the offsets [From, To) of a queue. Consumers pass over them.
type LostMessages struct {
	Topic    string
	Queue    int32
	From, To int64
}

// Repair makes a store that no broker has open sound again. It replaces damaged entries
// with markers of the same size, rebuilds key files, and rebuilds a damaged or missing
// checkpoint from the retained log. Then mend may bring the table back in line with
// itself. An interrupted repair can be run again.
func Repair(options Options, mend func(*Store) error) (Report, error) {
	options.Manual, options.Durability = true, SyncFlush
	v, err := surveyStore(options)
	if err != nil {
		return Report{}, err
	}
	if err = v.store.folder.refuseMember(); err == nil {
		err = v.mendFiles()
	}
	if err != nil {
		return v.Report, errors.Join(err, v.store.lock.Close())
	}
	s := newStore(options)
	s.lock, s.salvaging = v.store.lock, true
	if err := s.recover(); err != nil {
		return v.Report, errors.Join(err, s.release())
	}
	s.salvaging = false
	if v.LostMessages, err = s.lostMessages(); err == nil {
		err = mend(s)
	}
	return v.Report, errors.Join(err, s.Close())
}

func (v *survey) mendFiles() error {
	f := v.store.folder
	if len(v.Damage) > 0 {
		v.SetAside = f.path(damagedDir, v.store.options.Now().UTC().Format("20060102T150405.000"))
		if err := f.fs.MkdirAll(v.SetAside, 0o750); err != nil {
			return err
		}
	}
	if v.TornTail != nil {
		torn := v.flaws[len(v.flaws)-1]
		v.flaws = v.flaws[:len(v.flaws)-1]
		if err := f.blankFrom(torn.position()); err != nil {
			return err
		}
	}
	for _, flaw := range v.flaws {
		if err := v.mendFlaw(flaw); err != nil {
			return err
		}
	}
	if err := f.removeSegmentsBefore(v.head.start); err != nil {
		return err
	}
	for _, path := range v.badKeyFiles {
		if err := f.fs.Remove(path); err != nil {
			return err
		}
	}
	if v.RebuiltCheckpoint = v.checkpointLost; v.checkpointLost {
		if _, err := f.fs.Stat(f.path(checkpointDir)); err == nil {
			if err := f.fs.Rename(f.path(checkpointDir), f.fs.PathJoin(v.SetAside, checkpointDir)); err != nil {
				return err
			}
		}
	}
	return errors.Join(f.syncDir(f.path(logDir)), f.syncDir(f.dir))
}

// mendFlaw copies the damaged bytes aside, and writes an intact batch over them.
func (v *survey) mendFlaw(damaged flaw) (err error) {
	f := v.store.folder
	path := f.segmentPath(damaged.segment, segmentSuffix)
	file, err := f.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.sync(file), file.Close()) }()
	if damaged.from == damaged.to {
		return nil
	}
	data := make([]byte, max(damaged.to-damaged.from, batchHeaderSize+entryHeaderSize))
	read, err := file.ReadAt(data, damaged.from)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := f.writeAtomically(f.fs.PathJoin(v.SetAside, fmt.Sprintf("%s-%d", f.fs.PathBase(path), damaged.from)), data[:read]); err != nil {
		return err
	}
	header, ok := decodeBatchHeader(data, damaged.position())
	if !ok {
		header = batchHeader{index: damaged.after + 1, time: v.store.options.Now().UnixMilli(), position: damaged.position()}
	}
	header.size, header.entriesSum = int64(len(data)), mendEntries(data[batchHeaderSize:])
	header.encode(data)
	_, err = file.WriteAt(data, damaged.from)
	return err
}

// mendEntries turns each damaged entry into a lost one, and all that follows it too if its size
// cannot be trusted. It returns the batch's checksum. entries has room for at least one.
func mendEntries(entries []byte) (sum uint32) {
	for len(entries) > 0 {
		size, intact := measureEntry(entries)
		if !intact {
			if _, nextIntact := measureEntry(entries[size:]); !nextIntact {
				size = len(entries)
			}
			// Filled with its own kind, a lost entry reads as lost from any position inside it.
			payload := entries[entryHeaderSize:size]
			copy(payload, bytes.Repeat([]byte{byte(entryLost)}, len(payload)))
			entryHeader{size: int64(len(payload)), sum: payloadSum(entryLost, payload), kind: entryLost}.encode(entries)
		}
		sum, entries = foldEntrySum(sum, entries), entries[size:]
	}
	return sum
}

// measureEntry returns the size of the first entry, or of all the data if that would not leave whole entries.
func measureEntry(entries []byte) (size int, intact bool) {
	if len(entries) < entryHeaderSize {
		return len(entries), false
	}
	h, rest := decodeEntryHeader(entries), entries[entryHeaderSize:]
	if left := int64(len(rest)) - h.size; left != 0 && left < entryHeaderSize {
		return len(entries), false
	}
	return entryHeaderSize + int(h.size), h.kind != 0 && h.sum == payloadSum(h.kind, rest[:h.size])
}

// lostMessages lists the retained offsets that no longer lead to a message.
func (s *Store) lostMessages() (lost []LostMessages, err error) {
	var buffer []byte
	for _, q := range s.AllQueues() {
		low, high, err := q.Bounds()
		if err != nil {
			return nil, err
		}
		err = q.Scan(low, high, func(offset, position int64, _ uint32) bool {
			var readErr error
			if buffer, readErr = s.Read(buffer[:0], position); readErr == nil {
				return true
			}
			if last := len(lost) - 1; last >= 0 && lost[last].To == offset && lost[last].Topic == q.topic && lost[last].Queue == q.id {
				lost[last].To++
			} else {
				lost = append(lost, LostMessages{q.topic, q.id, offset, offset + 1})
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return lost, nil
}

// maxHoles bounds the slots that stand in for lost messages. Past it, the queue starts after the gap.
const maxHoles = 1 << 24

// reach returns a queue whose next offset is next. Only a repair may find that it is not there already.
func (s *Store) reach(b *batch, topic []byte, id int32, next int64) (*Queue, error) {
	q := s.queues.ensure(topic, id)
	if next == q.next() {
		return q, nil
	}
	if !s.salvaging || next < 0 {
		return nil, errBadEntry
	}
	if next < q.next() { // the deletion of its topic was lost
		s.queues.drop(q.topic)
		q = s.queues.ensure(topic, id)
	}
	// An empty queue's earlier messages have expired, unless no segment ever has.
	if q.next() == 0 && s.Start() > 0 || next-q.next() > maxHoles {
		q.first, q.min, q.slots = next, next, nil
	}
	for q.next() < next {
		q.add(slot{position: b.segment.start()}) // no record starts there, and it expires with its neighbours
	}
	s.queues.markChanged(q)
	b.noteArrival(q)
	return q, nil
}
