//go:build !linux && !darwin

package descriptors

import "math"

func openFileLimit() uint64 { return math.MaxUint64 }
