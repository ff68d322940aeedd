package main

import (
	"os"
	"runtime"
)

// minProcessors leaves one of Go's processors idle while the event loop and the syncer both wait in the kernel. With none
// idle, the runtime wakes every 20 µs to take theirs away, which can cost a fifth of the broker's time under SYNC_FLUSH.
// In the other modes a spare one only spins, and costs gRPC sends a twentieth.
const minProcessors = 3

// keepSpareProcessor does nothing if GOMAXPROCS is set.
func keepSpareProcessor() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < minProcessors {
		runtime.GOMAXPROCS(minProcessors)
	}
}
