// Command scale holds Rocketlet to its limits of memory and latency, at large sizes and under overload. It prints a
// Markdown table, and exits with 1 if any case misses.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

// What every case must keep to.
const (
	memoryLimitMiB = 256
	answerLimit    = 3 * time.Second
)

// scenario is one case.
type scenario struct {
	name string
	// title has a %s for the size.
	title string
	size  int
	// overload cases are run at full size only.
	overload bool
	settings map[string]string
	// descriptors, if not 0, is the server's limit of open files.
	descriptors uint64
	// play returns what else it has measured.
	play func(*run) (string, error)
}

var scenarios = []scenario{
	{name: "timers", title: "%s pending timers", size: 10_000_000, play: pendingTimers},
	{name: "undecided", title: "%s undecided transactions", size: 1_000_000, play: undecidedTransactions,
		settings: map[string]string{"transactionTimeOut": "1s"}},
	{name: "racing", title: "%s commits racing their check-backs", size: 100_000, play: racingCommits,
		settings: map[string]string{"transactionTimeOut": "1", "transactionCheckInterval": "200", "transactionCheckMax": "10000"}},
	{name: "topics", title: "%s topics under 1,024 descriptors", size: 10_000, descriptors: 1024, play: manyTopics},
	{name: "connections", title: "%s connections with held pulls", size: 10_000, play: heldPulls},
	{name: "restart", title: "Restart after kill -9 with %s MiB stored", size: 10 << 10, play: restartWhenFull},

	{name: "unread-pulls", title: "%s consumers pull 1 MiB messages and never read", size: 200, overload: true, play: neverReads(largePull)},
	{name: "unread-pops", title: "%s consumers pop them and never read", size: 200, overload: true, play: neverReads(largePop)},
	{name: "unread-receives", title: "%s gRPC consumers receive them and never read", size: 200, overload: true, play: neverReadsOverGRPC},
	{name: "unread-lookups", title: "%s clients look them up and never read", size: 200, overload: true, play: neverReads(largeLookup)},
	{name: "sender", title: "%s sends that never wait for an answer", size: 2_000_000, overload: true, play: neverWaits},
	{name: "frames", title: "%s frames of 15 MiB that never end", size: 300, overload: true, play: endlessFrames},
	{name: "burst", title: "%s timers due in one millisecond", size: 1_000_000, overload: true, play: timerBurst},
	{name: "descriptors", title: "%s connections under 256 descriptors", size: 2000, overload: true, descriptors: 256, play: noDescriptors,
		settings: map[string]string{"mappedFileSizeCommitLog": "1MiB"}},
	{name: "keys", title: "%s messages with 10,000 keys each", size: 10_000, overload: true, play: manyKeys},
	{name: "hoarded-pulls", title: "%s clients hold 30,000 pulls each", size: 20, overload: true, play: hoards(30_000, waitingPull)},
	{name: "hoarded-pops", title: "%s clients hold 4,000 pops each", size: 20, overload: true, play: hoards(4000, waitingPop)},
	{name: "hoarded-filters", title: "%s clients subscribe with 1 MB of filters each", size: 200, overload: true, play: hoards(1, heavyHeartbeat)},
}

func main() {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	chosen := flag.String("cases", strings.Join(names, ","), "the cases to run")
	divisor := flag.Int("divide", 0, "run each case once, at its size divided by this; by default at a tenth and in full")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var plan []scenario
	for name := range strings.SplitSeq(*chosen, ",") {
		at := slices.Index(names, name)
		if at < 0 {
			fmt.Fprintf(os.Stderr, "scale: there is no case %q; the cases are %s\n", name, strings.Join(names, ", "))
			os.Exit(2)
		}
		if s := scenarios[at]; *divisor > 0 || s.overload {
			plan = append(plan, s.divided(max(*divisor, 1)))
		} else {
			plan = append(plan, s.divided(10), s)
		}
	}
	if misses := tabulate(ctx, plan); len(misses) > 0 {
		fmt.Fprintf(os.Stderr, "\nscale: missed:\n%s\n", strings.Join(misses, "\n"))
		os.Exit(1)
	}
}

func (s scenario) divided(divisor int) scenario {
	s.size = max(s.size/divisor, 1)
	return s
}

func tabulate(ctx context.Context, plan []scenario) (misses []string) {
	fmt.Println("| Case | Peak memory | Slowest answer | Took | Outcome |\n|---|--:|--:|--:|---|")
	for _, s := range plan {
		title := fmt.Sprintf(s.title, grouped(s.size))
		result, err := s.measure(ctx)
		if err == nil {
			err = result.withinLimits()
		}
		if err != nil {
			result.note, misses = "**Missed**", append(misses, fmt.Sprintf("%s: %v", title, err))
		}
		fmt.Printf("| %s | %d MiB | %d ms | %.1f s | %s |\n", title, result.peakMiB, result.slowest.Milliseconds(), result.took.Seconds(), result.note)
		if ctx.Err() != nil {
			break
		}
	}
	return misses
}

func grouped(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
