package reliability

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/broker"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// damage changes a byte of the first place in the log that holds text, and returns the file.
func (s *site) damage(text string) string {
	for _, path := range s.segments() {
		data, err := os.ReadFile(path)
		require.NoError(s.t, err)
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			require.NoError(s.t, err)
			_, err = file.WriteAt([]byte{^data[at]}, int64(at))
			require.NoError(s.t, err)
			require.NoError(s.t, file.Close())
			return path
		}
	}
	require.Failf(s.t, "nothing to damage", "the log does not hold %q", text)
	return ""
}

func (s *site) repair() store.Report {
	report, err := broker.Repair(s.settings, zerolog.New(s))
	require.NoError(s.t, err)
	return report
}

func (s *site) loseCheckpoint() {
	require.NoError(s.t, os.RemoveAll(filepath.Join(s.settings.StorePathRootDir, "checkpoint")))
}

func TestAConsumerIsToldOfDamageAndGoesOnAfterARepair(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir()).start()
	for _, body := range []string{"before", "damaged", "after"} {
		s.must(sending("orders", body))
	}
	file := s.stop().damage("damaged")
	s.start()
	require.EqualValues(t, 1, s.number(s.must(pulling("orders", 0)), "nextBeginOffset"))
	require.ErrorContains(t, s.call(pulling("orders", 1)).Err(), file+" is corrupt at offset")

	require.Equal(t, []store.LostMessages{{Topic: "orders", From: 1, To: 2}}, s.stop().repair().LostMessages)
	require.Equal(t, []string{"before", "after"}, s.start().bodies("orders"))
}

func TestADamagedPendingMessageHoldsUpNeitherOtherDeadlinesNorRetention(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir()).start()
	s.sendHalf("orders", "damaged half")
	s.damage("damaged half")
	s.must(sending("orders", "damaged timer", message.DelayMillis, "1500"))
	file := s.damage("damaged timer")
	s.must(sending("orders", "sound", message.DelayMillis, "1500"))
	s.await("the sound timer fires", func() bool { return slices.Contains(s.bodies("orders"), "sound") })
	require.Contains(t, s.logged(), filepath.Base(file)+" is corrupt at offset")

	s.configure("maxStoreBytes=16KiB")
	s.turnTheLog()
	s.await("the damaged segment is deleted", func() bool { return !slices.Contains(s.segments(), file) })
	require.Contains(t, s.logged(), "expires, even if it is still pending")
}

func TestALostCheckpointIsRebuiltAfterTheLogHasTurned(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "maxStoreBytes=32KiB").start()
	s.must(sending("orders", "expired"))
	s.must(at(remoting.UpdateConsumerOffset, "orders").WithInt("commitOffset", 1))
	commit := s.sendHalf("orders", "undecided")
	s.turnTheLog()
	s.stop().loseCheckpoint()
	_, err := broker.Start(broker.Options{Settings: s.settings, Logger: zerolog.Nop()})
	require.ErrorContains(t, err, "rocketlet store repair")

	require.True(t, s.repair().RebuiltCheckpoint)
	s.set("maxStoreBytes=0", "autoCreateTopicEnable=false", "autoCreateSubscriptionGroup=false").start()
	require.EqualValues(t, 1, s.number(s.must(at(remoting.QueryConsumerOffset, "orders")), "offset"))
	s.must(commit)
	require.EqualValues(t, 2, s.number(s.must(sending("orders", "new")), "queueOffset"))
	require.Equal(t, []string{"undecided", "new"}, s.bodies("orders"))
}

func TestARepairThatLosesPartOfAMoveLeavesABrokerThatWorks(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir()).start()
	commit := s.sendHalf("orders", "once")
	s.must(commit)
	s.must(sending("orders", "plain"))
	s.stop().loseCheckpoint()
	s.damage(`{"name":"orders"`)
	s.damage("\x05x\x80") // the entry that takes the transaction out of the open ones
	s.repair()

	s.set("autoCreateTopicEnable=false").start().must(commit)
	require.Equal(t, []string{"once", "plain"}, s.bodies("orders"))
}

func TestACopyOfAStoppedBrokerRestores(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir()).start()
	s.must(sending("orders", "kept"))
	commit, backup := s.sendHalf("orders", "undecided"), t.TempDir()
	require.NoError(t, os.CopyFS(backup, os.DirFS(s.stop().settings.StorePathRootDir)))

	restored := newSite(t, backup).start()
	restored.must(commit)
	require.Equal(t, []string{"kept", "undecided"}, restored.bodies("orders"))
}

func TestACopyOfTheLogOfARunningBrokerRestores(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "maxStoreBytes=16KiB").start()
	commit := s.sendHalf("late", "undecided")
	s.turnTheLog()
	s.stop().set("maxStoreBytes=0").start()
	var sent []string
	send := func() {
		sent = append(sent, fmt.Sprint(len(sent), strings.Repeat("x", 500)))
		s.must(sending("orders", sent[len(sent)-1]))
	}
	for range 20 {
		send()
	}
	backup := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(backup, "log"), 0o750))
	for _, path := range append(s.segments(), filepath.Join(s.settings.StorePathRootDir, "FORMAT")) {
		send()
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(backup, strings.TrimPrefix(path, s.settings.StorePathRootDir)), data, 0o600))
	}

	restored := newSite(t, backup)
	require.Empty(t, restored.repair().LostMessages)
	got := restored.start().bodies("orders")
	require.GreaterOrEqual(t, len(got), 20)
	require.Equal(t, sent[:len(got)], got)
	restored.must(commit)
	require.Equal(t, []string{"undecided"}, restored.bodies("late"))
}
