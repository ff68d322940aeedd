package main

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/compat-tests/soak/traffic"
)

func underTraffic(t *testing.T, options servers.GroupOptions) *trial {
	servers.RequireJava(t)
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither SIGSTOP nor SIGTERM")
	}
	tr, err := startTrial(newScene(t, options).Group, clientSetups["eager"], t.TempDir(), 1, t.Output())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, tr.close()) })
	return tr
}

func requireSoundHistory(t *testing.T, tr *trial) {
	report, err := tr.audit(t.Context())
	require.NoError(t, err)
	var verdict strings.Builder
	require.NoError(t, traffic.Judge(&verdict, report), "%s", &verdict)
}

func suffer(t *testing.T, tr *trial, faults ...fault) {
	for _, f := range faults {
		_, err := tr.failOver(t.Context(), f)
		require.NoError(t, err)
	}
	require.NoError(t, tr.loseFollower(t.Context(), faults[0]))
	require.NoError(t, tr.loseFollower(t.Context(), faults[1]))
	require.NoError(t, tr.flicker(t.Context(), faults[0]))
	requireSoundHistory(t, tr)
}

func TestCrashesAndPauses(t *testing.T) {
	suffer(t, underTraffic(t, with(groupSettings("SYNC_FLUSH"))), pause, kill, wipe, pause, kill, wipe)
}

func TestPartitions(t *testing.T) {
	options := with(groupSettings("ASYNC_FLUSH"))
	options.Networked = true
	suffer(t, underTraffic(t, options), cut, isolate, cut, isolate)
}

func TestARollingRestartPassesTheAuditAndAmnesiaFailsIt(t *testing.T) {
	tr := underTraffic(t, with(groupSettings("SYNC_FLUSH")))
	for _, member := range tr.group.Members {
		require.NoError(t, tr.serveWithout(t.Context(), stop, func(*servers.Server) *servers.Server { return member }))
	}
	_, err := tr.failOver(t.Context(), stop)
	require.NoError(t, err)
	requireSoundHistory(t, tr)

	for _, member := range tr.group.Members {
		require.NoError(t, member.Wipe())
	}
	require.NoError(t, tr.group.Nameserver.Restart())
	for _, member := range tr.group.Members {
		require.NoError(t, member.Restart())
	}
	report, err := tr.judgeAt(timed(t), scene{tr.group, t}.whole(), 0)
	require.NoError(t, err)
	kinds := map[ledger.Kind]bool{}
	for _, fault := range report.Faults {
		kinds[fault.Kind] = true
	}
	require.Equal(t, map[ledger.Kind]bool{ledger.Lost: true, ledger.Retracted: true, ledger.Unfindable: true, ledger.Rewound: true}, kinds)
}
