package store

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// mappedFile reads a file through a memory mapping, which needs no descriptor
// and no system call, or through the file itself where there can be no mapping.
type mappedFile struct {
	path    string
	mapping []byte
	file    vfs.File
}

// openMapped opens a file that may grow to limit bytes.
func openMapped(fs vfs.FS, path string, limit int64) (*mappedFile, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	if !canMap || fs != vfs.Default || limit == 0 {
		return &mappedFile{path: path, file: file}, nil
	}
	mapping, err := mapFile(file.Fd(), limit)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("cannot map %s: %w", path, err)
	}
	return &mappedFile{path: path, mapping: mapping}, nil
}

// appendRange appends bytes that the caller knows to have been written.
func (f *mappedFile) appendRange(dst []byte, offset, size int64) (out []byte, err error) {
	if f.mapping == nil {
		out = slices.Grow(dst, int(size))[:len(dst)+int(size)]
		if n, err := f.file.ReadAt(out[len(dst):], offset); int64(n) < size {
			return dst, fmt.Errorf("cannot read %s at offset %d: %w", f.path, offset, err)
		}
		return out, nil
	}
	// A bad sector or a file cut short faults, where read would have returned an error.
	previous := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(previous)
		if recover() != nil {
			out, err = dst, &CorruptionError{File: f.path, Offset: offset, Reason: "the disk cannot read it"}
		}
	}()
	return append(dst, f.mapping[offset:offset+size]...), nil
}

func (f *mappedFile) close() error {
	switch {
	case f == nil:
		return nil
	case f.mapping != nil:
		return unmapFile(f.mapping)
	default:
		return f.file.Close()
	}
}
