//go:build !newestclient

package goclient

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

const newestClient = "github.com/apache/rocketmq-client-go/v2@v2.1.3-0.20251226070945-2173d070fd1b"

func deliverAt(m *primitive.Message, due time.Time) *primitive.Message {
	m.WithProperty("TIMER_DELIVER_MS", fmt.Sprint(due.UnixMilli()))
	return m
}

// A build holds one version of a module, so the package is built again from a copy of go.mod that asks for the other.
// To run one test that way: go test -run 'TestNewestClient' ./goclient -args -newest.run TestTrace
func TestNewestClient(t *testing.T) {
	t.Parallel()
	if servers.Target() == servers.Apache {
		servers.RequireJava(t)
	}
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join("..", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	modfile, binary := "-modfile="+filepath.Join(dir, "go.mod"), filepath.Join(dir, "newest.exe")
	for _, args := range [][]string{
		{"mod", "edit", modfile, "-require=" + newestClient},
		{"test", "-c", "-vet=off", "-mod=mod", modfile, "-tags=newestclient", "-o", binary},
	} {
		output, err := exec.Command("go", args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}

	tests, err := servers.Spawn(filepath.Join(dir, "newest.out"), nil, binary, "-test.v", "-test.run="+*newestRun)
	require.NoError(t, err)
	err = tests.Wait()
	t.Log(tests.Output())
	require.NoError(t, err)
}

var newestRun = flag.String("newest.run", "", "the tests to run with the newest client")
