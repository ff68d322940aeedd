package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// patience bounds a case, and so every wait in it.
const patience = 10 * time.Minute

type result struct {
	peakMiB       int
	slowest, took time.Duration
	// restart is the time to start after kill -9, in the case that has a limit for it.
	restart time.Duration
	note    string
}

func (r result) withinLimits() error {
	const restartLimit = 2 * time.Second
	switch {
	case r.peakMiB >= memoryLimitMiB:
		return fmt.Errorf("the server took %d MiB, and the limit is %d", r.peakMiB, memoryLimitMiB)
	case r.slowest > answerLimit:
		return fmt.Errorf("a well-behaved client waited %s, and the limit is %s", r.slowest, answerLimit)
	case r.restart >= restartLimit:
		return fmt.Errorf("the restart took %s, and the limit is %s", r.restart, restartLimit)
	}
	return nil
}

// run is a case in progress, on a server of its own.
type run struct {
	scenario
	result
	// ctx ends with the case, and closes its connections.
	ctx    context.Context
	server *servers.Server
	// stopWatching ends the bystander and the sampling of memory, and adds what they saw to the result.
	stopWatching func() error
}

func (s scenario) measure(ctx context.Context) (_ result, err error) {
	settings := map[string]string{"topics": fmt.Sprintf("%s:1,%s:%d", bystanderTopic, loadTopic, loadQueues)}
	maps.Copy(settings, s.settings)
	r := &run{scenario: s}
	if r.server, err = servers.StartPair(servers.Options{Kind: servers.Rocketlet, Settings: settings}); err != nil {
		return result{}, err
	}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(ctx, patience)
	began := time.Now()
	if err = r.watch(); err == nil {
		r.note, err = s.play(r)
		err = errors.Join(err, r.stopWatching())
	}
	r.took = time.Since(began)
	cancel()
	if logs := r.server.Logs(); err != nil {
		err = fmt.Errorf("%w\nThe server's log ends:\n%s", err, logs[max(0, len(logs)-2000):])
	}
	return r.result, errors.Join(err, r.server.Stop())
}

// watch starts measuring the server's present process.
func (r *run) watch() error {
	pid := r.server.BrokerPid()
	if r.descriptors > 0 {
		if err := limitDescriptors(pid, r.descriptors); err != nil {
			return err
		}
	}
	b, err := newBystander(r.ctx, r.server)
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	var peak int
	var memoryErr, bystanderErr error
	stop := make(chan struct{})
	watching.Go(func() { bystanderErr = repeat(stop, 50*time.Millisecond, b.round) })
	watching.Go(func() {
		memoryErr = repeat(stop, 10*time.Millisecond, func() error {
			now, err := anonymousMiB(pid)
			peak = max(peak, now)
			return err
		})
	})
	r.stopWatching = sync.OnceValue(func() error {
		close(stop)
		watching.Wait()
		r.peakMiB, r.slowest = max(r.peakMiB, peak), max(r.slowest, b.slowest)
		return errors.Join(memoryErr, bystanderErr)
	})
	return nil
}

// repeat runs step until it fails, and once more after stop is closed.
func repeat(stop <-chan struct{}, pause time.Duration, step func() error) error {
	for {
		if err := step(); err != nil {
			return err
		}
		select {
		case <-stop:
			return step()
		case <-time.After(pause):
		}
	}
}

// crash kills the server, starts it again, and says how long that start took.
func (r *run) crash() (string, error) {
	if err := r.stopWatching(); err != nil {
		return "", err
	}
	r.server.Kill()
	if err := r.server.Restart(); err != nil {
		return "", err
	}
	return fmt.Sprintf("ready %d ms after kill -9", r.server.Startup.Milliseconds()), r.watch()
}

// await polls until done says so.
func (r *run) await(what string, done func() (bool, error)) error {
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-r.ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, r.ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// each runs work for 0 to count-1, all at once.
func each(count int, work func(i int) error) error {
	errs := make([]error, count)
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() { errs[i] = work(i) })
	}
	running.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
