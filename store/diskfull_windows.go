package store

import "golang.org/x/sys/windows"

// errDiskFullHere is how this system says that a disk is full.
const errDiskFullHere = windows.ERROR_DISK_FULL
