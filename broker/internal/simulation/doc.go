// Package simulation holds only tests. They drive the real core and store with seeded
// operations, on a failing disk and a fake clock, and compare them with a simple model.
//
//	go test ./broker/internal/simulation -run LoneSeeds -seeds 10000
//	go test ./broker/internal/simulation -run GroupSeeds -seed 1234 -v
//
// The model is the list of operations so far, each with the end of the log before it.
// After a crash the list is cut where the recovered log ends, which must not be before
// anything that was acknowledged, and the broker must then equal what is left in every queue and table.
//
// In a replica group each leader has such a list. It starts as an earlier leader's, cut where the new
// leader's log leaves that term, which must not be before anything that any member took for committed.
package simulation
