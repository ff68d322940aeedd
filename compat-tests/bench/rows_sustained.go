package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

const (
	slowestSecond report.Metric = "slowest second, as a share of the median"
	peakMemory    report.Metric = "peak anonymous memory, MiB"

	retainedBytes = 1 << 30
)

func init() {
	retaining := rocketletWith(servers.Options{Settings: map[string]string{"maxStoreBytes": strconv.Itoa(retainedBytes)}})
	syncOnly := []report.Flush{report.Sync}
	register(report.Sustained,
		Row{
			Name: "defaults", Title: "Send 1 KiB: our SYNC_FLUSH against Apache's ASYNC_FLUSH", Flush: ownDefaults, Window: coreWindow,
			Goals: []report.Goal{{Metric: report.PerSecond, Bound: 2, Ratio: true}}, Prepare: pipelinedSends.prepare,
		},
		Row{
			Name: "steady", Title: "Full load with retention running", Flush: syncOnly, Window: time.Minute, Unwarmed: true, Once: true,
			Goals: []report.Goal{{Metric: slowestSecond, Bound: 0.5}, {Metric: peakMemory, Bound: 128, AtMost: true}},
			Sides: []Side{retaining}, Prepare: prepareSteadiness,
		},
		Row{
			Name: "lateness", Title: "Timer lateness at 10,000 a second", Flush: syncOnly, Window: time.Second,
			Goals: []report.Goal{{Metric: tailMillis, Bound: 10, AtMost: true}}, Prepare: timerLateness(0),
		},
		Row{
			Name: "lateness-million", Title: "Timer lateness at 10,000 a second, a million pending", Flush: syncOnly, Window: 2 * time.Second,
			Late: true, Unwarmed: true, Goals: []report.Goal{{Metric: tailMillis, Bound: 5, AtMost: true}}, Prepare: timerLateness(1_000_000),
		},
	)
	for _, cores := range []string{"1", "2"} {
		register(report.Sustained, Row{
			Name: "cores-" + cores, Title: "Send 1 KiB at GOMAXPROCS=" + cores, Flush: bothFlushes, Window: time.Second,
			Sides: []Side{rocketletWith(servers.Options{Env: []string{"GOMAXPROCS=" + cores}})}, Prepare: pipelinedSends.prepare,
		})
	}
}

func prepareSteadiness(ctx context.Context, t *Target) (Trial, error) {
	load := pipelinedSends
	load.limit = math.MaxInt32
	g, err := load.createTopics(ctx, t)
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		seconds := max(int(window/time.Second), 1)
		s, err := load.dial(ctx, t, g)
		if err != nil {
			return nil, err
		}
		defer s.close()
		stopWatching := watchMemory(t.Pids)
		sample, err := t.measure(func() (int, error) { return s.send(ctx, time.Duration(seconds)*time.Second) })
		peak, watchErr := stopWatching()
		if err := errors.Join(err, watchErr); err != nil {
			return nil, err
		}
		t.seconds = make([]float64, seconds)
		copy(t.seconds, s.seconds())
		sample[slowestSecond], sample[peakMemory] = slices.Min(t.seconds)/max(report.Median(t.seconds), 1), peak
		return sample, readRetained(ctx, g)
	}, err
}

// watchMemory returns a function that ends the watch and gives the peak.
func watchMemory(pids []int) func() (float64, error) {
	var peak float64
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		for {
			now, err := anonymousMiB(pids)
			if peak = max(peak, now); err != nil || sleep(ctx, 50*time.Millisecond) != nil {
				ended <- err
				return
			}
		}
	}()
	return func() (float64, error) {
		stop()
		err := <-ended
		return peak, err
	}
}

// readRetained checks the queues' lengths against what was acknowledged, and reads back the newest messages, which retention must have left.
func readRetained(ctx context.Context, g *ledger) error {
	const newest = 50_000 // of each queue
	for _, q := range g.queues {
		q.verified = int64(max(q.acked.count-newest, 0))
	}
	found, err := g.readAll(ctx, nil)
	if err != nil {
		return err
	}
	for i, q := range g.queues {
		if stored := int(q.verified) + found[i].count; stored != q.acked.count {
			return fmt.Errorf("queue %d acknowledged %d messages, and its offsets reach %d", q.id, q.acked.count, stored)
		}
	}
	oldest, err := g.bound(ctx, remoting.GetMinOffset, g.queues[0])
	if err == nil && oldest == 0 && g.total().count*g.size > 2*retainedBytes {
		return errors.New("retention deleted nothing")
	}
	return err
}
