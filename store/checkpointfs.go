package store

import (
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	shortestRoomPause = 10 * time.Microsecond
	longestRoomPause  = 100 * time.Millisecond
	// refusedTablePause slows down Pebble, which retries a failed flush without a pause of its own.
	refusedTablePause = time.Millisecond
)

// checkpointFS stands between Pebble and the disk, because Pebble ends the process when
// it cannot write its manifest. On a full disk a write waits for room. Any other error
// fails the store, and from then on no change reaches the disk, which is left as a crash
// would leave it. Pebble is told only about its tables, whose errors it can handle.
type checkpointFS struct {
	vfs.FS
	store   *Store
	patient atomic.Bool // unset during a start, which reports a full disk instead of hanging
}

// change runs one change to a file, and reports whether it was made.
func (c *checkpointFS) change(retryable bool, do func() error) bool {
	for pause := shortestRoomPause; c.store.Err() == nil; pause = min(2*pause, longestRoomPause) {
		err := do()
		if err == nil {
			return true
		}
		if retryable && c.patient.Load() && isDiskFull(err) {
			select {
			case <-time.After(pause):
				continue
			case <-c.store.closing:
			}
		}
		c.store.fail(err)
	}
	return false
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, errDiskFullHere)
}

// outcome is what Pebble is told about a change to name.
func (c *checkpointFS) outcome(name string, made bool) error {
	if made || !strings.HasSuffix(name, ".sst") {
		return nil
	}
	time.Sleep(refusedTablePause)
	return c.store.Err()
}

func (c *checkpointFS) Create(name string, category vfs.DiskWriteCategory) (file vfs.File, err error) {
	made := c.change(true, func() (err error) { file, err = c.FS.Create(name, category); return err })
	if err := c.outcome(name, made); err != nil {
		return nil, err
	}
	if !made {
		file = vfs.NewMemFile(nil)
	}
	return &checkpointFile{file, c, name}, nil
}

func (c *checkpointFS) OpenDir(name string) (vfs.File, error) {
	dir, err := c.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &checkpointFile{dir, c, name}, nil
}

func (c *checkpointFS) Rename(from, to string) error {
	return c.outcome(to, c.change(true, func() error { return c.FS.Rename(from, to) }))
}

func (c *checkpointFS) Remove(name string) error {
	c.change(true, func() error {
		if err := c.FS.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return nil
}

type checkpointFile struct {
	vfs.File
	fs   *checkpointFS
	name string
}

func (f *checkpointFile) Write(data []byte) (int, error) {
	rest := data
	made := f.fs.change(true, func() error {
		n, err := f.File.Write(rest)
		rest = rest[n:]
		return err
	})
	return len(data), f.fs.outcome(f.name, made)
}

// A sync is never tried again: the kernel may have dropped the pages that it could not write.
func (f *checkpointFile) Sync() error { return f.fs.outcome(f.name, f.fs.change(false, f.File.Sync)) }

func (f *checkpointFile) SyncData() error {
	return f.fs.outcome(f.name, f.fs.change(false, f.File.SyncData))
}
