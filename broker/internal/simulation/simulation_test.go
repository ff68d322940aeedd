package simulation

import (
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/faultfs"
)

var (
	seeds    = flag.Uint64("seeds", 150, "how many seeds to run")
	fromSeed = flag.Uint64("from", 1, "the first seed")
	oneSeed  = flag.Uint64("seed", 0, "run only this seed, and print its steps")
)

func TestSeeds(t *testing.T) {
	if *oneSeed != 0 {
		w, err := run(*oneSeed, faultfs.Honest)
		t.Log("\n" + strings.Join(w.trace, "\n"))
		require.NoError(t, err)
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // every start allocates Pebble's buffers
	seen, failures := map[string]int{}, 0
	for seed := *fromSeed; seed < *fromSeed+*seeds; seed++ {
		w, err := run(seed, faultfs.Honest)
		if err != nil {
			t.Errorf("%v\nreplay it with: go test ./broker/internal/simulation -run Seeds -v -seed %d", err, seed)
			if failures++; failures == 5 {
				t.FailNow()
			}
		}
		for what, count := range w.seen {
			seen[what] += count
		}
	}
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%8d  %s", seen[what], what)
	}
	if *seeds < 150 {
		return
	}
	for _, what := range []string{"power cut", "fault in recovery", "operation lost unacknowledged", "send refused for room",
		"expiry by age", "expiry by size", "carried timer", "commit of a carried half", "rebuild after expiry",
		"commit from state 1", "commit from state 2", "commit from state 3", "recall", "redelivery", "ack"} {
		require.NotZero(t, seen[what], "no seed reached: %s", what)
	}
}

func TestASeedReplaysStepForStep(t *testing.T) {
	for seed := range uint64(15) {
		first, _ := run(seed, faultfs.Honest)
		second, _ := run(seed, faultfs.Honest)
		require.Equal(t, first.trace, second.trace, "seed %d", seed)
	}
}

func TestADiskThatLiesIsCaught(t *testing.T) {
	for name, lie := range map[string]faultfs.Lie{
		"fsync does nothing":             faultfs.SkipsFileSync,
		"fsync of a folder does nothing": faultfs.SkipsFolderSync,
		"a failed fsync reports success": faultfs.HidesSyncFailure,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(300) {
				if _, err := run(seed, lie); err != nil {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Error("no seed noticed")
		})
	}
}
