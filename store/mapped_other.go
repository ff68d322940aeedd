//go:build !unix

package store

import "errors"

// A mapping on Windows cannot reach past the end of a growing file.
const canMap = false

func mapFile(uintptr, int64) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmapFile([]byte) error { return errors.ErrUnsupported }
