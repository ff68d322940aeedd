package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheTaggedSourceCallsItselfTheRelease(t *testing.T) {
	require.Equal(t, release, versionOfModule("v"+release))
	require.Equal(t, release+"-dev", versionOfModule("(devel)"))
	const commit = "v0.0.0-20270102140000-7a558e7a558e+dirty"
	require.Equal(t, release+"-dev ("+commit+")", versionOfModule(commit))
}

func TestEveryFileThatNamesTheReleaseAgrees(t *testing.T) {
	for file, want := range map[string]string{
		"CHANGELOG.md":    "## " + release,
		"junit/pom.xml":   "<version>" + release + "</version>",
		"docs/install.md": "rocketlet-" + release + "-linux-amd64.tar.gz",
		"docs/testing.md": "rocketlet-junit-" + release + ".jar",
	} {
		text, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		require.Contains(t, string(text), want, file)
	}
}
