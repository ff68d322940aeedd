package console

import (
	"iter"
	"maps"
	"slices"
)

// inOrder visits a table by key. A tab keeps state from one view to the next, so a random order would give random outcomes.
func inOrder[V any](table map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if !yield(key, table[key]) {
				return
			}
		}
	}
}
