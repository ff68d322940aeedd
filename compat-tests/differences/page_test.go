package differences

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/compatibility.md")

// requireTable requires the table under that heading row to have exactly these rows.
func requireTable(t *testing.T, heading string, rows []string) {
	t.Helper()
	path := filepath.Join(servers.RepoRoot(), "docs", "compatibility.md")
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	at := regexp.MustCompile(regexp.QuoteMeta(heading) + `\r?\n[-|]+\r?\n((?:\|.*\n)*)`).FindSubmatchIndex(page)
	require.NotNil(t, at, "no table starts with %s", heading)
	want := strings.Join(rows, "\n") + "\n"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(string(page[:at[2]])+want+string(page[at[3]:])), 0o644))
		return
	}
	got := strings.ReplaceAll(string(page[at[2]:at[3]]), "\r", "")
	require.Equal(t, want, got, "in compat-tests, run: go test ./differences -update")
}

func TestPageListsEveryDifference(t *testing.T) {
	var rows []string
	seen := map[string]bool{}
	for _, d := range All() {
		require.False(t, seen[d.ID], "%s is declared twice", d.ID)
		seen[d.ID] = true
		rows = append(rows, fmt.Sprintf("| %s | %s | %s |", d.ID, d.Apache, d.Rocketlet))
	}
	requireTable(t, "| Id | Apache 5.5.1 | Rocketlet |", rows)
}

// The running server is asked, with every code in the ranges that Apache and Rocketlet use.
func TestPageListsEveryServedCode(t *testing.T) {
	s := servers.Pair(t, servers.Options{Kind: servers.Rocketlet})
	broker, namesrv := raw.Dial(t, s.Broker), raw.Dial(t, s.Namesrv)
	var rows []string
	for _, codes := range [][2]remoting.RequestCode{{0, 6000}, {30000, 30100}, {200000, 200300}} {
		for code := codes[0]; code < codes[1]; code++ {
			var servedBy []string
			if broker.Call(code, nil, nil).Code != int(remoting.RequestCodeNotSupported) {
				servedBy = append(servedBy, "broker")
			}
			if namesrv.Call(code, nil, nil).Code != int(remoting.RequestCodeNotSupported) {
				servedBy = append(servedBy, "nameserver")
			}
			if servedBy != nil {
				rows = append(rows, fmt.Sprintf("| %d | `%s` | %s |", code, code, strings.Join(servedBy, ", ")))
			}
		}
	}
	requireTable(t, "| Code | Name | Served by |", rows)
}

func TestEveryDifferenceIsTested(t *testing.T) {
	var tests, declarations strings.Builder
	require.NoError(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		into := &tests
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules" || entry.Name() == "target":
			return filepath.SkipDir
		case strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, ".java"):
		case filepath.Base(filepath.Dir(path)) == "differences" && strings.HasSuffix(path, ".go"):
			into = &declarations
		default:
			return nil
		}
		text, err := os.ReadFile(path)
		into.Write(text)
		return err
	}))
	found := regexp.MustCompile(`(\w+) += declare\(("[^"]+")`).FindAllStringSubmatch(declarations.String(), -1)
	require.Len(t, found, len(All()))
	for _, declaration := range found {
		// Go tests name the variable, and Java tests the id.
		used := regexp.MustCompile(`differences\.` + declaration[1] + `\b|` + declaration[2]).MatchString(tests.String())
		assert.True(t, used, "no test shows %s", declaration[2])
	}
}
