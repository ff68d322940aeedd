package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func grpcClasspath() (string, error) {
	return servers.Classpath(filepath.Join(servers.RepoRoot(), "compat-tests", "grpc", "pom.xml"), "-Dgrpc.client.version=5.2.2")
}

func TestAGRPCClientFindsEachNewLeaderAmongItsEndpoints(t *testing.T) {
	servers.RequireJava(t)
	options := with(settings{"topics": "orders:1", "grpcClientConsumerMinLongPollingTimeoutMillis": "0"})
	options.Args = []string{"--enable-proxy"}
	s := newScene(t, options)
	classpath, err := grpcClasspath()
	require.NoError(t, err)
	leader := s.whole()
	var endpoints []string
	for _, member := range append(s.Others(leader), leader) {
		endpoints = append(endpoints, member.GRPC)
	}
	source := filepath.Join(servers.RepoRoot(), "compat-tests", "cluster", "testdata", "GrpcRounds.java")
	java := exec.CommandContext(timed(t), "java", append(servers.LightJVM.Flags(), "-Duser.home="+t.TempDir(), "-cp", classpath, source, strings.Join(endpoints, ";"))...)
	java.Stderr = t.Output()
	input, err := java.StdinPipe()
	require.NoError(t, err)
	output, err := java.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, java.Start())
	defer func() {
		_ = java.Process.Kill()
		_ = java.Wait()
	}()
	lines := bufio.NewScanner(output)
	round := func(body string) {
		_, err := fmt.Fprintln(input, body)
		require.NoError(t, err)
		require.True(t, lines.Scan(), "the client never received %q", body)
		require.Equal(t, "received "+body, lines.Text())
	}

	round("at first")
	s.replaceLeader()
	round("after a crash")
	require.NoError(t, leader.Restart())
	leader = s.whole()
	require.NoError(t, leader.Restart())
	s.whole()
	round("after a handover")
}
