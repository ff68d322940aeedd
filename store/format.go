package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/zeebo/xxh3"
)

// A position is a segment's number times 2^30, plus an offset in its file. A
// segment is batches back to back, then nothing or zeros. Integers are
// big-endian. A payload's checksum is the low half of its XXH3, since every pull
// verifies it and a CRC takes several times as long. The others are CRC-32C.
//
//	batch:  magic 4 | header checksum 4 | size 4 | checksum of the entries' checksums 4
//	        term 8 | index 8 | synced index 8 | time 8 | position 8 | entries
//	entry:  payload size 4 | payload checksum, xor the kind 4 | kind 1 | payload
//
// Indexes count batches from 1, with no gaps. The synced index is the last one
// that was on disk when this batch was written, which lets recovery tell a torn
// tail from damage. The term is 0 until a replica group writes the log.
const (
	segmentBits = 30
	segmentSpan = 1 << segmentBits

	batchMagic      = "RKLB"
	batchHeaderSize = 56
	batchPositionAt = 48
	entryHeaderSize = 9
)

type entryKind byte

// Entry kinds, with their payloads.
const (
	entryMessage   entryKind = 1  // a record, which joins the queue that it names
	entryKept      entryKind = 2  // a record carried forward, in no queue
	entryInsert    entryKind = 3  // key size 2 | key | value; the key is known to be new
	entrySet       entryKind = 4  // key size 2 | key | value
	entryDelete    entryKind = 5  // key
	entryTrim      entryKind = 6  // queue id 4 | new minimum 8 | topic
	entryDropTopic entryKind = 7  // topic
	entryExpire    entryKind = 8  // the first position to retain 8
	entryBounds    entryKind = 9  // queue id 4 | minimum 8 | next offset 8 | topic; it changes nothing
	entryLost      entryKind = 10 // what Repair puts in place of damage, filled with this byte

	entryDeleteBefore entryKind = 11 // key; deletes those before it that have the same first byte
)

var (
	be         = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errBadEntry = errors.New("an entry is malformed")
)

type batchHeader struct {
	size       int64
	entriesSum uint32
	term       uint64
	index      uint64
	synced     uint64
	time       int64
	position   int64
}

func (h *batchHeader) encode(dst []byte) {
	copy(dst, batchMagic)
	be.PutUint32(dst[8:], uint32(h.size))
	be.PutUint32(dst[12:], h.entriesSum)
	be.PutUint64(dst[16:], h.term)
	be.PutUint64(dst[24:], h.index)
	be.PutUint64(dst[32:], h.synced)
	be.PutUint64(dst[40:], uint64(h.time))
	be.PutUint64(dst[batchPositionAt:], uint64(h.position))
	be.PutUint32(dst[4:], crc32.Checksum(dst[8:batchHeaderSize], castagnoli))
}

// decodeBatchHeader accepts only a header that was written for this position.
func decodeBatchHeader(data []byte, position int64) (h batchHeader, ok bool) {
	if len(data) < batchHeaderSize || string(data[:4]) != batchMagic ||
		be.Uint32(data[4:]) != crc32.Checksum(data[8:batchHeaderSize], castagnoli) {
		return h, false
	}
	h = batchHeader{
		size:       int64(be.Uint32(data[8:])),
		entriesSum: be.Uint32(data[12:]),
		term:       be.Uint64(data[16:]),
		index:      be.Uint64(data[24:]),
		synced:     be.Uint64(data[32:]),
		time:       int64(be.Uint64(data[40:])),
		position:   int64(be.Uint64(data[batchPositionAt:])),
	}
	return h, h.position == position && h.size >= batchHeaderSize
}

type entryHeader struct {
	size int64
	sum  uint32
	kind entryKind
}

func decodeEntryHeader(data []byte) entryHeader {
	return entryHeader{size: int64(be.Uint32(data)), sum: be.Uint32(data[4:]), kind: entryKind(data[8])}
}

func (h entryHeader) encode(dst []byte) {
	be.PutUint32(dst, uint32(h.size))
	be.PutUint32(dst[4:], h.sum)
	dst[8] = byte(h.kind)
}

func payloadSum(kind entryKind, payload []byte) uint32 {
	return uint32(xxh3.Hash(payload)) ^ uint32(kind)
}

// foldEntrySum adds the checksum in an encoded entry header to a batch's running one.
func foldEntrySum(running uint32, header []byte) uint32 {
	return crc32.Update(running, castagnoli, header[4:8])
}

// intactEntries reports whether entries are exactly those that the batch header vouches for.
func intactEntries(entries []byte, want uint32) bool {
	var running uint32
	for len(entries) >= entryHeaderSize {
		h, rest := decodeEntryHeader(entries), entries[entryHeaderSize:]
		if h.size > int64(len(rest)) || h.sum != payloadSum(h.kind, rest[:h.size]) {
			return false
		}
		running, entries = foldEntrySum(running, entries), rest[h.size:]
	}
	return len(entries) == 0 && running == want
}

// eachEntry walks the entries of an intact batch that starts at position.
func eachEntry(batch []byte, position int64, visit func(kind entryKind, payload []byte, position int64) error) error {
	for at := int64(batchHeaderSize); at < int64(len(batch)); {
		h := decodeEntryHeader(batch[at:])
		at += entryHeaderSize
		if err := visit(h.kind, batch[at:at+h.size], position+at); err != nil {
			return err
		}
		at += h.size
	}
	return nil
}
