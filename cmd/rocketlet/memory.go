package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// memoryTarget leaves room under 256 MiB for what is allocated while a collection runs.
const memoryTarget = 192 << 20

// limitMemory has the collector keep the process near memoryTarget, unless GOMEMLIMIT is set. After each collection the limit
// moves clear of what is in use, since a fixed one would have a broker that needs more collect without pause.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		followLiveMemory(struct{}{})
	}
}

func followLiveMemory(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	debug.SetMemoryLimit(memoryLimit(int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())))
	if live := samples[0].Value.Uint64(); live > 0 && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent(live))
	}
	runtime.AddCleanup(new(*byte), followLiveMemory, struct{}{})
}

func memoryLimit(liveHeap, stacks int64) int64 {
	const runtimeOverhead = 16 << 20
	return max(memoryTarget, liveHeap+liveHeap/3+stacks+runtimeOverhead)
}

// gcPercent leaves a small heap about 16 MiB to grow. Each gRPC call leaves kilobytes of garbage,
// so by default a few hundred calls would start a collection, which also shrinks the workers' stacks.
func gcPercent(liveHeap uint64) int {
	const headroom = 16 << 20
	return int(min(max(100*headroom/liveHeap, 100), 400))
}
