package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting/message"
)

func open(t *testing.T, options Options) *Store {
	t.Helper()
	s, err := Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func update(t *testing.T, s *Store, move func(*Tx)) int64 {
	t.Helper()
	position, err := s.Update(func(tx *Tx) error { move(tx); return nil })
	require.NoError(t, err)
	return position
}

func send(t *testing.T, s *Store, topic, body string) message.Record {
	t.Helper()
	r := message.Record{Topic: []byte(topic), Body: []byte(body), Properties: message.Properties(nil).With(message.Keys, "all "+body)}
	require.NoError(t, s.Await(context.Background(), update(t, s, func(tx *Tx) { tx.Append(&r) })))
	return r
}

func bodies(t *testing.T, s *Store, topic string) (all []string) {
	t.Helper()
	q := s.Queue(topic, 0)
	low, high, err := q.Bounds()
	require.NoError(t, err)
	require.NoError(t, q.Scan(low, high, func(_, position int64, _ uint32) bool {
		var m Message
		require.NoError(t, m.Load(s, position))
		all = append(all, string(m.Body))
		return true
	}))
	return all
}

func byKey(t *testing.T, s *Store, topic, key string) (all []string) {
	t.Helper()
	require.NoError(t, s.Lookup(KeyQuery{Topic: topic, Kind: ByKey, Value: key, To: math.MaxInt64}, func(m *Message, _ int64) bool {
		all = append(all, string(m.Body))
		return true
	}))
	return all
}

func TestMessagesAndKeysSurviveSegmentsCheckpointsAndRestarts(t *testing.T) {
	options := Options{Dir: t.TempDir(), SegmentSize: 1 << 20, Durability: AsyncFlush}
	var want []string
	for run := range 2 {
		s := open(t, options)
		for i := range 9000 {
			want = append(want, fmt.Sprint("m", run, "-", i))
			send(t, s, "orders", want[len(want)-1])
		}
		require.Equal(t, want, bodies(t, s, "orders"))
		require.Equal(t, []string{"m0-17"}, byKey(t, s, "orders", "m0-17"))
		newestFirst := byKey(t, s, "orders", "all")
		slices.Reverse(newestFirst)
		require.Equal(t, want, newestFirst)
		require.NoError(t, s.Close())
	}
}

func TestReadersSeeOnlyCommittedMessages(t *testing.T) {
	s := open(t, Options{Dir: "data", FS: vfs.NewMem(), Manual: true})
	woken := make(Signal, 1)
	s.OpenQueue("orders", 0).Watch(0, woken)
	position := update(t, s, func(tx *Tx) { tx.Append(&message.Record{Topic: []byte("orders"), Body: []byte("a")}) })
	s.Flush()
	require.Less(t, s.Committed(), position)
	require.Empty(t, bodies(t, s, "orders"))
	require.Empty(t, woken)

	require.NoError(t, s.Sync())
	require.Equal(t, []string{"a"}, bodies(t, s, "orders"))
	require.Len(t, woken, 1)
}

func TestTableMatchesAMapAcrossCheckpointsAndPowerCuts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	disk := vfs.NewCrashableMem()
	s := open(t, Options{Dir: "data", FS: disk, Manual: true, SegmentSize: 2048})
	want := map[string]string{}
	for step := range 3000 {
		key, value := fmt.Sprintf("%c%d", 'j'+random.IntN(2), random.IntN(20)), fmt.Sprint(step)
		_, present := want[key]
		switch choice := random.IntN(100); {
		case choice < 2:
			require.NoError(t, s.Checkpoint())
		case choice < 3:
			require.NoError(t, s.Sync())
			disk = disk.CrashClone(vfs.CrashCloneCfg{})
			s = open(t, Options{Dir: "data", FS: disk, Manual: true, SegmentSize: 2048})
		case choice < 5:
			if s.checkpointer.unfinished == nil {
				s.checkpointer.unfinished = s.freeze() // as while a checkpoint is being written
			}
		case choice < 10:
			maps.DeleteFunc(want, func(other, _ string) bool { return other[0] == key[0] && other < key })
			update(t, s, func(tx *Tx) { tx.DeleteBefore([]byte(key)) })
		case choice < 45:
			delete(want, key)
			update(t, s, func(tx *Tx) { tx.Delete([]byte(key)) })
		case choice < 80 && !present:
			want[key] = value
			update(t, s, func(tx *Tx) { tx.Insert([]byte(key), []byte(value)) })
		default:
			want[key] = value
			update(t, s, func(tx *Tx) { tx.Set([]byte(key), []byte(value)) })
		}
		got := map[string]string{}
		require.NoError(t, s.Scan([]byte("j"), []byte("l"), func(k, v []byte) bool { got[string(k)] = string(v); return true }))
		require.Equal(t, want, got, "step %d", step)
		for _, to := range []string{"k5", "l"} {
			clear(got)
			require.NoError(t, s.Scan([]byte("k0"), []byte(to), func(k, v []byte) bool { got[string(k)] = string(v); return true }))
			part := maps.Clone(want)
			maps.DeleteFunc(part, func(key, _ string) bool { return key < "k0" || key >= to })
			require.Equal(t, part, got, "step %d", step)
		}
		for _, key := range []string{key, "j0", "k1"} {
			stored, _, err := s.Get([]byte(key))
			require.NoError(t, err)
			require.Equal(t, want[key], string(stored), "step %d", step)
		}
	}
}

