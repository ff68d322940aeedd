package replica

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/store"
)

func TestAWipedMemberDoesNotHelpALeaderThatItHelpedToDepose(t *testing.T) {
	for _, hearsSuccessor := range []bool{false, true} {
		r := newRig(t, store.SyncFlush, faultfs.New(0))
		deposed, _, _ := r.elect()
		deposed.frozen = true
		successor, wiped, other := r.elect()
		if wiped == deposed {
			wiped = other
		}
		r.commit(successor, setting("acknowledged"))

		r.lost = func(l letter) bool {
			return between(deposed, successor)(l) || between(wiped, successor)(l) && (!hearsSuccessor || l.Kind != greeting)
		}
		r.wipe(wiped)
		r.tick(joinAfterTicks)
		deposed.frozen, successor.frozen = false, true
		deposed.sendGreetings()
		old := deposed.Store()
		position := r.propose(old, setting("doomed"))
		r.tick(2 * electionTicks)
		require.Less(t, old.Committed(), position)

		r.lost, successor.frozen = func(letter) bool { return false }, false
		r.until("its vote", func() bool { return wiped.state.Voter })
		require.Equal(t, []string{"acknowledged"}, r.keys(wiped))
	}
}

func TestAWipedMemberElectsNobodyBeforeItHasCaughtUp(t *testing.T) {
	r := newRig(t, store.SyncFlush, faultfs.New(0))
	leader, wiped, behind := r.elect()
	r.lost = func(l letter) bool { return l.Kind == appending && l.To == behind.id }
	r.commit(leader, setting("acknowledged"))
	r.lost = func(l letter) bool { return l.Kind == appending }
	r.wipe(wiped)
	r.until("joining", func() bool { return wiped.state.admitted })
	term := leader.state.Term
	leader.frozen = true
	r.tick(10 * electionTicks)
	require.Equal(t, term, behind.state.Term)
}

func TestASnapshotAloneGivesAVoteInAQuietGroup(t *testing.T) {
	r := newRig(t, store.SyncFlush, faultfs.New(0))
	leader, wiped, _ := r.elect()
	r.commit(leader, setting("old"))
	r.expire(leader)
	r.wipe(wiped)
	r.until("its vote", func() bool { return wiped.state.Voter })
	require.Equal(t, []string{"old"}, r.keys(wiped))
}

func TestUnderAsyncFlushATermIsServedOnlyOnceAMajorityHasSyncedItsFirstBatch(t *testing.T) {
	r := newRig(t, store.AsyncFlush, faultfs.New(0))
	for _, s := range r.seats {
		s.lazy = true
	}
	r.until("a first batch everywhere", func() bool {
		return !slices.ContainsFunc(r.seats, func(s *seat) bool { return s.log.Written() == 0 })
	})
	leader := r.seats[r.seats[0].raft.BasicStatus().Lead-1]
	require.Zero(t, leader.log.Synced(), "it was sent without waiting for an fsync")
	require.NoError(t, leader.Store().Sync())
	r.tick(3 * electionTicks)
	require.False(t, leader.tenure.Leading)

	require.NoError(t, r.seats[leader.id%3].Store().Sync())
	r.until("its tenure", func() bool { return leader.tenure.Leading })
	r.commit(leader, setting("needs no fsync"))
}

func TestAMemberStartsOverIfTheGroupHasLostWhatItKnewAsCommitted(t *testing.T) {
	for _, expired := range []bool{false, true} {
		r := newRig(t, store.AsyncFlush, faultfs.New(0))
		leader, follower, survivor := r.elect()
		r.commit(leader, setting("kept"))
		saved := []*faultfs.Disk{leader.disk.Copy(0), follower.disk.Copy(0)}
		for i := range 5 {
			r.commit(leader, setting(fmt.Sprint("lost", i)))
		}
		if r.tick(2 * heartbeatTicks); expired {
			r.expire(leader)
		}
		survivor.frozen = true
		r.forget(leader, saved[0])
		r.forget(follower, saved[1])
		r.elect()
		survivor.frozen = false
		r.until("the same data", func() bool { return survivor.state.Voter && slices.Equal(r.keys(survivor), []string{"kept"}) })
	}
}

// repairedFolder has lost several batches, for which the repair has put one.
func repairedFolder(t *testing.T, disk *faultfs.Disk) *faultfs.Disk {
	mount := disk.Mount()
	s, err := store.Open(onDisk(mount))
	require.NoError(t, err)
	var ends []int64
	for i := range 6 {
		ends = append(ends, (&rig{TB: t}).propose(s, setting(fmt.Sprint("lone", i))))
		require.NoError(t, s.Sync())
	}
	require.NoError(t, s.Close())
	file, err := mount.OpenReadWrite(fmt.Sprintf("data/log/%010d.log", ends[0]>>30), vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	_, err = file.WriteAt(make([]byte, ends[3]-ends[0]), ends[0]%(1<<30))
	require.NoError(t, err)
	report, err := store.Repair(onDisk(mount), func(*store.Store) error { return nil })
	require.NoError(t, err)
	require.NotEmpty(t, report.Damage)
	return disk
}

func TestAGroupFoundedOnARepairedFolderRefillsItsMembers(t *testing.T) {
	earlier := newRig(t, store.SyncFlush, faultfs.New(0))
	member, _, _ := earlier.elect()
	takenOut := member.disk.Copy(0)
	require.NoError(t, takenOut.Mount().Remove("data/MEMBER"))

	for _, disk := range []*faultfs.Disk{faultfs.New(0), takenOut} {
		r := newRig(t, store.SyncFlush, repairedFolder(t, disk))
		leader, first, second := r.elect()
		r.commit(leader, setting("new"))
		refill := func(wiped *seat) {
			r.wipe(wiped)
			r.until("its vote", func() bool { return wiped.state.Voter })
			require.Len(t, r.keys(wiped), 7)
		}
		refill(first)
		refill(second)
		r.lost = func(l letter) bool { return l.from == leader.id && l.Kind == preVote }
		refill(leader) // from a member that was refilled itself
	}
}

func TestAFullDiskDoesNotKeepAFollowerBusy(t *testing.T) {
	r := newRig(t, store.AsyncFlush, faultfs.New(0))
	leader, full, _ := r.elect()
	full.lazy = true
	full.disk.SetFull(true)
	r.commit(leader, setting("waits"))
	require.True(t, full.Store().DiskFull())
	<-full.Progressed()
	require.NoError(t, full.Advance())
	require.Empty(t, full.Progressed())

	full.lazy = false
	full.disk.SetFull(false)
	r.until("the commit", func() bool { return full.committed == leader.committed })
}

func TestBatchesOfAnySizeReachAFollowerAndOneThatWasAway(t *testing.T) {
	r := newRig(t, store.AsyncFlush, faultfs.New(0))
	leader, follower, away := r.elect()
	away.frozen = true
	const count = 3 * maxEntries
	for i := range count {
		value := []byte("small")
		if i%maxEntries < 3 { // far above the mean by which messages are sized
			value = make([]byte, (i%maxEntries+1)*messageBytes*2/3)
		}
		r.propose(leader.Store(), func(tx *store.Tx) { tx.Set(fmt.Append(nil, i), value) })
	}
	r.commit(leader, setting("last"))
	away.frozen = false
	r.until("catching up", func() bool { return away.committed == leader.committed })
	require.Len(t, r.keys(follower), count+1)
	require.Equal(t, r.keys(follower), r.keys(away))
}
