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
	out = dst
	defer catchFault(debug.SetPanicOnFault(true), f.path, &offset, &err)
	return f.appendUnguarded(dst, offset, size)
}

// catchFault is deferred around reads of a mapping. A bad sector or a file cut short faults, where read would have returned an error.
func catchFault(previous bool, path string, offset *int64, err *error) {
	debug.SetPanicOnFault(previous)
	if recover() != nil {
		*err = &CorruptionError{File: path, Offset: *offset, Reason: "the disk cannot read it"}
	}
}

// appendUnguarded is appendRange for a caller who catches faults.
func (f *mappedFile) appendUnguarded(dst []byte, offset, size int64) ([]byte, error) {
	if f.mapping != nil {
		return append(dst, f.mapping[offset:offset+size]...), nil
	}
	out := slices.Grow(dst, int(size))[:len(dst)+int(size)]
	if n, err := f.file.ReadAt(out[len(dst):], offset); int64(n) < size {
		return dst, fmt.Errorf("cannot read %s at offset %d: %w", f.path, offset, err)
	}
	return out, nil
}

// peek is appendUnguarded without the copy, where there is a mapping.
func (f *mappedFile) peek(offset, size int64) ([]byte, error) {
	if f.mapping != nil {
		return f.mapping[offset : offset+size], nil
	}
	return f.appendUnguarded(nil, offset, size)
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
