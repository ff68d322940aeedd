package store

import (
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// stoppedStore is a folder of real files: three segments of four messages, two to a batch.
type stoppedStore struct {
	Options
	records []message.Record
	bodies  []string
}

func newStoppedStore(t *testing.T) stoppedStore {
	t.Helper()
	stopped := stoppedStore{Options: Options{Dir: t.TempDir(), Manual: true}}
	s := open(t, stopped.Options)
	for i := range 12 {
		body := fmt.Sprint("m", i)
		r := message.Record{Topic: []byte("orders"), Body: []byte(body), Properties: message.Properties(nil).With(message.Keys, "all")}
		update(t, s, func(tx *Tx) {
			tx.Set([]byte("last"), r.Body)
			if tx.Append(&r); i%4 == 3 {
				tx.Roll()
			}
		})
		if i%2 == 1 {
			require.NoError(t, s.Sync())
		}
		stopped.records, stopped.bodies = append(stopped.records, r), append(stopped.bodies, body)
	}
	require.NoError(t, s.Close())
	return stopped
}

func (s stoppedStore) copy(t *testing.T) stoppedStore {
	s.Dir, _ = crashedCopy(t, s.Dir)
	return s
}

func (s stoppedStore) file(segment int, suffix string) string {
	return filepath.Join(s.Dir, logDir, fmt.Sprintf("%010d%s", segment, suffix))
}

func (s stoppedStore) loseCheckpoint(t *testing.T) {
	require.NoError(t, os.RemoveAll(filepath.Join(s.Dir, checkpointDir)))
}

func (s stoppedStore) verify(t *testing.T) Report {
	t.Helper()
	before := contents(t, s.Dir)
	report, err := Verify(s.Options)
	require.NoError(t, err)
	require.Equal(t, before, contents(t, s.Dir), "verifying changes nothing")
	return report
}

// repair also shows that the store is sound afterwards, and takes messages.
func (s stoppedStore) repair(t *testing.T) (report Report, left []string) {
	t.Helper()
	report, err := Repair(s.Options, func(*Store) error { return nil })
	require.NoError(t, err)
	require.Empty(t, s.verify(t).Damage)
	repaired := open(t, s.Options)
	q := repaired.Queue("orders", 0)
	require.NoError(t, q.Scan(0, math.MaxInt64, func(offset, position int64, _ uint32) bool {
		var m Message
		if err := m.Load(repaired, position); err != nil {
			require.ErrorIs(t, err, ErrNoRecord)
		} else {
			require.Equal(t, s.bodies[offset], string(m.Body))
			left = append(left, string(m.Body))
		}
		return true
	}))
	require.ElementsMatch(t, left, byKey(t, repaired, "orders", "all"))
	require.Greater(t, send(t, repaired, "orders", "next").Position, s.records[11].Position)
	require.NoError(t, repaired.Close())
	return report, left
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

func flip(t *testing.T, path string, offset int64) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[offset] ^= 0x10
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

func TestASoundStoreVerifiesAndARepairLeavesItAlone(t *testing.T) {
	s := newStoppedStore(t)
	require.Equal(t, Report{Segments: 3, Batches: 6, LastIndex: 6}, s.verify(t))
	report, left := s.repair(t)
	require.Equal(t, Report{Segments: 3, Batches: 6, LastIndex: 6}, report)
	require.Equal(t, s.bodies, left)
}

func TestADamagedMessageIsNeverServedAndARepairLosesOnlyIt(t *testing.T) {
	s := newStoppedStore(t)
	at := s.records[5].Position % segmentSpan
	flip(t, s.file(1, segmentSuffix), at+88)

	running := open(t, s.Options)
	_, err := running.Read(nil, s.records[5].Position)
	require.EqualError(t, err, fmt.Sprintf("%s is corrupt at offset %d: a message fails its checksum", s.file(1, segmentSuffix), at))
	_, err = Verify(s.Options)
	require.ErrorContains(t, err, "in use by another broker")
	require.NoError(t, running.Close())

	damage := s.verify(t).Damage
	require.Len(t, damage, 1)
	require.ErrorContains(t, damage[0], s.file(1, segmentSuffix)+" is corrupt at offset 0")
	report, left := s.repair(t)
	require.Equal(t, []LostMessages{{"orders", 0, 5, 6}}, report.LostMessages)
	require.Equal(t, slices.Delete(s.bodies, 5, 6), left)
	require.FileExists(t, filepath.Join(report.SetAside, "0000000001.log-0"))
}

func TestDamageToAnyByteIsFoundAndWhatARepairLosesIsNamed(t *testing.T) {
	sound, random := newStoppedStore(t), rand.New(rand.NewPCG(1, 2))
	info, err := os.Stat(sound.file(1, segmentSuffix))
	require.NoError(t, err)
	for at := int64(0); at < info.Size(); at += 1 + random.Int64N(30) {
		s := sound.copy(t)
		if flip(t, s.file(1, segmentSuffix), at); random.IntN(2) == 0 {
			s.loseCheckpoint(t)
			_, err := Open(s.Options)
			require.ErrorContains(t, err, s.file(1, segmentSuffix)+" is corrupt at offset", "byte %d", at)
		}
		require.Len(t, s.verify(t).Damage, 1, "byte %d", at)
		report, left := s.repair(t)
		require.GreaterOrEqual(t, len(left), 10, "no more than the batch is lost")
		for _, lost := range report.LostMessages {
			left = append(left, s.bodies[lost.From:lost.To]...)
		}
		require.ElementsMatch(t, s.bodies, left, "byte %d", at)
	}
}

func TestAMissingOrShortSegmentIsNamedAndRepaired(t *testing.T) {
	sound := newStoppedStore(t)
	for name, c := range map[string]struct {
		harm func(path string) error
		lost LostMessages
	}{
		"missing": {os.Remove, LostMessages{"orders", 0, 4, 8}},
		"short":   {func(path string) error { return os.Truncate(path, sound.records[7].Position%segmentSpan+5) }, LostMessages{"orders", 0, 7, 8}},
	} {
		for _, withCheckpoint := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", withCheckpoint), func(t *testing.T) {
				s := sound.copy(t)
				if require.NoError(t, c.harm(s.file(1, segmentSuffix))); !withCheckpoint {
					s.loseCheckpoint(t)
				}
				_, err := Open(s.Options)
				require.ErrorIs(t, err, ErrCorrupt)
				require.ErrorContains(t, err, filepath.Join(s.Dir, logDir))
				require.Len(t, s.verify(t).Damage, 1)
				report, _ := s.repair(t)
				require.Equal(t, []LostMessages{c.lost}, report.LostMessages)
			})
		}
	}
}

