package store

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting/message"
)

func TestManyKeysSealASegmentEarlyAndHoldWritersBack(t *testing.T) {
	s, err := Open(Options{Dir: t.TempDir(), Durability: Throwaway, Manual: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	properties := message.Properties(nil).With(message.Keys, strings.Repeat("k ", keysPerRun))
	for range 3 * maxKeyRuns {
		_, err := s.PacedUpdate(func(tx *Tx) error {
			tx.Append(&message.Record{Topic: []byte("t"), Properties: properties})
			return nil
		})
		require.NoError(t, err)
		runs := 0
		for _, seg := range s.segments.snapshot() {
			runs += len(seg.keys.runs)
		}
		require.LessOrEqual(t, runs, 2*maxKeyRuns)
	}
	require.Len(t, s.Segments(), 3)
}

func TestEachOfManyWatchersIsWokenOnceUnlessItHasLeft(t *testing.T) {
	var set watchSet
	signals := make([]Signal, 6*fewWatchers)
	for i := range signals {
		signals[i] = make(Signal, 2)
		set.add(signals[i], int64(i%3))
	}
	for i := 0; i < len(signals); i += 2 {
		set.remove(signals[i])
	}
	for reached := range 3 {
		set.release(int64(reached))
		for i, woken := range signals {
			require.Equal(t, i%2 == 1 && i%3 <= reached, len(woken) == 1, "watcher %d at %d", i, reached)
		}
	}
	require.Empty(t, set.few)
	require.Nil(t, set.many)
}
