package store

import (
	"errors"
	"fmt"
)

var (
	// ErrClosed is returned once the store is closed.
	ErrClosed = errors.New("the store is closed")
	// ErrFailed wraps the I/O error after which nothing more is committed.
	ErrFailed = errors.New("the store has failed")
	// ErrBusy means that the disk is too far behind to take more for now.
	ErrBusy = errors.New("the disk is not keeping up with writes")
	// ErrDiskFull means that a move cannot be written yet. It is kept, and commits once there is room.
	ErrDiskFull = errors.New("the disk is full")
	// ErrNotLeader refuses a move on a member of a replica group that does not lead it. A move that was waiting may or may not be stored.
	ErrNotLeader = errors.New("this broker does not lead its replica group")
	// ErrUncommitted means that the replica group has not committed a move yet.
	ErrUncommitted = errors.New("the replica group has not committed it yet")
	// ErrGroupStuck means that the members answer each other, and commit nothing. What waits is kept, and may yet commit.
	ErrGroupStuck = errors.New("the replica group has committed nothing for 2 s: disks are full or stalled")
	// ErrGroupCrowded means that too few members have room for more sends.
	ErrGroupCrowded = errors.New("no majority of the replica group has more than minFreeDiskBytes free. Sending resumes once there is room")
	// ErrNoRecord means that no retained message starts at a position.
	ErrNoRecord = errors.New("no message is stored at that offset")
	// ErrCorrupt matches every CorruptionError.
	ErrCorrupt = errors.New("the store is corrupt")
)

// CorruptionError names damaged bytes.
type CorruptionError struct {
	File   string
	Offset int64 // negative if only Reason can tell
	Reason string
}

func (e *CorruptionError) Error() string {
	if e.Offset < 0 {
		return fmt.Sprintf("%s is corrupt: %s", e.File, e.Reason)
	}
	return fmt.Sprintf("%s is corrupt at offset %d: %s", e.File, e.Offset, e.Reason)
}

// Is makes errors.Is(err, ErrCorrupt) true.
func (e *CorruptionError) Is(target error) bool { return target == ErrCorrupt }
