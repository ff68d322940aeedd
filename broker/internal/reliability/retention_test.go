package reliability

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

func (s *site) segments() []string {
	files, err := filepath.Glob(filepath.Join(s.settings.StorePathRootDir, "log", "*.log"))
	require.NoError(s.t, err)
	return files
}

func TestOldMessagesExpireAndPendingOnesOutliveTheirSegment(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir()).start()
	s.must(sending("orders", "old"))
	far := s.must(sending("orders", "far", message.DelaySeconds, "3600"))
	commit, first := s.sendHalf("orders", "undecided"), s.segments()[0]
	s.configure("fileReservedTime=100ms")
	s.await("the first segment is deleted", func() bool { return !slices.Contains(s.segments(), first) })
	s.stop().start()

	require.EqualValues(t, 1, s.minOffset("orders"))
	s.must(commit)
	require.Equal(t, []string{"undecided"}, s.bodies("orders"))
	s.must(remoting.NewRequest(remoting.RecallMessage).With("topic", "orders").With("recallHandle", string(far.Field("recallHandle"))))
}

func TestTheLogShrinksToItsSizeLimitAndKeepsTheNewest(t *testing.T) {
	t.Parallel()
	const limit, count = 32 << 10, 100
	s := newSite(t, t.TempDir()).start()
	var sent []string
	for i := range count {
		sent = append(sent, fmt.Sprint(i, strings.Repeat("x", 1000)))
		s.must(sending("orders", sent[i]))
	}
	s.configure(fmt.Sprint("maxStoreBytes=", limit))
	s.await("the files fit", func() bool {
		var total int64
		for _, file := range s.segments() {
			if info, err := os.Stat(file); err == nil {
				total += info.Size()
			}
		}
		return total <= limit+4096
	})
	left := s.bodies("orders")
	require.Greater(t, len(left), 15)
	require.Equal(t, sent[count-len(left):], left)
}

func TestBelowTheFloorOnlySendsAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir()).start()
	commit := s.sendHalf("orders", "committed")
	s.configure("minFreeDiskBytes=9000000000000000000")
	s.await("sends are refused", func() bool { return s.call(sending("filler", "x")).Err() != nil })
	s.expectOnlySendsRefused(commit)
	s.configure("minFreeDiskBytes=0")
	s.must(sending("orders", "resumed"))
}

func (s *site) expectOnlySendsRefused(commit *remoting.Command) {
	refusal := s.call(sending("filler", strings.Repeat("x", 64<<10)))
	require.Equal(s.t, remoting.ServiceNotAvailable, refusal.ResponseCode())
	require.Contains(s.t, refusal.Err().Error(), "the disk is nearly full")
	s.must(commit)
	require.Contains(s.t, s.bodies("orders"), "committed")
	s.must(at(remoting.UpdateConsumerOffset, "orders").WithInt("commitOffset", 1))
}

// This is the test to run with -race.
func TestEveryKindOfTrafficRunsAlongsideRetention(t *testing.T) {
	t.Parallel()
	const workers, each = 4, 25
	s := newSite(t, t.TempDir(), "maxStoreBytes=64KiB", "mappedFileSizeCommitLog=16384").start()
	var working sync.WaitGroup
	for w := range workers {
		working.Go(func() {
			topic := fmt.Sprint("t", w)
			own := &site{t: t, broker: s.broker}
			own.dial()
			defer func() { _ = own.client.Close() }()
			for range each {
				time.Sleep(50 * time.Millisecond) // paced, to span a sweep
				commit := own.sendHalf(topic, "half")
				own.must(sending(topic, "timer", message.DelayMillis, "5"))
				own.must(commit)
				own.call(commit) // refused if the verdict has just expired
				own.bodies(topic)
				own.must(at(remoting.UpdateConsumerOffset, topic).WithInt("commitOffset", 1))
			}
		})
	}
	s.turnTheLog()
	working.Wait()
	for w := range workers {
		published := func() int64 { return s.number(s.must(at(remoting.GetMaxOffset, fmt.Sprint("t", w))), "offset") }
		s.await("the timers have fired", func() bool { return published() >= 2*each })
		assert.EqualValues(t, 2*each, published())
	}
}
