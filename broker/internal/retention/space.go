package retention

import (
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

const (
	// maxAllowance is how much may be sent between two looks at the disk.
	maxAllowance = 8 << 20
	// recordOverhead is about what a message takes on disk besides its body and its own properties.
	recordOverhead = 256
)

var errDiskFull = refusal.Unavailable.Errorf("the disk is full. Sending resumes once there is room")

// Space keeps minFreeDiskBytes for verdicts, firings, offsets and carrying forward, by refusing sends.
type Space struct {
	store     *store.Store
	settings  func() *settings.Settings
	board     *notices.Board
	allowance atomic.Int64
}

// NewSpace returns a Space that looks at the disk on the first send.
func NewSpace(s *store.Store, current func() *settings.Settings, board *notices.Board) *Space {
	return &Space{store: s, settings: current, board: board}
}

// Admit refuses a send of this size if it would eat into the floor.
func (s *Space) Admit(size int) error {
	if s.store.DiskFull() {
		return errDiskFull
	}
	if err := s.store.Hindrance(); err != nil {
		return err
	}
	if size += recordOverhead; s.allowance.Add(-int64(size)) >= 0 {
		return nil
	}
	free, err := s.store.FreeBytes()
	if err != nil {
		// Where the disk cannot be measured, a failed write is the only warning.
		s.allowance.Store(maxAllowance)
		return nil
	}
	floor, cause := s.settings().MinFreeDiskBytes, notices.Cause{Kind: notices.DiskNearlyFull}
	spare := free - floor - int64(size)
	s.allowance.Store(min(max(spare, 0), maxAllowance))
	if spare >= 0 {
		s.board.Withdraw(cause)
		return nil
	}
	err = refusal.Unavailable.Errorf("the disk is nearly full: %d bytes are free and minFreeDiskBytes is %d. Sending resumes once there is room", free, floor)
	s.board.Report(cause, "%v", err)
	return err
}

// Recheck makes the next send look at the disk, which others may be filling too.
func (s *Space) Recheck() { s.allowance.Store(0) }
