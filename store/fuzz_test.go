package store

import (
	"bytes"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting/message"
)

func inMemory(t testing.TB) Options {
	options := Options{Dir: "data", FS: vfs.NewMem(), Manual: true}
	s, err := Open(options)
	require.NoError(t, err)
	s.fail(ErrClosed) // so that it leaves no checkpoint
	require.NoError(t, s.Close())
	return options
}

func plant(t testing.TB, options Options, suffix string, data []byte) string {
	f := newStore(options).folder
	require.NoError(t, f.writeAtomically(f.segmentPath(0, suffix), data))
	return f.segmentPath(0, suffix)
}

// batchOf has good checksums, which lets a fuzzer reach what lies behind them.
func batchOf(kind entryKind, payload []byte) []byte {
	data := append(make([]byte, batchHeaderSize+entryHeaderSize), payload...)
	entryHeader{size: int64(len(payload)), sum: payloadSum(kind, payload), kind: kind}.encode(data[batchHeaderSize:])
	(&batchHeader{size: int64(len(data)), entriesSum: foldEntrySum(0, data[batchHeaderSize:]), index: 1}).encode(data)
	return data
}

// opensOrIsCorrupt reads all that the store holds, and demands that any error is a report of corruption.
func opensOrIsCorrupt(t *testing.T, options Options) (opened bool) {
	s, err := Open(options)
	if err != nil {
		require.ErrorIs(t, err, ErrCorrupt)
		return false
	}
	if _, err = s.lostMessages(); err != nil {
		require.ErrorIs(t, err, ErrCorrupt)
	}
	s.fail(ErrClosed)
	require.NoError(t, s.Close())
	return true
}

var fuzzRecord = (&message.Record{Topic: []byte("orders"), Body: []byte("body"), Properties: message.Properties(nil).With(message.Keys, "a b")}).Append(nil)

func FuzzLogEntry(f *testing.F) {
	f.Add(byte(entryMessage), fuzzRecord)
	for kind := range entryDeleteBefore + 2 {
		f.Add(byte(kind), []byte("\x00\x01kv"))
		f.Add(byte(kind), make([]byte, 8))
		f.Add(byte(kind), append(make([]byte, 20), "orders"...))
	}
	f.Fuzz(func(t *testing.T, kind byte, payload []byte) {
		options := inMemory(t)
		plant(t, options, segmentSuffix, batchOf(entryKind(kind), payload))
		opensOrIsCorrupt(t, options)
	})
}

func FuzzSegment(f *testing.F) {
	first := batchOf(entryMessage, fuzzRecord)
	second := batchOf(entrySet, []byte("\x00\x01kv"))
	header, _ := decodeBatchHeader(second, 0)
	header.index, header.synced, header.position = 2, 1, int64(len(first))
	header.encode(second)
	f.Add(slices.Concat(first, second))
	f.Add(slices.Concat(first[:70], make([]byte, len(first)-70), second))
	f.Add(first[:60])
	f.Fuzz(func(t *testing.T, data []byte) {
		options := inMemory(t)
		plant(t, options, segmentSuffix, data)
		report, err := Verify(options)
		require.NoError(t, err)
		require.Equal(t, len(report.Damage) == 0, opensOrIsCorrupt(t, options), "a start and a verification agree")
		_, err = Repair(options, func(*Store) error { return nil })
		require.NoError(t, err)
		require.True(t, opensOrIsCorrupt(t, options))
	})
}

func FuzzMendEntries(f *testing.F) {
	entry := batchOf(entryMessage, fuzzRecord)[batchHeaderSize:]
	f.Add(slices.Concat(entry, entry[1:], entry))
	f.Fuzz(func(t *testing.T, entries []byte) {
		if entries = bytes.Clone(entries); len(entries) >= entryHeaderSize {
			sum := mendEntries(entries)
			require.True(t, intactEntries(entries, sum))
		}
	})
}

func FuzzKeyFile(f *testing.F) {
	f.Add(encodeKeyFile([]uint64{1, 2, 3}), uint64(2), uint64(3), false)
	f.Add(slices.Concat(encodeKeyFile(nil), encodeKeyFile([]uint64{5}), encodeKeyFile([]uint64{6})), uint64(0), uint64(9), true)
	f.Fuzz(func(t *testing.T, data []byte, low, span uint64, mendSums bool) {
		data = bytes.Clone(data)
		for page := range slices.Chunk(data, keyPageSize) {
			if mendSums && len(page) == keyPageSize {
				be.PutUint32(page, crc32.Checksum(page[4:], castagnoli))
			}
		}
		options, high := inMemory(t), low+min(span, math.MaxUint64-low)
		file, err := openKeyFile(options.FS, plant(t, options, keysSuffix, data))
		var found []uint64
		if err == nil {
			found, err = file.lookup(low, high, 10)
		}
		if err != nil {
			require.ErrorIs(t, err, ErrCorrupt)
		}
		require.LessOrEqual(t, len(found), 10)
		for _, entry := range found {
			require.True(t, low <= entry && entry <= high)
		}
	})
}

func FuzzCheckpointValue(f *testing.F) {
	q := &Queue{topic: "orders"}
	f.Add([]byte{headPrefix}, (&checkpointHead{index: 1, end: 9, nextSegment: 1, segments: []Segment{{Bytes: 9}}}).encode())
	f.Add(q.key(boundsPrefix), make([]byte, 16))
	f.Add(q.key(boundsPrefix)[:3], []byte{1})
	f.Add(q.slotsKey(1), make([]byte, slotSize))
	f.Add(q.slotsKey(1), []byte{1})
	f.Add(q.key(slotsPrefix), make([]byte, 2*slotSize))
	f.Fuzz(func(t *testing.T, key, value []byte) {
		options := inMemory(t)
		s, err := Open(options)
		require.NoError(t, err)
		send(t, s, "orders", "a")
		require.NoError(t, s.Checkpoint())
		require.NoError(t, s.saved.db.Set(key, value, pebble.NoSync))
		require.NoError(t, s.saved.db.Flush())
		s.fail(ErrClosed)
		require.NoError(t, s.Close())
		opensOrIsCorrupt(t, options)
	})
}
