package store

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/faultfs"
)

// soleMember commits whatever it writes.
type soleMember struct {
	*MemberFolder
	log   *MemberLog
	mount *faultfs.Mount
}

func memberOptions(mount *faultfs.Mount) Options {
	return Options{Dir: "data", FS: mount, Manual: true, SegmentSize: 400}
}

func startMember(t testing.TB, disk *faultfs.Disk) *soleMember {
	m := &soleMember{mount: disk.Mount()}
	var err error
	m.MemberFolder, err = LockMemberFolder(memberOptions(m.mount))
	require.NoError(t, err)
	m.log, err = m.Open()
	require.NoError(t, err)
	m.log.Commit(m.log.Written())
	t.Cleanup(m.kill)
	return m
}

func (m *soleMember) closeStore() {
	m.log.Abandon()
	_ = m.log.Store().Close() // an abandoned store has nothing to report
}

func (m *soleMember) kill() {
	m.mount.Kill()
	m.closeStore()
}

func (m *soleMember) lead(t testing.TB, term uint64, bodies ...string) {
	require.NoError(t, m.log.BeginTerm(term))
	m.log.AllowMoves(true)
	for _, body := range bodies {
		m.move(t, appending("orders", body))
	}
}

func (m *soleMember) move(t testing.TB, move func(*Tx) error) {
	_, err := m.log.Store().Update(move)
	require.NoError(t, err)
	require.NoError(t, m.log.Store().Sync())
	m.log.Commit(m.log.Written())
}

func exportOf(t testing.TB, bodies ...string) []byte {
	m := startMember(t, faultfs.New(0))
	m.lead(t, 2, bodies...)
	require.NoError(t, m.log.Store().Checkpoint())
	var export bytes.Buffer
	require.NoError(t, m.log.Export(&export))
	return export.Bytes()
}

// eachFault calls try with each kind of fault at each point, until it reports that the fault came too late to strike.
func eachFault(t *testing.T, try func(t *testing.T, fault faultfs.Fault, after int) (struck bool)) {
	for _, fault := range []faultfs.Fault{faultfs.Crash, faultfs.FailedSync, faultfs.FailedWrite} {
		for after, struck := 0, true; struck; after++ {
			struck = false
			t.Run(fmt.Sprint("fault ", fault, " after ", after), func(t *testing.T) { struck = try(t, fault, after) })
		}
	}
}

func TestARewriteHappensWholeOrNotAtAllAndNeverAgain(t *testing.T) {
	before, original := []string{"a", "b", "c", "d", "e", "f"}, faultfs.New(0)
	m := startMember(t, original)
	m.lead(t, 1, before[0])
	require.NoError(t, m.log.Store().Checkpoint())
	for _, body := range before[1:] {
		m.move(t, appending("orders", body))
	}
	third, err := m.log.Cursor().Position(4)
	require.NoError(t, err)
	_, _, err = m.Import(bytes.NewReader(exportOf(t, "w", "x", "y", "z")))
	require.NoError(t, err)
	m.kill()

	for name, rewrite := range map[string]struct {
		run   func(*MemberFolder) error
		after []string
	}{
		"cut":     {func(m *MemberFolder) error { return m.Cut(third) }, before[:2]},
		"wipe":    {(*MemberFolder).Wipe, nil},
		"install": {(*MemberFolder).Install, []string{"w", "x", "y", "z"}},
	} {
		t.Run(name, func(t *testing.T) {
			eachFault(t, func(t *testing.T, fault faultfs.Fault, after int) bool {
				disk := original.Copy(uint64(after))
				disk.Arm(fault, after)
				err := rewrite.run(&MemberFolder{folder: newStore(memberOptions(disk.Mount())).folder})
				struck := disk.Struck()
				require.Equal(t, struck, err != nil)

				disk.Arm(faultfs.FailedWrite, after%3) // and the next start fails too, if it has work to do
				_, _ = LockMemberFolder(memberOptions(disk.Mount()))
				disk.Arm(faultfs.None, 0)
				m := startMember(t, disk)
				found := bodies(t, m.log.Store(), "orders")
				require.Contains(t, [][]string{rewrite.after, before}, found)

				m.lead(t, 3, "acknowledged")
				m.kill()
				disk.CutPower()
				require.Equal(t, append(found, "acknowledged"), bodies(t, startMember(t, disk).log.Store(), "orders"))
				return struck
			})
		})
	}
}

func TestAStateThatAStartHasReadSurvivesAPowerCut(t *testing.T) {
	eachFault(t, func(t *testing.T, fault faultfs.Fault, after int) (struck bool) {
		for seed := range uint64(20) {
			disk := faultfs.New(seed)
			m := startMember(t, disk)
			require.NoError(t, m.SaveState([]byte("no vote")))
			disk.Arm(fault, after)
			struck = m.SaveState([]byte("a vote")) != nil
			m.kill()
			disk.Arm(faultfs.None, 0)
			m = startMember(t, disk)
			read, err := m.LoadState()
			require.NoError(t, err)
			m.kill()
			disk.CutPower()
			again, err := startMember(t, disk).LoadState()
			require.NoError(t, err)
			require.Equal(t, string(read), string(again))
		}
		return struck
	})
}

func TestAFolderWithAnEmptySegmentStillVerifiesAsAMember(t *testing.T) {
	disk := faultfs.New(0)
	options := memberOptions(disk.Mount())
	require.NoError(t, open(t, options).Close())
	plant(t, options, segmentSuffix, nil) // what a crash leaves before a segment's first write
	lone := open(t, options)
	send(t, lone, "orders", "a")
	require.NoError(t, lone.Close())

	startMember(t, disk).kill()
	report, err := Verify(options)
	require.NoError(t, err)
	require.Empty(t, report.Damage)
}

// interrupted runs something once, at the first write.
type interrupted struct {
	bytes.Buffer
	by func()
}

func (w *interrupted) Write(data []byte) (int, error) {
	if w.Len() == 0 {
		w.by()
	}
	return w.Buffer.Write(data)
}

func TestAnExportIsWholeThoughItsSegmentsExpireMeanwhile(t *testing.T) {
	m, large := startMember(t, faultfs.New(0)), string(make([]byte, exportChunk+1))
	m.lead(t, 1, large, large, "last")
	s := m.log.Store()
	require.NoError(t, s.Checkpoint())
	export, end := new(interrupted), s.Segments()[1].End
	export.by = func() {
		m.move(t, func(tx *Tx) error { tx.Expire(end); return nil })
		require.NoError(t, s.Checkpoint())
	}
	require.NoError(t, m.log.Export(export))
	require.NoError(t, s.Checkpoint())
	require.Greater(t, m.log.First(), uint64(3), "they are deleted afterwards")

	disk := faultfs.New(0)
	other := startMember(t, disk)
	_, _, err := other.Import(export)
	require.NoError(t, err)
	other.closeStore()
	require.NoError(t, other.Install())
	require.Len(t, bodies(t, startMember(t, disk).log.Store(), "orders"), 3)
}
