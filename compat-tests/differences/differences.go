// Package differences declares every place where Rocketlet deliberately behaves unlike Apache RocketMQ 5.5.1.
// A test that meets one asserts both sides with Expect, and docs/compatibility.md must list them all.
package differences

import (
	"slices"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// Difference is one deliberate departure. The texts are the cells of its row in docs/compatibility.md.
type Difference struct {
	ID        string
	Apache    string
	Rocketlet string
}

var declared []Difference

func declare(id, apache, rocketlet string) Difference {
	d := Difference{ID: id, Apache: apache, Rocketlet: rocketlet}
	declared = append(declared, d)
	return d
}

// All returns the differences in the order of their declaration.
func All() []Difference { return slices.Clone(declared) }

// Expect returns the outcome that a server of this kind must show. Naming the difference is what
// entitles a test to expect two outcomes.
func Expect[T any](_ Difference, kind servers.Kind, apache, rocketlet T) T {
	if kind == servers.Apache {
		return apache
	}
	return rocketlet
}
