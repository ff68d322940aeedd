package main

import (
	"context"
	"errors"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func init() {
	ours := Side{Name: report.Rocketlet, Start: startGroup(servers.Options{Kind: servers.Rocketlet})}
	dledger := Side{
		Name: report.Apache, Shared: "apache's DLedger group", Warm: []Prepare{pipelinedSends.prepare}, WarmTwice: true,
		Start: startGroup(servers.Options{Kind: servers.Apache, JVM: servers.BenchmarkJVM}),
	}
	const many, one = "Three replicas: send 1 KiB, many frames to a write", "Three replicas: send 1 KiB, one in flight"
	// DLedger never syncs before it answers, so SYNC_FLUSH has no peer.
	both, alone, synced := []Side{ours, dledger}, []Side{ours}, []report.Flush{report.Sync}
	for _, row := range []Row{
		{Name: "replicas-send", Title: many, Sides: both, Goals: timesApache(3, 3), Prepare: pipelinedSends.prepare},
		{Name: "replicas-send-sync", Title: many, Sides: alone, Flush: synced, Prepare: pipelinedSends.prepare},
		{Name: "replicas-send-one", Title: one, Sides: both, Prepare: loneSends.prepare},
		{Name: "replicas-send-one-sync", Title: one, Sides: alone, Flush: synced, Prepare: loneSends.prepare},
	} {
		row.Window = coreWindow
		register(report.Setups, row)
	}
}

// startGroup starts three replicas. Clients go to the leader, and the CPU time of all three counts.
func startGroup(options servers.Options) func(*Target) (*Instance, error) {
	return func(t *Target) (*Instance, error) {
		options := options
		options.Settings = map[string]string{"flushDiskType": string(t.Flush)}
		group, err := servers.StartGroup(servers.GroupOptions{Options: options})
		if err != nil {
			return nil, err
		}
		instance := &Instance{Stop: group.Stop}
		for _, member := range group.Members {
			instance.Pids = append(instance.Pids, member.BrokerPid())
		}
		ctx, cancel := context.WithTimeout(context.Background(), stallLimit)
		defer cancel()
		if instance.Server, err = group.AwaitLeader(ctx); err != nil {
			return nil, errors.Join(err, group.Stop())
		}
		return instance, nil
	}
}