func TestExpiryTrimmingAndDroppingMoveTheBounds(t *testing.T) {
	options := Options{Dir: t.TempDir(), Manual: true}
	s := open(t, options)
	old := send(t, s, "orders", "old")
	send(t, s, "trimmed", "gone")
	update(t, s, func(tx *Tx) { tx.Roll() })
	send(t, s, "orders", "new")
	send(t, s, "dropped", "gone")
	require.NoError(t, s.Checkpoint())
	cutoff, trimmed := s.Segments()[0].End, s.Queue("trimmed", 0)
	update(t, s, func(tx *Tx) { tx.Expire(cutoff); tx.Trim(trimmed); tx.DropTopic("dropped") })
	require.EqualValues(t, 1, send(t, s, "trimmed", "kept").QueueOffset)
	require.EqualValues(t, 0, send(t, s, "dropped", "back").QueueOffset)

	for range 2 {
		require.Equal(t, []string{"new"}, bodies(t, s, "orders"))
		require.Equal(t, []string{"kept"}, bodies(t, s, "trimmed"))
		require.Equal(t, []string{"back"}, bodies(t, s, "dropped"))
		require.ErrorIs(t, s.Find(new(Message), old.Position), ErrNoRecord)
		require.NoError(t, s.Close())
		s = open(t, options)
	}
	require.NoFileExists(t, filepath.Join(options.Dir, "log", "0000000000.log"))
}

func TestARecordInsideABodyIsNotFound(t *testing.T) {
	s := open(t, Options{Dir: t.TempDir()})
	first := send(t, s, "orders", "a")
	const bodyAt = 88
	forgedAt := s.Committed() + batchHeaderSize + entryHeaderSize + bodyAt + entryHeaderSize
	forged := (&message.Record{Topic: []byte("orders"), Body: []byte("forged"), Position: forgedAt}).Append(nil)
	header := make([]byte, entryHeaderSize)
	entryHeader{size: int64(len(forged)), sum: payloadSum(entryMessage, forged), kind: entryMessage}.encode(header)
	send(t, s, "orders", string(header)+string(forged))

	var m Message
	require.NoError(t, m.Load(s, forgedAt), "the forgery is well formed")
	require.ErrorIs(t, s.Find(&m, forgedAt), ErrNoRecord)
	require.ErrorIs(t, s.Find(&m, first.Position+1), ErrNoRecord)
	require.ErrorIs(t, s.Find(&m, -5), ErrNoRecord)
	require.NoError(t, s.Find(&m, first.Position))
}

// crashedCopy returns a copy of a running store's folder, as kill -9 would leave it, and its first segment.
func crashedCopy(t *testing.T, dir string) (copied, segment string) {
	copied = t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied, filepath.Join(copied, "log", "0000000000.log")
}

func TestATornTailIsCutAndItsPositionIsNotReused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{Dir: dir, Manual: true})
	send(t, s, "orders", "whole")
	torn := send(t, s, "orders", "torn")
	copied, segment := crashedCopy(t, dir)
	require.NoError(t, os.Truncate(segment, torn.Position+20))

	s = open(t, Options{Dir: copied, Manual: true})
	require.Greater(t, send(t, s, "orders", "next").Position, torn.Position)
	copied, _ = crashedCopy(t, copied)
	require.Equal(t, []string{"whole", "next"}, bodies(t, open(t, Options{Dir: copied}), "orders"))
}

func TestDamageBeforeTheTailIsNamed(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{Dir: dir, Manual: true})
	first := send(t, s, "orders", "first")
	send(t, s, "orders", "second")
	copied, segment := crashedCopy(t, dir)
	data, err := os.ReadFile(segment)
	require.NoError(t, err)
	data[first.Position+90]++
	require.NoError(t, os.WriteFile(segment, data, 0o600))

	_, err = Open(Options{Dir: copied})
	require.ErrorIs(t, err, ErrCorrupt)
	require.ErrorContains(t, err, segment+" is corrupt at offset 0")
}

func TestAFolderIsOpenedOnce(t *testing.T) {
	dir := t.TempDir()
	open(t, Options{Dir: dir})
	_, err := Open(Options{Dir: dir})
	require.ErrorContains(t, err, "in use by another broker")
}

func TestMissingKeyFilesAreRebuiltOneAtATime(t *testing.T) {
	options := Options{Dir: t.TempDir(), SegmentSize: 1, Manual: true}
	s := open(t, options)
	for _, body := range []string{"a", "b", "c"} {
		send(t, s, "orders", body)
	}
	require.NoError(t, s.Close())
	files, err := filepath.Glob(filepath.Join(options.Dir, logDir, "*"+keysSuffix))
	require.NoError(t, err)
	require.Len(t, files, 3)
	for _, file := range files {
		require.NoError(t, os.Remove(file))
	}

	s = open(t, options)
	for _, file := range files[:2] {
		require.FileExists(t, file, "before any checkpoint, so that memory need not hold them all")
	}
	require.Equal(t, []string{"c", "b", "a"}, byKey(t, s, "orders", "all"))
}

func TestALookupByTimeFindsABatchsFirstMessageAfterACrash(t *testing.T) {
	now, disk := time.UnixMilli(1000), vfs.NewCrashableMem()
	options := Options{Dir: "data", FS: disk, Manual: true, Now: func() time.Time { return now }}
	s := open(t, options)
	update(t, s, func(tx *Tx) {
		tx.Append(&message.Record{Topic: []byte("orders"), Properties: message.Properties(nil).With(message.Keys, "early")})
	})
	now = now.Add(time.Second)
	send(t, s, "orders", "later in the same batch")

	options.FS = disk.CrashClone(vfs.CrashCloneCfg{})
	found := 0
	require.NoError(t, open(t, options).Lookup(KeyQuery{Topic: "orders", Kind: ByKey, Value: "early", To: 1000}, func(*Message, int64) bool { found++; return true }))
	require.Equal(t, 1, found)
}
