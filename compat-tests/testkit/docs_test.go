package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/junit"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(servers.RepoRoot(), path))
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r", "")
}

func examples(t *testing.T, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readFile(t, "docs/testing.md"), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

func TestTheManualShowsCodeThatIsRun(t *testing.T) {
	for language, source := range map[string]string{
		"go":   "compat-tests/testkit/manual_test.go",
		"java": "junit/src/test/java/io/github/rocketlet/junit/ManualTest.java",
	} {
		for _, example := range examples(t, language) {
			require.Contains(t, readFile(t, source), example)
		}
	}
}

func TestTheManualsShellExamples(t *testing.T) {
	t.Parallel()
	servers.RequireTools(t, "bash", "curl", "jq")
	binary, err := servers.Binary()
	require.NoError(t, err)
	script := "set -euo pipefail\n" + strings.Join(examples(t, "bash"), "")
	shell := exec.CommandContext(t.Context(), "bash", "-xc", script)
	shell.Dir = t.TempDir()
	require.NoError(t, os.Symlink(binary, filepath.Join(shell.Dir, "rocketlet")))
	shell.Env = []string{"PATH=" + shell.Dir + string(os.PathListSeparator) + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestJUnitExtension(t *testing.T) {
	t.Parallel()
	build := junit.MustCompile(t, junit.Project{Dir: filepath.Join(servers.RepoRoot(), "junit")})
	binary, err := servers.Binary()
	require.NoError(t, err)
	build.Test(t, junit.Run{Properties: map[string]string{"rocketlet.binary": binary}})
}
