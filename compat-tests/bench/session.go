package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
)

// trialGrace is how long a step may outlast its window before it counts as stuck.
const trialGrace = 2 * time.Minute

// session is one run of the benchmark.
type session struct {
	options  options
	machine  string
	progress *progress
	// One shared server lives at a time, which bounds the memory, the disk and the idle CPU in use.
	shared    *Instance
	sharedKey string
	java      *javaClient
	names     int
}

func newSession(o options, jobs int) (*session, error) {
	machine, err := describeMachine()
	if err == nil && o.profiles != "" {
		err = os.MkdirAll(o.profiles, 0o755)
	}
	return &session{options: o, machine: machine, progress: newProgress(os.Stderr, jobs)}, err
}

func (s *session) close() {
	s.closeJava()
	s.dropShared()
}

func (s *session) dropShared() {
	if s.shared != nil {
		if err := s.shared.Stop(); err != nil {
			s.progress.note("stopping " + s.sharedKey + ": " + err.Error())
		}
	}
	s.shared, s.sharedKey = nil, ""
}

func (s *session) measure(ctx context.Context, j job) report.Result {
	s.progress.begin(fmt.Sprintf("%s, %s", j.row.Name, j.flush))
	result := report.Result{
		Row: j.row.Name, Title: j.row.Title, Section: j.row.Section, Flush: j.flush, Rank: j.rank,
		Date: time.Now().UTC().Truncate(time.Second), Machine: s.machine,
		Goals: slices.DeleteFunc(slices.Clone(j.row.Goals), func(g report.Goal) bool { return g.Flush != "" && g.Flush != j.flush }),
	}
	if err := s.alternate(ctx, j, &result); err != nil {
		result.Error = err.Error()
	}
	s.progress.end(result.Summary())
	return result
}

// alternate runs the sides in turn. A side that fails drops out, and the others go on.
func (s *session) alternate(ctx context.Context, j job, result *report.Result) error {
	targets := make([]*Target, len(j.row.Sides))
	trials := make([]Trial, len(targets))
	failures := make([]error, len(targets))
	each := func(step string, do func(ctx context.Context, i int, t *Target) error) {
		for i, t := range targets {
			if failures[i] != nil || ctx.Err() != nil {
				continue
			}
			s.progress.step(t.Side + ": " + step)
			limited, cancel := context.WithTimeout(ctx, j.row.Window+s.options.warmup+trialGrace)
			if err := do(limited, i, t); err != nil {
				failures[i] = fmt.Errorf("%s, %s: %w", t.Side, step, err)
			}
			cancel()
		}
	}
	for i, side := range j.row.Sides {
		targets[i] = &Target{Side: side.Name, Flush: j.flush, row: j.row.Name, session: s}
	}
	each("start", func(ctx context.Context, i int, t *Target) error { return s.attach(ctx, j.row.Sides[i], t) })
	each("prepare", func(ctx context.Context, i int, t *Target) (err error) {
		trials[i], err = j.row.Prepare(ctx, t)
		return err
	})
	if !j.row.Unwarmed {
		each("warm up", func(ctx context.Context, i int, t *Target) error { return s.warmRow(ctx, t, trials[i], j.row.Window) })
	}
	for repeat := range j.repeats {
		each(fmt.Sprintf("repeat %d of %d", repeat+1, j.repeats), func(ctx context.Context, i int, t *Target) error {
			s.awaitQuiet(t)
			sample, err := trials[i](ctx, j.row.Window)
			if err != nil {
				return err
			}
			for metric, value := range sample {
				result.Add(t.Side, metric, value)
			}
			if t.Side == report.Rocketlet {
				result.Seconds = t.seconds
			}
			return nil
		})
	}
	each("verify", func(ctx context.Context, _ int, t *Target) error {
		if t.finalCheck == nil {
			return nil
		}
		return t.finalCheck(ctx)
	})
	for _, t := range targets {
		failures = append(failures, t.release())
	}
	return errors.Join(failures...)
}

// warmRow runs a trial that does not count. Apache gets more of them while its compiler is still busy with the row's code.
func (s *session) warmRow(ctx context.Context, t *Target, trial Trial, window time.Duration) error {
	if t.Side != report.Apache || t.Instance == nil {
		_, err := trial(ctx, window/4)
		return err
	}
	for end := time.Now().Add(s.options.warmup / 12); ; {
		began, compiled := time.Now(), compilerTime(t.Pids)
		_, err := trial(ctx, max(window, min(time.Second, s.options.warmup)))
		if err != nil || time.Now().After(end) || compilerTime(t.Pids)-compiled < time.Since(began)/5 {
			return err
		}
	}
}

// awaitQuiet keeps leftover work out of the next trial. An error here shows again in that trial.
func (s *session) awaitQuiet(t *Target) {
	var pids []int
	if t.Instance != nil {
		pids = slices.Clone(t.Pids)
	}
	if s.shared != nil && s.shared != t.Instance {
		pids = append(pids, s.shared.Pids...)
	}
	if _, settled, err := settledCPU(pids); err == nil && !settled {
		s.progress.note("warning: " + t.row + ", " + t.Side + ": a server is still busy with earlier work, which skews this repeat")
	}
}

func (s *session) attach(ctx context.Context, side Side, t *Target) (err error) {
	if side.Start == nil {
		return nil
	}
	if side.Shared == "" {
		if t.Instance, err = side.Start(t); err != nil {
			return err
		}
		t.onRelease(t.Stop)
		return nil
	}
	flush := t.Flush
	if flush == report.Defaults {
		flush = report.Async // only Apache's servers are shared
	}
	key := side.Shared + ", " + string(flush)
	if s.sharedKey == key {
		if _, err := cpuTime(s.shared.Pids); err == nil {
			t.Instance = s.shared
			return nil
		}
	}
	s.dropShared()
	if t.Instance, err = side.Start(t); err != nil {
		return err
	}
	s.shared, s.sharedKey = t.Instance, key
	if side.WarmTwice {
		if err := s.warm(ctx, side.Warm, t); err != nil {
			return err
		}
	}
	return s.warm(ctx, side.Warm, t)
}

// warm takes a new shared server through some loads, in turn, for the length of the warm-up.
func (s *session) warm(ctx context.Context, loads []Prepare, t *Target) (err error) {
	trials := make([]Trial, len(loads))
	for i, end := 0, time.Now().Add(s.options.warmup); len(loads) > 0 && time.Now().Before(end); i = (i + 1) % len(loads) {
		s.progress.step(fmt.Sprintf("%s: warm up, %.0f s to go", t.Side, time.Until(end).Seconds()))
		if trials[i] == nil {
			if trials[i], err = loads[i](ctx, t); err != nil {
				return err
			}
		}
		if _, err := trials[i](ctx, min(coreWindow, max(time.Until(end), shortWindow))); err != nil {
			// A cold JVM may refuse or stall. The row's own trials decide whether it works.
			s.progress.note(t.Side + " while warming up: " + err.Error())
			trials[i] = nil
		}
	}
	return ctx.Err()
}
