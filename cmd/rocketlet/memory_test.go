package main

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheMemoryLimitFollowsWhatIsInUse(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	limitMemory()
	limitAfterCollecting := func() int64 {
		runtime.GC()
		return debug.SetMemoryLimit(-1)
	}
	needed := make([]byte, memoryTarget)
	require.Eventually(t, func() bool { return limitAfterCollecting() > memoryTarget*5/4 }, time.Minute, time.Millisecond)
	runtime.KeepAlive(needed)
	require.Eventually(t, func() bool { return limitAfterCollecting() == memoryTarget }, time.Minute, time.Millisecond)
}
