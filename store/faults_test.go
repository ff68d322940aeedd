package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/remoting/message"
)

func appending(topic, body string) func(*Tx) error {
	return func(tx *Tx) error {
		tx.Append(&message.Record{Topic: []byte(topic), Body: []byte(body), Properties: message.Properties(nil).With(message.Keys, "all")})
		return nil
	}
}

// failing is the real file system, except that it returns err for the matching calls while on is set.
func failing(on *atomic.Bool, err error, matches func(errorfs.Op) bool) vfs.FS {
	return errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if on.Load() && matches(op) {
			return err
		}
		return nil
	}))
}

func TestAFailedFsyncStopsAcknowledgementsForGood(t *testing.T) {
	var broken atomic.Bool
	dir := t.TempDir()
	s := open(t, Options{Dir: dir, FS: failing(&broken, syscall.EIO, func(op errorfs.Op) bool { return op.Kind == errorfs.OpFileSyncData })})
	send(t, s, "orders", "safe")
	broken.Store(true)
	require.ErrorIs(t, s.Commit(t.Context(), appending("orders", "unsure")), ErrFailed)
	broken.Store(false)
	require.ErrorIs(t, s.Sync(), ErrFailed)
	require.ErrorIs(t, s.Commit(t.Context(), appending("orders", "refused")), ErrFailed)
	require.Equal(t, []string{"safe"}, bodies(t, s, "orders"))
	require.NoError(t, s.Close())
	require.Equal(t, []string{"safe", "unsure"}, bodies(t, open(t, Options{Dir: dir}), "orders"))
}

func TestACheckpointWaitsForRoomAndDoesNotKeepTheStoreFromClosing(t *testing.T) {
	for _, file := range []string{"MANIFEST", ".sst"} {
		var full atomic.Bool
		var refusals atomic.Int64
		dir := t.TempDir()
		s := open(t, Options{Dir: dir, Manual: true, FS: failing(&full, syscall.ENOSPC, func(op errorfs.Op) bool {
			return op.Kind == errorfs.OpFileWrite && strings.Contains(op.Path, file) && refusals.Add(1) > 0
		})})
		checkpointOnAFullDisk := func() <-chan error {
			send(t, s, "orders", "kept")
			full.Store(true)
			refusals.Store(0)
			done := make(chan error, 1)
			go func() { done <- s.Checkpoint() }()
			require.Eventually(t, func() bool { return refusals.Load() > 3 }, time.Minute, time.Millisecond)
			return done
		}
		done := checkpointOnAFullDisk()
		full.Store(false)
		require.NoError(t, <-done)

		done = checkpointOnAFullDisk()
		_ = s.Close() // whether it sees the failure first is a race
		require.ErrorIs(t, <-done, syscall.ENOSPC)
		require.Equal(t, []string{"kept", "kept"}, bodies(t, open(t, Options{Dir: dir}), "orders"))
	}
}

// After a failed fsync the kernel goes on showing pages that are not on the disk, and a
// restart is no power cut. Here that happens to a send, or to the cutting of a torn tail.
func TestWhatARestartServesAfterAFailedFsyncSurvivesAPowerCut(t *testing.T) {
	for seed := range uint64(120) {
		disk := faultfs.New(seed)
		var mount *faultfs.Mount
		start := func() (*Store, error) {
			mount = disk.Mount()
			return Open(Options{Dir: "data", FS: mount, Manual: true})
		}
		kill := func(s *Store) {
			if mount.Kill(); s != nil {
				_ = s.Close()
			}
		}
		s, err := start()
		require.NoError(t, err)
		send(t, s, "orders", "first")
		disk.Arm(faultfs.FailedSync, 0)
		require.Error(t, s.Commit(t.Context(), appending("orders", strings.Repeat("unsure", 50))))
		if kill(s); seed%2 == 0 {
			disk.CutPower()
			disk.Arm(faultfs.FailedSync, 0)
			s, err = start()
			require.Error(t, err)
			kill(s)
		}
		s, err = start()
		require.NoError(t, err)
		send(t, s, "orders", "second")
		served := bodies(t, s, "orders")
		kill(s)
		disk.CutPower()
		s, err = start()
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, served, bodies(t, s, "orders"), "seed %d", seed)
		kill(s)
	}
}

