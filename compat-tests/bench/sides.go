package main

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

// Side is one of the servers that a row compares.
type Side struct {
	// Name is report.Rocketlet, report.Apache or report.Floor.
	Name string
	// Start starts the server under t.Flush. It is nil when the trials start their own.
	Start func(t *Target) (*Instance, error)
	// Shared, if set, names a server that is slow to start: consecutive rows with that name and flush mode reuse it.
	Shared string
	// Warm lists the loads that warm a shared server up.
	Warm []Prepare
	// WarmTwice doubles the warm-up, for a server of several JVMs that all have to compile.
	WarmTwice bool
}

// Instance is a running server, or a group of them.
type Instance struct {
	// Server is where clients go.
	Server *servers.Server
	// Pids are the processes whose CPU time counts.
	Pids []int
	Stop func() error
	// Sign, if set, signs sends, read-backs and Target.call.
	Sign func(*remoting.Command)

	backlogs map[int]*backlog
}

var (
	rocketlet = rocketletWith(servers.Options{})
	apache    = withTransactionTrickle(apacheWith("apache", servers.Options{},
		smallSends.prepare, transactions.prepare, delayedSends.prepare, timedSends.prepare, pushPulls.prepare, singleWrites.prepare))
)

// rocketletWith is a new Rocketlet for each row.
func rocketletWith(options servers.Options) Side {
	return Side{Name: report.Rocketlet, Start: func(t *Target) (*Instance, error) {
		options := options
		options.Kind = servers.Rocketlet
		if folder := t.session.options.profiles; folder != "" {
			base := filepath.Join(folder, t.row+"."+string(t.Flush))
			options.Args = append([]string{"--cpu-profile", base + ".cpu.pprof", "--mutex-profile", base + ".mutex.pprof"}, options.Args...)
		}
		return startPair(options, t.Flush, nil)
	}}
}

// apacheWith is a shared Apache pair. It has the features switched on that Rocketlet has by default.
func apacheWith(name string, options servers.Options, warm ...Prepare) Side {
	options.Kind, options.JVM = servers.Apache, servers.BenchmarkJVM
	features := map[string]string{"enablePropertyFilter": "true", "recallMessageEnable": "true", "traceTopicEnable": "true"}
	return Side{
		Name: report.Apache, Shared: name, Warm: warm,
		Start: func(t *Target) (*Instance, error) { return startPair(options, t.Flush, features) },
	}
}

// withTransactionTrickle commits one transaction a second for as long as the server runs. In Apache 5.5.1, the thread
// that writes op messages spins on a whole core once transactions have stopped for 3 s, which would count against every later row.
func withTransactionTrickle(side Side) Side {
	start := side.Start
	side.Start = func(t *Target) (_ *Instance, err error) {
		own := &Target{session: t.session}
		if own.Instance, err = start(t); err != nil {
			return nil, err
		}
		own.onRelease(own.Stop)
		one := transactions
		one.links, one.lanes, one.limit = 1, 1, 1
		setUp, cancel := context.WithTimeout(context.Background(), stallLimit)
		defer cancel()
		g, err := one.createTopics(setUp, own)
		if err != nil {
			return nil, errors.Join(err, own.release())
		}
		running, stop := context.WithCancel(context.Background())
		go func() {
			for sleep(running, time.Second) == nil {
				_, _ = one.fill(running, own, g, untilDone) // if they keep failing, the server is reported as busy between trials
			}
		}()
		own.Stop = func() error {
			stop()
			return own.release()
		}
		return own.Instance, nil
	}
	return side
}

func startPair(options servers.Options, flush report.Flush, extra map[string]string) (*Instance, error) {
	settings := map[string]string{}
	if flush != report.Defaults {
		settings["flushDiskType"] = string(flush)
	}
	maps.Copy(settings, extra)
	maps.Copy(settings, options.Settings)
	options.Settings = settings
	server, err := servers.StartPair(options)
	if err != nil {
		return nil, err
	}
	return &Instance{Server: server, Pids: []int{server.BrokerPid()}, Stop: server.Stop}, nil
}