func TestADamagedKeyFileIsNamedAndRebuilt(t *testing.T) {
	s := newStoppedStore(t)
	flip(t, s.file(1, keysSuffix), 9)
	running := open(t, s.Options)
	err := running.Lookup(KeyQuery{Topic: "orders", Kind: ByKey, Value: "all", To: math.MaxInt64}, func(*Message, int64) bool { return true })
	require.ErrorContains(t, err, s.file(1, keysSuffix)+" is corrupt at offset 0")
	require.NoError(t, running.Close())

	require.Len(t, s.verify(t).Damage, 1)
	_, left := s.repair(t)
	require.Equal(t, s.bodies, left)
}

func TestADamagedCheckpointIsNamedAndRebuilt(t *testing.T) {
	sound := newStoppedStore(t)
	for _, pattern := range []string{"*.sst", "MANIFEST-*"} {
		for _, at := range []int64{12, 40, -20} {
			t.Run(fmt.Sprint(pattern, at), func(t *testing.T) {
				s := sound.copy(t)
				files, err := filepath.Glob(filepath.Join(s.Dir, checkpointDir, pattern))
				require.NoError(t, err)
				info, err := os.Stat(files[0])
				require.NoError(t, err)
				flip(t, files[0], (at+info.Size())%info.Size())

				// Pebble takes a damaged end of its manifest for a torn one. Then the log makes up for it.
				if running, err := Open(s.Options); err == nil {
					require.Equal(t, s.bodies, bodies(t, running, "orders"))
					require.NoError(t, running.Close())
				} else {
					require.ErrorIs(t, err, ErrCorrupt)
					require.ErrorContains(t, err, filepath.Join(s.Dir, checkpointDir))
					require.NotEmpty(t, s.verify(t).Damage)
				}
				_, left := s.repair(t)
				require.Equal(t, s.bodies, left)
			})
		}
	}
}

