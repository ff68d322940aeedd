package store

import (
	"bytes"
	"hash/crc32"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/faultfs"
)

// requireThrift demands that work allocates by the bytes that it was given, and not by what they claim.
func requireThrift(t *testing.T, given []byte, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20+16*len(given)))
}

func FuzzReadBatch(f *testing.F) {
	sound := batchOf(entryMessage, fuzzRecord)
	f.Add(sound, false)
	f.Add(sound[:70], false)
	huge := make([]byte, batchHeaderSize)
	(&batchHeader{size: segmentSpan - 1}).encode(huge)
	f.Add(huge, true)
	f.Fuzz(func(t *testing.T, data []byte, mendSum bool) {
		if data = bytes.Clone(data); mendSum && len(data) >= batchHeaderSize {
			be.PutUint32(data[4:], crc32.Checksum(data[8:batchHeaderSize], castagnoli))
		}
		requireThrift(t, data, func() {
			if b, err := ReadBatch(bytes.NewReader(data)); err == nil {
				require.Equal(t, data[:b.Size()], b.batch.data)
			}
		})
	})
}

// FuzzFollow gives a member a batch with good checksums. It must start again whether it took the batch or not.
func FuzzFollow(f *testing.F) {
	f.Add(byte(entryMessage), fuzzRecord, int64(segmentSpan))
	f.Add(byte(entryExpire), be.AppendUint64(nil, math.MaxInt64), int64(segmentSpan))
	f.Add(byte(entryExpire), be.AppendUint64(nil, segmentSpan), int64(segmentSpan))
	f.Add(byte(entrySet), []byte("\x00\x01kv"), int64(batchHeaderSize))
	f.Add(byte(entrySet), []byte("\x00\x01kv"), int64(math.MaxInt64-segmentSpan+1))
	f.Fuzz(func(t *testing.T, kind byte, payload []byte, position int64) {
		disk := faultfs.New(0)
		m := startMember(t, disk)
		m.lead(t, 1)
		data := batchOf(entryKind(kind), payload)
		header, _ := decodeBatchHeader(data, 0)
		header.term, header.index, header.position = 1, 2, position
		header.encode(data)
		b, err := ReadBatch(bytes.NewReader(data))
		if err == nil {
			err = m.log.Follow(b)
		}
		want := uint64(1)
		if _ = m.log.Store().Sync(); err == nil {
			m.log.Commit(2)
			require.NoError(t, m.log.Store().Checkpoint())
			want++
		}
		m.kill()
		log := startMember(t, disk).log
		_, found := log.StretchOf(want)
		require.True(t, found)
		require.Equal(t, want, log.Written())
	})
}

// FuzzImport puts one pair with a good checksum, and then any bytes, into an export that is otherwise sound.
func FuzzImport(f *testing.F) {
	export := exportOf(f, "a", "b", "c", "d")
	var head []byte
	pairsEnd := 0
	for size := 1; size > 0; {
		if size = int(decodeEntryHeader(export[pairsEnd:]).size); size > 0 {
			if pair := export[pairsEnd+entryHeaderSize:][:size]; pair[2] == headPrefix {
				head = pair[3:]
			}
			pairsEnd += entryHeaderSize + size
		}
	}
	rest := export[pairsEnd:]
	f.Add([]byte{headPrefix}, head, rest)
	f.Add([]byte{headPrefix}, head[:32], rest)
	f.Add([]byte{headPrefix}, slices.Concat(head, head[32:]), rest)
	f.Add((&Queue{topic: "orders"}).key(boundsPrefix), make([]byte, 16), rest)
	f.Add([]byte{tablePrefix}, []byte{}, bytes.Repeat([]byte{0xFF}, entryHeaderSize))
	f.Add([]byte{tablePrefix}, []byte{}, rest[:len(rest)-1])
	f.Fuzz(func(t *testing.T, key, value, rest []byte) {
		disk := faultfs.New(0)
		m, data := startMember(t, disk), slices.Concat(export[:pairsEnd], appendPair(nil, key, value), rest)
		var index, term uint64
		var err error
		requireThrift(t, data, func() { index, term, err = m.Import(bytes.NewReader(data)) })
		if err != nil {
			_, err = m.mount.Stat("data/" + incomingDir)
			require.Error(t, err, "a refused copy is removed")
			return
		}
		m.closeStore()
		require.NoError(t, m.Install())
		log := startMember(t, disk).log
		stretch, found := log.StretchOf(log.Written())
		require.True(t, found)
		require.Equal(t, [2]uint64{index, term}, [2]uint64{log.Written(), stretch.Term})
	})
}
