package grpc_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/junit"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func testJava(t *testing.T, s site, profile string) {
	var declared []string
	for _, difference := range differences.All() {
		declared = append(declared, difference.ID)
	}
	junit.MustCompile(t, junit.Project{Dir: ".", Profile: profile}).Test(t, junit.Run{Parallel: 8, Properties: map[string]string{
		"grpc.endpoint": s.GRPC, "rocketmq.namesrv.addr": s.Namesrv, "brokers": s.Broker + "," + s.second.Broker,
		"target": string(s.Kind), "differences": strings.Join(declared, ","),
	}})
}

func testNode(t *testing.T, s site) {
	servers.RequireTools(t, "node", "npm")
	dir := install(t, "node/package.json", "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
	runScenario(t, s, "NODE_PATH="+filepath.Join(dir, "node_modules"), "node", "testdata/node/scenario.js")
}

func testPython(t *testing.T, s site) {
	servers.RequireTools(t, "python3")
	// A version manager's shim may need the real home folder, which the scenario does not get.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	require.NoError(t, err)
	dir := install(t, "python/requirements.txt", string(python), "-m", "pip", "install", "--quiet", "--no-compile", "--target", "packages", "-r", "requirements.txt")
	runScenario(t, s, "PYTHONPATH="+filepath.Join(dir, "packages"), string(python), "testdata/python/scenario.py")
}

// install runs a package manager beside a copy of its manifest, once, and returns that folder.
func install(t *testing.T, manifest, program string, args ...string) string {
	text, err := os.ReadFile(filepath.Join("testdata", manifest))
	require.NoError(t, err)
	name := fmt.Sprintf("%s-%.8x", filepath.Dir(manifest), sha256.Sum256(append(text, program...)))
	dir := filepath.Join(servers.CacheDir(), name)
	require.NoError(t, servers.WithLock(name, func() error {
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
		unfinished := dir + ".unfinished"
		require.NoError(t, os.RemoveAll(unfinished))
		require.NoError(t, os.Mkdir(unfinished, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(unfinished, filepath.Base(manifest)), text, 0o644))
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir = unfinished
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("install %s: %w\n%s", manifest, err, output)
		}
		return os.Rename(unfinished, dir)
	}))
	return dir
}

func runScenario(t *testing.T, s site, libraries, program, script string) {
	home := t.TempDir() // for the client's logs
	command := exec.CommandContext(timed(t), program, script, s.GRPC, s.topic(t, "NORMAL"), s.topic(t, "TRANSACTION"), s.group(t), s.group(t))
	command.Env = append(os.Environ(), libraries, "HOME="+home, "USERPROFILE="+home, "no_grpc_proxy=127.0.0.1")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "scenario passed")
}