func TestAFaultAtAnyPointOfACheckpointThenARestartThenAPowerCutLosesNothing(t *testing.T) {
	for seed := range uint64(240) {
		disk := faultfs.New(seed)
		run := func(work func(*Store)) {
			mount := disk.Mount()
			s, err := Open(Options{Dir: "data", FS: mount, Manual: true})
			require.NoError(t, err, "seed %d", seed)
			work(s)
			mount.Kill()
			disk.Arm(faultfs.None, 0)
			_ = s.Close()
		}
		run(func(s *Store) {
			send(t, s, "orders", "expired")
			update(t, s, func(tx *Tx) { tx.Roll() })
			require.NoError(t, s.Checkpoint())
			update(t, s, func(tx *Tx) { tx.Expire(segmentSpan) })
			send(t, s, "orders", "kept")
			disk.Arm([]faultfs.Fault{faultfs.Crash, faultfs.FailedSync}[seed%2], int(seed/2%12))
			_ = s.Checkpoint()
		})
		for range 2 {
			run(func(s *Store) { require.Equal(t, []string{"kept"}, bodies(t, s, "orders"), "seed %d", seed) })
			disk.CutPower()
		}
	}
}

// This is the test to run with -race.
func TestWritersReadersCheckpointsAndExpiryRunTogether(t *testing.T) {
	for _, durability := range []Durability{SyncFlush, AsyncFlush} {
		s := open(t, Options{Dir: t.TempDir(), Durability: durability, SegmentSize: 8 << 10})
		const writers, each = 4, 150
		ctx, stop := context.WithCancel(t.Context())
		var writing, others sync.WaitGroup
		repeat := func(work func() error) {
			others.Go(func() {
				for ctx.Err() == nil && assert.NoError(t, work()) {
					time.Sleep(time.Millisecond)
				}
			})
		}
		for w := range writers {
			topic := fmt.Sprint("t", w)
			writing.Go(func() {
				for i := range each {
					assert.NoError(t, s.Commit(ctx, func(tx *Tx) error {
						tx.Set([]byte(topic), fmt.Append(nil, i))
						tx.DropTopic("passing")
						return errors.Join(appending(topic, fmt.Sprint(i))(tx), appending("passing", "x")(tx))
					}))
				}
			})
			repeat(func() error {
				q := s.OpenQueue(topic, 0)
				low, high, err := q.Bounds()
				return errors.Join(err, q.Scan(low, high, func(offset, position int64, _ uint32) bool {
					var m Message
					err := m.Load(s, position)
					return errors.Is(err, ErrNoRecord) || assert.NoError(t, err) && assert.Equal(t, fmt.Sprint(offset), string(m.Body))
				}))
			})
		}
		repeat(func() error { return s.Scan([]byte("t"), []byte("u"), func(_, _ []byte) bool { return true }) })
		repeat(func() error {
			return s.LookupQueued(KeyQuery{Topic: "t0", Kind: ByKey, Value: "all", To: math.MaxInt64}, func(*Message) bool { return true })
		})
		repeat(func() error {
			segments := s.Segments()
			if len(segments) < 4 {
				return nil
			}
			_, err := s.RestateKeys([]byte("t"), []byte("u"))
			return errors.Join(err, s.RestateQueues(), s.Commit(t.Context(), func(tx *Tx) error { tx.Expire(segments[0].End); return nil }))
		})
		writing.Wait()
		require.Eventually(t, func() bool { return s.Start() > 0 }, time.Minute, time.Millisecond)
		stop()
		others.Wait()
		for w := range writers {
			require.EqualValues(t, each, s.Queue(fmt.Sprint("t", w), 0).Max())
		}
		require.NoError(t, s.Close())
		report, err := Verify(s.options)
		require.NoError(t, err)
		require.Empty(t, report.Damage)
	}
}
