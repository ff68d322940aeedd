package testkit

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/junit"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// requireWhatTheExamplesPromise leaves out the order, since a slow consumer ships the book after the check-back.
func requireWhatTheExamplesPromise(t *testing.T, output string) {
	story := regexp.MustCompile(`(?m)^(shop|warehouse): [^\r\n]*`)
	want := story.FindAllString(readFile(t, "examples/README.md"), -1)
	require.NotEmpty(t, want)
	require.ElementsMatch(t, want, story.FindAllString(output, -1), output)
}

func TestTheGoExampleRunsTwiceOnOneBroker(t *testing.T) {
	t.Parallel()
	pair := servers.Pair(t, servers.Options{})
	for range 2 {
		example := exec.CommandContext(t.Context(), "go", "run", ".", pair.Namesrv)
		example.Dir = filepath.Join(servers.RepoRoot(), "examples", "go")
		output, err := example.CombinedOutput()
		require.NoError(t, err, "%s", output)
		requireWhatTheExamplesPromise(t, string(output))
	}
}

func TestTheJavaExample(t *testing.T) {
	t.Parallel()
	build := junit.MustCompile(t, junit.Project{Dir: filepath.Join(servers.RepoRoot(), "examples", "java")})
	example, err := build.Start(junit.JVM{Home: t.TempDir()}, "Orders", servers.Pair(t, servers.Options{}).Namesrv)
	require.NoError(t, err)
	require.NoError(t, example.Wait(), example.Output())
	requireWhatTheExamplesPromise(t, example.Output())
}
