package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/compat-tests/soak/traffic"
)

// patience bounds each wait. Only a failing run uses it up.
const patience = 2 * time.Minute

// clientSetup is a way to run the clients.
type clientSetup struct {
	traffic.Tuning
	// calm is the longest wait before a fault. It spans a route refresh, so that faults fall anywhere between two.
	calm time.Duration
	// stall is how long a client may hang by its own fault.
	stall time.Duration
}

var clientSetups = map[string]clientSetup{
	// Once it has filled its socket to a silent machine, the Go client waits 120 s in a write, whatever the send's deadline.
	"stock": {calm: 30 * time.Second, stall: 3 * time.Minute},
	"tuned": {calm: time.Second, Tuning: traffic.Tuning{RenewGo: time.Second, Java: map[string]time.Duration{"pollNameServerInterval": time.Second}}},
	// These waste no time on a lost leader, so that many failovers fit in a run.
	"eager": {calm: 300 * time.Millisecond, Tuning: traffic.Tuning{RenewGo: 200 * time.Millisecond, Java: map[string]time.Duration{
		"pollNameServerInterval": 200 * time.Millisecond, "heartbeatBrokerInterval": time.Second,
		"mqClientApiTimeout": 500 * time.Millisecond, "sendMsgTimeout": 700 * time.Millisecond,
	}}},
}

func groupSettings(flush string) map[string]string {
	settings := traffic.Settings()
	settings["flushDiskType"], settings["mappedFileSizeCommitLog"] = flush, "4MiB"
	return settings
}

// trial is a group under real clients.
type trial struct {
	group   *servers.Group
	clients *traffic.Traffic
	setup   clientSetup
	random  *rand.Rand
	// journal gets a dated line for each step, to be read beside the members' logs.
	journal io.Writer

	offsets        bookkeeper
	stopCommitting func()
}

func startTrial(group *servers.Group, setup clientSetup, dir string, seed uint64, journal io.Writer) (*trial, error) {
	clients, err := traffic.Start(traffic.Options{Namesrv: group.Nameserver.Namesrv, Dir: dir, Pause: 20 * time.Millisecond, Tuning: setup.Tuning})
	if err != nil {
		return nil, err
	}
	t := &trial{group: group, clients: clients, setup: setup, random: rand.New(rand.NewPCG(seed, 0)), journal: journal}
	ctx, cancel := context.WithCancel(context.Background())
	var committing sync.WaitGroup
	committing.Go(func() { t.offsets.run(ctx, group) })
	t.stopCommitting = func() {
		cancel()
		committing.Wait()
	}
	return t, nil
}

func (t *trial) close() error {
	t.stopCommitting()
	return t.clients.Close()
}

func (t *trial) note(format string, args ...any) {
	_, _ = fmt.Fprintln(t.journal, time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

// recovery is how long after a fault the nameserver routed to a new leader, and each client's senders were all served again.
type recovery struct {
	route   time.Duration
	clients map[string]time.Duration
}

// A choice picks the member that suffers a fault.
type choice func(leader *servers.Server) *servers.Server

func theLeader(leader *servers.Server) *servers.Server { return leader }

// failOver takes the leader away until another serves the clients.
func (t *trial) failOver(ctx context.Context, f fault) (r recovery, err error) {
	err = t.disturb(ctx, f, theLeader, func(ctx context.Context, victim *servers.Server, began time.Time) error {
		next, err := t.group.AwaitLeader(ctx, victim)
		if err != nil {
			return err
		}
		r = recovery{route: time.Since(began), clients: map[string]time.Duration{}}
		t.note("the route names %s", next.ID())
		served, err := t.clients.AwaitProgress(ctx)
		for client, at := range served {
			r.clients[client] = at.Sub(began)
		}
		return err
	})
	return r, err
}

// longestLapse outlasts an election, so that a member returns before, during or after one.
const longestLapse = 1500 * time.Millisecond

func (t *trial) waitUpTo(limit time.Duration) {
	time.Sleep(time.Duration(t.random.Int64N(int64(limit))))
}

// flicker takes the leader away for a moment, whatever the others have made of that by then.
func (t *trial) flicker(ctx context.Context, f fault) error {
	return t.disturb(ctx, f, theLeader, func(context.Context, *servers.Server, time.Time) error {
		t.waitUpTo(longestLapse)
		return nil
	})
}

// loseFollower takes a follower away for a while.
func (t *trial) loseFollower(ctx context.Context, f fault) error {
	return t.serveWithout(ctx, f, func(leader *servers.Server) *servers.Server {
		followers := t.group.Others(leader)
		return followers[t.random.IntN(len(followers))]
	})
}

func (t *trial) serveWithout(ctx context.Context, f fault, choose choice) error {
	return t.disturb(ctx, f, choose, func(ctx context.Context, _ *servers.Server, _ time.Time) error {
		t.waitUpTo(longestLapse)
		_, err := t.clients.AwaitProgress(ctx)
		return err
	})
}

// disturb inflicts a fault on a steady group, and heals it once meanwhile has returned.
func (t *trial) disturb(ctx context.Context, f fault, choose choice, meanwhile func(ctx context.Context, victim *servers.Server, began time.Time) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience+t.setup.calm+t.setup.stall)
	defer cancel()
	if _, err := t.steady(ctx); err != nil {
		return err
	}
	t.waitUpTo(t.setup.calm)
	leader, err := t.group.AwaitWhole(ctx)
	if err != nil {
		return err
	}
	victim := choose(leader)
	what := fmt.Sprintf("%s %s, while %s leads", f.name, victim.ID(), leader.ID())
	t.note("%s", what)
	began := time.Now()
	heal, err := f.inflict(t.group, victim)
	if err == nil {
		err = meanwhile(ctx, victim, began)
		t.note("heal %s", victim.ID())
		err = errors.Join(err, heal())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// steady waits until the group is whole and serves every sender.
func (t *trial) steady(ctx context.Context) (*servers.Server, error) {
	if _, err := t.group.AwaitWhole(ctx); err != nil {
		return nil, err
	}
	t.note("whole")
	if _, err := t.clients.AwaitProgress(ctx); err != nil {
		return nil, err
	}
	return t.group.AwaitLeader(ctx)
}

// audit ends the traffic, and holds the history against what the leader has.
func (t *trial) audit(ctx context.Context) (ledger.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	leader, err := t.steady(ctx)
	if err != nil {
		return ledger.Report{}, err
	}
	return t.judgeAt(ctx, leader, patience)
}

// judgeAt waits up to limit for what is missing.
func (t *trial) judgeAt(ctx context.Context, leader *servers.Server, limit time.Duration) (ledger.Report, error) {
	t.stopCommitting()
	report, err := t.clients.Settle(ctx, leader.Broker, limit)
	if err != nil {
		return report, err
	}
	rewound, err := t.offsets.audit(ctx, leader.Broker)
	report.Faults = append(report.Faults, rewound...)
	return report, err
}
