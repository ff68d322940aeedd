//go:build linux || darwin

package descriptors

import (
	"math"
	"syscall"
)

// openFileLimit asks each time, since prlimit can change it from outside.
func openFileLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxUint64
	}
	return limit.Cur
}
