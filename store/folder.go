package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion is the store format that this build reads and writes.
const FormatVersion = 1

// The data folder. No name in it comes from a client.
//
//	FORMAT                 "rocketlet store 1"
//	LOCK
//	log/0000000007.log     a segment
//	log/0000000007.keys    its key index, once sealed
//	checkpoint/            a Pebble database
//	damaged/               what Repair took out
//	MEMBER                 in a replica group: who this is, its term and its vote
//	REWRITE                a change to the log that a crash must not leave half done
//	incoming/              a copy of the leader's store, while it arrives
const (
	formatFile    = "FORMAT"
	formatText    = "rocketlet store %d\n"
	lockFile      = "LOCK"
	logDir        = "log"
	checkpointDir = "checkpoint"
	damagedDir    = "damaged"
	memberFile    = "MEMBER"
	rewriteFile   = "REWRITE"
	incomingDir   = "incoming"
	segmentSuffix = ".log"
	keysSuffix    = ".keys"
)

type folder struct {
	fs      vfs.FS
	dir     string
	durable bool
}

func (f folder) path(names ...string) string {
	return f.fs.PathJoin(append([]string{f.dir}, names...)...)
}

func (f folder) segmentPath(number int64, suffix string) string {
	return f.path(logDir, fmt.Sprintf("%010d%s", number, suffix))
}

// claim locks the folder and marks it as ours. A folder that is not ours is left untouched.
func (f folder) claim() (io.Closer, error) {
	marked, err := f.checkFormat()
	if err != nil {
		return nil, err
	}
	if err := f.fs.MkdirAll(f.path(logDir), 0o750); err != nil {
		return nil, fmt.Errorf("cannot create the data folder %s: %w", f.dir, err)
	}
	lock, err := f.lock()
	if err != nil || marked {
		return lock, err
	}
	if err = f.syncPath(); err == nil {
		err = f.writeAtomically(f.path(formatFile), fmt.Appendf(nil, formatText, FormatVersion))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot write to the data folder %s: %w", f.dir, err), lock.Close())
	}
	return lock, nil
}

func (f folder) lock() (io.Closer, error) {
	lock, err := f.fs.Lock(f.path(lockFile))
	if pathError := new(fs.PathError); errors.As(err, &pathError) {
		return nil, fmt.Errorf("cannot write to the data folder %s: %w", f.dir, pathError.Err)
	} else if err != nil {
		return nil, fmt.Errorf("the data folder %s is in use by another broker: %w", f.dir, err)
	}
	return lock, nil
}

func (f folder) checkFormat() (marked bool, err error) {
	names, err := f.fs.List(f.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot read the data folder %s: %w", f.dir, err)
	case slices.Contains(names, "commitlog") || slices.Contains(names, "consumequeue"):
		return false, fmt.Errorf("%s is an Apache RocketMQ store, which Rocketlet cannot open: set storePathRootDir to another folder", f.dir)
	case !slices.Contains(names, formatFile):
		return false, nil
	}
	file, err := f.fs.Open(f.path(formatFile))
	if err != nil {
		return false, err
	}
	defer closeQuietly(file)
	var version int
	if _, err := fmt.Fscanf(file, formatText, &version); err != nil {
		return false, &CorruptionError{File: f.path(formatFile), Reason: "it names no store format"}
	}
	if version != FormatVersion {
		return false, fmt.Errorf("%s has store format %d, and this build reads format %d: use a newer Rocketlet", f.dir, version, FormatVersion)
	}
	return true, nil
}

// syncPath makes the folder survive a power cut, whether this start or an interrupted one created it.
func (f folder) syncPath() error {
	err := f.syncDir(f.dir)
	for dir := f.dir; err == nil && f.fs.PathDir(dir) != dir; {
		dir = f.fs.PathDir(dir)
		// A parent that refuses for any other reason is not one that we made.
		if parentErr := f.syncDir(dir); errors.Is(parentErr, syscall.EIO) {
			err = parentErr
		}
	}
	return err
}

func (f folder) segmentNumbers() ([]int64, error) {
	names, err := f.fs.List(f.path(logDir))
	var numbers []int64
	for _, name := range names {
		digits, isSegment := strings.CutSuffix(name, segmentSuffix)
		if number, err := strconv.ParseUint(digits, 10, 63-segmentBits); isSegment && err == nil {
			numbers = append(numbers, int64(number))
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// removeSegmentsBefore stops at the first error, so that what is left has no gap.
func (f folder) removeSegmentsBefore(position int64) error {
	numbers, err := f.segmentNumbers()
	for _, number := range numbers {
		if err == nil && number<<segmentBits < position {
			err = f.removeSegment(number)
		}
	}
	return err
}

func (f folder) removeSegment(number int64) error {
	for _, suffix := range []string{keysSuffix, segmentSuffix} {
		if err := f.fs.Remove(f.segmentPath(number, suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// readFile returns nil for a file that does not exist.
func (f folder) readFile(name string) ([]byte, error) {
	file, err := f.fs.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer closeQuietly(file)
	return io.ReadAll(file)
}

func (f folder) writeAtomically(path string, data []byte) error {
	temporary := path + ".tmp"
	file, err := f.fs.Create(temporary, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = f.sync(file)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, f.fs.Remove(temporary))
	}
	if err := f.fs.Rename(temporary, path); err != nil {
		return err
	}
	return f.syncDir(f.fs.PathDir(path))
}

func (f folder) sync(file vfs.File) error {
	if !f.durable {
		return nil
	}
	return file.SyncData()
}

func (f folder) syncDir(dir string) error {
	if !f.durable {
		return nil
	}
	file, err := f.fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// closeQuietly closes something that was only read.
func closeQuietly(c io.Closer) { _ = c.Close() }