func TestACheckpointIsRebuiltAfterOlderSegmentsHaveExpired(t *testing.T) {
	s := newStoppedStore(t)
	running := open(t, s.Options)
	send(t, running, "quiet", "expired")
	update(t, running, func(tx *Tx) { tx.Roll() })
	end := running.Segments()[3].End
	_, err := running.RestateKeys([]byte("a"), []byte("z"))
	require.NoError(t, err)
	require.NoError(t, running.RestateQueues())
	update(t, running, func(tx *Tx) { tx.Expire(end) })
	leftOver, err := os.ReadFile(s.file(1, segmentSuffix))
	require.NoError(t, err)
	require.NoError(t, running.Close())
	s.loseCheckpoint(t)
	require.NoError(t, os.WriteFile(s.file(1, segmentSuffix), leftOver, 0o600)) // as if its deletion had failed

	_, err = Open(s.Options)
	require.ErrorContains(t, err, filepath.Join(s.Dir, checkpointDir)+" is corrupt: it is missing")
	report, _ := s.repair(t)
	require.True(t, report.RebuiltCheckpoint)
	require.Len(t, report.Damage, 1)
	require.Empty(t, report.LostMessages)
	running = open(t, s.Options)
	last, _, err := running.Get([]byte("last"))
	require.NoError(t, err)
	require.Equal(t, "m11", string(last))
	require.EqualValues(t, 1, send(t, running, "quiet", "next").QueueOffset)
}

func TestATornTailIsNoDamageAndIsLoggedWhenCut(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{Dir: dir, Manual: true})
	send(t, s, "orders", "whole")
	whole := s.Committed()
	send(t, s, "orders", "torn")
	for size := whole + 1; size < s.Committed(); size += 23 {
		copied, segment := crashedCopy(t, dir)
		require.NoError(t, os.Truncate(segment, size))
		var log strings.Builder
		torn := stoppedStore{Options: Options{Dir: copied, Manual: true, Logger: zerolog.New(&log)}}
		report := torn.verify(t)
		require.Empty(t, report.Damage)
		require.Equal(t, whole, report.TornTail.Offset)
		require.Equal(t, []string{"whole"}, bodies(t, open(t, torn.Options), "orders"))
		require.Contains(t, log.String(), fmt.Sprintf(`0000000000.log","offset":%d`, whole))
	}
}

func TestAFolderThatIsNotOursIsRefusedUntouched(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"has store format 2":          {"FORMAT": "rocketlet store 2\n", "log/0000000000.log": "newer"},
		"is an Apache RocketMQ store": {"commitlog/00000000000000000000": "theirs", "checkpoint": "theirs", "lock": "lock"},
	} {
		options := Options{Dir: t.TempDir()}
		for name, text := range files {
			path := filepath.Join(options.Dir, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		}
		before := contents(t, options.Dir)
		_, err := Open(options)
		require.ErrorContains(t, err, want)
		_, err = Verify(options)
		require.ErrorContains(t, err, want)
		_, err = Repair(options, nil)
		require.ErrorContains(t, err, want)
		require.Equal(t, before, contents(t, options.Dir))
	}
}
