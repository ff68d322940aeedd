// Command cluster takes the leader of a replicated group away again and again under real clients, times each failover,
// and accounts for every message. It runs in network namespaces of its own, and so needs Linux, iproute2 and root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/compat-tests/soak/traffic"
)

type options struct {
	failovers, members int
	flush, clients     string
	faults             []fault
	seed               uint64
	secret, keep       bool
}

func main() {
	if err := run(parseFlags(os.Args[1:])); err != nil {
		fmt.Fprintln(os.Stderr, "failover:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string) options {
	o := options{flush: "SYNC_FLUSH", clients: "eager", faults: allFaults}
	flags := flag.NewFlagSet("failover", flag.ExitOnError)
	flags.IntVar(&o.failovers, "failovers", 100, "how many times to take the leader away")
	flags.IntVar(&o.members, "members", 3, "the size of the group")
	flags.Uint64Var(&o.seed, "seed", rand.Uint64N(1e6), "settles the order of the faults and the waits between them")
	flags.BoolVar(&o.secret, "secret", false, "set dLegerSecret, so that peers speak TLS")
	flags.BoolVar(&o.keep, "keep", false, "keep the stores and the logs of a run that passes")
	flags.Func("flush", "the flush `mode`: sync (the default) or async", func(text string) error {
		if o.flush = map[string]string{"sync": "SYNC_FLUSH", "async": "ASYNC_FLUSH"}[text]; o.flush == "" {
			return errors.New("want sync or async")
		}
		return nil
	})
	flags.Func("clients", "the clients' `setup`. stock: as they come, with routes read every 30 s. tuned: Java has\n"+
		"pollNameServerInterval=1000, and Go makes a new producer after a failed send, at most once a second.\n"+
		"eager (the default): shorter intervals and timeouts still", func(text string) error {
		if _, known := clientSetups[text]; !known {
			return errors.New("want stock, tuned or eager")
		}
		o.clients = text
		return nil
	})
	flags.Func("faults", "a `list` such as kill,cut. The default is all of kill, wipe, stop, pause, cut and isolate", func(text string) error {
		o.faults = nil
		for name := range strings.SplitSeq(text, ",") {
			i := slices.IndexFunc(allFaults, func(f fault) bool { return f.name == name })
			if i < 0 {
				return fmt.Errorf("no fault is named %q", name)
			}
			o.faults = append(o.faults, allFaults[i])
		}
		return nil
	})
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() > 0 {
		flags.Usage()
		os.Exit(2)
	}
	return o
}

func run(o options) error {
	if err := servers.Confine(); err != nil {
		return err
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	dir, err := os.MkdirTemp("", "rocketlet-failover-")
	if err != nil {
		return err
	}
	if err = runIn(ctx, dir, o); !o.keep && (err == nil || ctx.Err() != nil) {
		return errors.Join(err, os.RemoveAll(dir))
	}
	fmt.Fprintf(os.Stderr, "The stores, the logs and the journal of seed %d are in %s\n", o.seed, dir)
	return err
}

func runIn(ctx context.Context, dir string, o options) (err error) {
	journal, err := os.Create(filepath.Join(dir, "journal"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, journal.Close()) }()
	settings := groupSettings(o.flush)
	if o.secret {
		settings["dLegerSecret"] = "known to the members alone"
	}
	group, err := servers.StartGroup(servers.GroupOptions{
		Options: servers.Options{Kind: servers.Rocketlet, Settings: settings, Dir: dir}, Size: o.members, Networked: true,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, group.Stop()) }()
	t, err := startTrial(group, clientSetups[o.clients], dir, o.seed, journal)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.close()) }()

	began := time.Now()
	recoveries, err := inflictAll(ctx, t, o)
	if err != nil {
		return err
	}
	fmt.Printf("%d members, %s, %s clients, seed %d: %d failovers in %s. Times are seconds after the fault.\n\n%s\n",
		o.members, o.flush, o.clients, o.seed, o.failovers, time.Since(began).Round(time.Second), timesTable(recoveries))
	report, err := t.audit(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("%d commits of a consumer offset were acknowledged.\n\n", t.offsets.commits)
	return traffic.Judge(os.Stdout, report)
}

// inflictAll goes through the kinds of fault in shuffled rounds, so that each comes equally often.
// After every fourth failover a follower suffers one too, and the leader a brief one. Those are not timed.
func inflictAll(ctx context.Context, t *trial, o options) (map[string][]recovery, error) {
	recoveries := map[string][]recovery{}
	round, began := slices.Clone(o.faults), time.Now()
	for done := range o.failovers {
		if done%10 == 0 {
			fmt.Fprintf(os.Stderr, "%d of %d failovers after %s\n", done, o.failovers, time.Since(began).Round(time.Second))
		}
		if done%len(round) == 0 {
			t.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		}
		f := round[done%len(round)]
		r, err := t.failOver(ctx, f)
		if err == nil && done%4 == 3 {
			extra := o.faults[done/4%len(o.faults)]
			if err = t.loseFollower(ctx, extra); err == nil {
				err = t.flicker(ctx, extra)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("failover %d: %w", done+1, err)
		}
		recoveries[f.name] = append(recoveries[f.name], r)
	}
	return recoveries, nil
}
