package store

import (
	"errors"
	"fmt"
	"io"
)

// MemberFolder is the data folder of a member of a replica group. It stays locked while its
// store is closed and opened again, which is how a member takes back batches that it has applied.
type MemberFolder struct {
	options Options
	folder  folder
	lock    io.Closer
}

// LockMemberFolder locks the folder, creating it if need be.
func LockMemberFolder(options Options) (*MemberFolder, error) {
	f := newStore(options).folder
	lock, err := f.claim()
	if err != nil {
		return nil, err
	}
	m := &MemberFolder{options, f, lock}
	// A killed process may have left its vote, or the end of a rewrite, in the page cache alone.
	if err = f.syncDir(f.dir); err == nil {
		err = f.finishRewrite()
	}
	if err == nil {
		err = m.DiscardImport() // not before, since an install needs it
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return m, nil
}

// Close frees the folder. Its store must be closed.
func (m *MemberFolder) Close() error { return m.lock.Close() }

// StatePath names the file that LoadState reads.
func (m *MemberFolder) StatePath() string { return m.folder.path(memberFile) }

// LoadState returns what SaveState was last given, or nil.
func (m *MemberFolder) LoadState() ([]byte, error) { return m.folder.readFile(memberFile) }

// SaveState keeps a few bytes durably. From then on the folder opens only as a member.
func (m *MemberFolder) SaveState(state []byte) error {
	return m.folder.writeAtomically(m.StatePath(), state)
}

// Open recovers the store, as a follower.
func (m *MemberFolder) Open() (*MemberLog, error) {
	s := newStore(m.options)
	s.lock, s.log.following = io.NopCloser(nil), true
	s.member = &MemberLog{store: s, progressed: make(Signal, 1)}
	if err := s.start("Empty the folder, and this member copies the group's data again"); err != nil {
		return nil, err
	}
	return s.member, nil
}

// refuseMember keeps a member's log from changing behind its group's back.
func (f folder) refuseMember() error {
	state, err := f.readFile(memberFile)
	if state != nil {
		return fmt.Errorf("%s belongs to a member of a replica group: set enableDLegerCommitLog=true, or delete %s to take it out of the group for good",
			f.dir, f.path(memberFile))
	}
	return err
}
