package settings

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the settings tables of the manual")

const (
	manualPath   = "../docs/configuration.md"
	tablesMarker = "<!-- The rest is generated: go test ./settings -update -->\n"
)

func tables() string {
	var out strings.Builder
	group := ""
	for _, setting := range All() {
		if setting.Group != group {
			group = setting.Group
			fmt.Fprintf(&out, "\n### %s\n\n| Key | Default | Kind | Live | Meaning |\n|---|---|---|---|---|\n", group)
		}
		defaultText, live := "", ""
		if setting.Default != "" {
			defaultText = "`" + setting.Default + "`"
		}
		if setting.Live {
			live = "yes"
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s | %s | %s |\n", setting.Key, defaultText, setting.Kind, live, setting.Help)
	}
	return out.String()
}

func TestManualIsCurrent(t *testing.T) {
	manual, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), tablesMarker)
	if *update {
		if err := os.WriteFile(manualPath, []byte(prose+tablesMarker+tables()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != tables() {
		t.Error("docs/configuration.md is out of date: run go test ./settings -update")
	}
}
