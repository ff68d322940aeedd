// Package layers holds the rule that imports point one way.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/rocketlet/rocketlet/"

// tiers runs from the top down. A package may import only lower tiers, and its own subpackages.
var tiers = [][]string{{"cmd"}, {"standalone"}, {"nameserver", "broker"}, {"store"}, {"remoting"}, {"settings"}}

var doors = []string{"broker/internal/remotingapi", "broker/internal/grpcapi", "broker/internal/httpapi"}

// onTheWire is the packages beside the doors that speak to other processes.
var onTheWire = []string{"broker/internal/registration"}

func tier(pkg string) (index int, root string) {
	root, _, _ = strings.Cut(pkg, "/")
	return slices.IndexFunc(tiers, func(roots []string) bool { return slices.Contains(roots, root) }), root
}

func within(pkg string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

func violation(from, to string) string {
	fromTier, fromRoot := tier(from)
	toTier, toRoot := tier(to)
	isCore := strings.HasPrefix(from, "broker/internal/") && !within(from, doors) && !within(from, onTheWire)
	switch {
	case fromTier >= 0 && toTier >= 0 && fromRoot != toRoot && toTier <= fromTier:
		return "it is not in a lower tier"
	case (isCore || fromRoot == "store") && to == "remoting":
		return "the core and the store use no wire types"
	case isCore && within(to, doors):
		return "the core does not know its doors"
	}
	return ""
}

func TestTheRulesRefuseWhatTheyShould(t *testing.T) {
	for _, edge := range [][2]string{{"store", "broker"}, {"broker", "nameserver"}, {"store", "remoting"},
		{"broker/internal/txn", "remoting"}, {"broker/internal/core", "broker/internal/httpapi"}} {
		require.NotEmpty(t, violation(edge[0], edge[1]), edge)
	}
}

func TestImportsPointOneWay(t *testing.T) {
	root, checked := os.DirFS("../.."), 0
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && (name == "compat-tests" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if to, ours := strings.CutPrefix(imported, module); ours {
				if checked++; violation(path.Dir(name), to) != "" {
					t.Errorf("%s imports %s: %s", name, to, violation(path.Dir(name), to))
				}
			}
		}
		return nil
	}))
	require.Positive(t, checked)
}
