//go:build !windows

package store

import "syscall"

// errDiskFullHere is how this system says that a disk is full.
const errDiskFullHere = syscall.ENOSPC
