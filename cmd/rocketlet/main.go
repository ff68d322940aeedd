// Command rocketlet runs a nameserver and a broker that speak Apache RocketMQ's protocols.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// A server outlives the reader of its output, as in `rocketlet | grep -m1 "boot success"`.
	signal.Ignore(syscall.SIGPIPE)
	limitMemory()
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, restoreSignals)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "rocketlet:", err)
		os.Exit(1)
	}
}
