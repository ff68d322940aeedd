package main

import (
	"context"
	"errors"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

const (
	startMillis report.Metric = "until a send would succeed, ms"
	idleMemory  report.Metric = "idle anonymous memory, MiB"
)

func init() {
	register(report.Footprint,
		Row{
			Name: "start", Title: "`rocketlet`, and Apache's nameserver and broker", Flush: ownDefaults, Window: time.Second, Unwarmed: true,
			Sides: []Side{{Name: report.Rocketlet}, {Name: report.Apache}}, Prepare: starts(false),
		},
		Row{
			Name: "start-dev", Title: "`rocketlet --dev`", Flush: ownDefaults, Window: time.Second, Unwarmed: true,
			Goals: []report.Goal{{Metric: startMillis, Bound: 50, AtMost: true}, {Metric: idleMemory, Bound: 40, AtMost: true}},
			Sides: []Side{{Name: report.Rocketlet}}, Prepare: starts(true),
		},
	)
}

// starts launches a pair on an empty folder, lets it idle for the window, and then proves it with a send.
func starts(dev bool) Prepare {
	return func(_ context.Context, side *Target) (Trial, error) {
		options := servers.Options{Kind: servers.Kind(side.Side), Dev: dev, JVM: servers.BenchmarkJVM}
		return func(ctx context.Context, window time.Duration) (sample Sample, err error) {
			t := &Target{Side: side.Side, session: side.session}
			if t.Instance, err = startPair(options, report.Defaults, nil); err != nil {
				return nil, err
			}
			t.onRelease(t.Stop)
			defer func() { err = errors.Join(err, t.release()) }()
			if err := sleep(ctx, window); err != nil {
				return nil, err
			}
			memory, err := anonymousMiB(t.Server.Pids())
			if err != nil {
				return nil, err
			}
			one := sendLoad{size: 128, links: 1, lanes: 1, limit: 1}
			g, err := one.createTopics(ctx, t)
			if err == nil {
				_, err = one.fill(ctx, t, g, untilDone)
			}
			return Sample{startMillis: inMillis(t.Server.Startup), idleMemory: memory}, err
		}, nil
	}
}
