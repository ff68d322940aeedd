//go:build unix

package store

import "golang.org/x/sys/unix"

const canMap = true

func mapFile(descriptor uintptr, size int64) ([]byte, error) {
	return unix.Mmap(int(descriptor), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
}

func unmapFile(mapping []byte) error { return unix.Munmap(mapping) }
