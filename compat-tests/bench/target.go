package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/remoting"
)

// Target is one side for the length of one row.
type Target struct {
	*Instance
	Side  string
	Flush report.Flush

	row        string
	session    *session
	admin      *remoting.Client
	seconds    []float64                       // set by a long trial, for the chart
	finalCheck func(ctx context.Context) error // runs after the last trial
	cleanups   []func() error
}

func (t *Target) onRelease(cleanup func() error) { t.cleanups = append(t.cleanups, cleanup) }

func (t *Target) release() error {
	var errs []error
	for _, cleanup := range slices.Backward(t.cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}

// newName returns a topic or group name that this run has not used.
func (t *Target) newName() string {
	t.session.names++
	return fmt.Sprintf("bench%05d", t.session.names)
}

// call makes a request that must succeed, on a connection that lasts as long as the row.
func (t *Target) call(ctx context.Context, request *remoting.Command) (reply *remoting.Command, err error) {
	if t.admin == nil {
		if t.admin, err = remoting.Dial(ctx, t.Server.Broker, remoting.ClientOptions{Sign: t.Sign}); err != nil {
			return nil, err
		}
		t.onRelease(t.admin.Close)
	}
	return mustCall(ctx, t.admin, request)
}

func mustCall(ctx context.Context, client *remoting.Client, request *remoting.Command) (*remoting.Command, error) {
	reply, err := client.Call(ctx, request)
	if err == nil && reply.Err() != nil {
		return nil, fmt.Errorf("%s: %w", request.RequestCode(), reply.Err())
	}
	return reply, err
}

// measure times work, which returns how many units were acknowledged.
// The CPU time runs on until the server has finished what the work left it to do.
func (t *Target) measure(work func() (int, error)) (Sample, error) {
	return measureProcesses(t.Pids, work)
}

func measureProcesses(pids []int, work func() (int, error)) (Sample, error) {
	compiled := compilerTime(pids)
	before, err := cpuTime(pids)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	count, err := work()
	elapsed := time.Since(began)
	if err != nil {
		return nil, err
	}
	after, _, err := settledCPU(pids)
	if err != nil {
		return nil, err
	}
	// A JVM that had run for hours would have nothing left to compile.
	used := after - before - max(compilerTime(pids)-compiled, 0)
	if count == 0 || used <= 0 {
		return nil, errors.New("the server did no work")
	}
	return Sample{report.PerSecond: float64(count) / elapsed.Seconds(), report.PerCPUSecond: float64(count) / used.Seconds()}, nil
}

// settledCPU returns the processes' CPU time once they use less than a fifth of a core, or else after a few seconds.
func settledCPU(pids []int) (used time.Duration, settled bool, err error) {
	const interval, limit = 40 * time.Millisecond, 3 * time.Second
	used, err = cpuTime(pids)
	for waited := time.Duration(0); err == nil && !settled && waited < limit; waited += interval {
		time.Sleep(interval)
		earlier := used
		used, err = cpuTime(pids)
		settled = used-earlier < interval/5
	}
	return used, settled, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
