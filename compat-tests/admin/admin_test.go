// Package admin runs Apache's own mqadmin and DefaultMQAdminExt against Rocketlet.
package admin

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/junit"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func TestApachesTools(t *testing.T) {
	if servers.Target() != servers.Rocketlet {
		t.Skip("these tests assert Rocketlet's own figures and refusals")
	}
	build := junit.MustCompile(t, junit.Project{Dir: "."})
	open := servers.Pair(t, servers.Options{Settings: map[string]string{
		"transactionTimeOut": "50", "transactionCheckInterval": "50", "transactionCheckMax": "1", "authenticationMetadataProvider": "store",
	}})
	guarded := servers.Pair(t, servers.Options{Settings: map[string]string{
		"authenticationEnabled": "true", "authorizationEnabled": "true", "initAuthenticationUser": `{"username":"root","password":"root-secret"}`,
	}})
	home := t.TempDir()
	build.Test(t, junit.Run{Home: home, Parallel: 12, Properties: map[string]string{
		"rocketmq.namesrv.addr": open.Namesrv, "rocketmq.home.dir": home, "broker": open.Broker,
		"guarded.namesrv": guarded.Namesrv, "guarded.broker": guarded.Broker,
	}})
	require.NotContains(t, guarded.Logs(), "-secret")
}

// TestTheManualListsWhatIsTested holds each subcommand of the mqadmin table to a Java test that runs it.
func TestTheManualListsWhatIsTested(t *testing.T) {
	manual, err := os.ReadFile("../../docs/compatibility.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## mqadmin")
	section, _, _ = strings.Cut(section, "\n## ")
	files, err := filepath.Glob("src/test/java/*.java")
	require.NoError(t, err)
	var sources []byte
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		sources = append(sources, text...)
	}
	listed := 0
	for _, row := range regexp.MustCompile(`(?m)^\| (?:Works|Refused)[^|]*\|([^|]*)\|`).FindAllStringSubmatch(section, -1) {
		for _, name := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(row[1], -1) {
			require.True(t, regexp.MustCompile(`"`+name[1]+`[ "]`).Match(sources), "no test runs %s", name[1])
			listed++
		}
	}
	require.Greater(t, listed, 66)
}
