package simulation

import (
	"cmp"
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
	seeds       = flag.Uint64("seeds", 0, "how many seeds to run, instead of a few seconds' worth")
	maxFailures = flag.Int("failures", 5, "stop after so many seeds have failed")
	fromSeed    = flag.Uint64("from", 1, "the first seed")
	oneSeed     = flag.Uint64("seed", 0, "run only this seed, and print its steps")
)

func runLone(seed uint64) (*world, error) { return run(seed, faultfs.Honest) }

func TestLoneSeeds(t *testing.T) {
	runSeeds(t, runLone, 150, "power cut", "fault in recovery", "operation lost unacknowledged", "send refused for room",
		"expiry by age", "expiry by size", "carried timer", "commit of a carried half", "rebuild after expiry",
		"commit from state 1", "commit from state 2", "commit from state 3", "recall", "redelivery", "ack")
}

func TestGroupSeeds(t *testing.T) {
	runSeeds(t, runGroup, 40, "leader", "hand-over", "request to a deposed leader", "cut", "snapshot installed", "wipe", "vote regained",
		"power cut", "full disk", "group founded from copies", "fault aimed at a cut", "fault aimed at an import", "fault aimed at an install",
		"operation lost unacknowledged", "expiry by age", "carried timer", "commit from state 1", "recall", "redelivery", "ack")
}

// runSeeds also demands that the usual number of seeds reaches each of the goals.
func runSeeds(t *testing.T, run func(seed uint64) (*world, error), usual uint64, goals ...string) {
	if *oneSeed != 0 {
		w, err := run(*oneSeed)
		t.Log("\n" + strings.Join(w.trace, "\n"))
		require.NoError(t, err)
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // every start allocates Pebble's buffers
	seen, failures, count := map[string]int{}, 0, cmp.Or(*seeds, usual)
	for seed := *fromSeed; seed < *fromSeed+count; seed++ {
		w, err := run(seed)
		if err != nil {
			t.Errorf("%v\nreplay it with: go test ./broker/internal/simulation -run %s -v -seed %d", err, t.Name(), seed)
			if failures++; failures == *maxFailures {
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
	for _, what := range goals {
		require.True(t, seen[what] > 0 || count < usual, "no seed reached: %s", what)
	}
}

func TestASeedReplaysStepForStep(t *testing.T) {
	replay := func(run func(seed uint64) (*world, error), count uint64) {
		for seed := range cmp.Or(*seeds, count) {
			first, _ := run(seed)
			second, _ := run(seed)
			require.Equal(t, first.trace, second.trace, "seed %d", seed)
		}
	}
	replay(runLone, 15)
	replay(runGroup, 5)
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
