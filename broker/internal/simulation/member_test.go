package simulation

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/store"
	"github.com/rocketlet/rocketlet/store/replica"
)

const (
	handOverWait = 3 * second
	idleSync     = 250
)

// member does for a Node what replica.Member and the store's goroutines do.
type member struct {
	*machine
	group     *group
	id        replica.ID
	startsAt  instant
	voter     bool // when it last ran
	syncTakes instant
	process
}

type process struct {
	node     *replica.Node
	exited   bool
	encoders [6]replica.Encoder
	elected  *replica.Tenure // until its core is loaded
	tenure   *tenure
	seenEnd  int64 // the committed position that has been checked

	pausedUntil, stopsBy           instant
	wasLeading, importing          bool
	syncDue, inOwnSync, diesInSync bool
}

func (m *member) running() bool { return m.node != nil && !m.exited && !m.mount.Dead() }

func (m *member) faulty() bool { return m.mount.Dead() || m.disk.Struck() || m.diskFull }

func (m *member) votes() bool {
	if m.running() {
		m.voter = m.node.Status().Members[m.id-1].Role != replica.Joining
	}
	return m.voter
}

// soon runs work in this process, when it is not paused, unless it has ended by then.
func (m *member) soon(delay instant, work func()) {
	mount := m.mount
	m.group.after(delay, func() {
		switch paused := m.pausedUntil - m.group.instant; {
		case m.mount != mount || !m.running():
		case paused > 0:
			m.soon(paused, work)
		default:
			work()
		}
	})
}

func (m *member) every(interval instant, work func()) {
	m.soon(interval-2+m.group.upTo(4), func() {
		m.every(interval, work)
		work()
	})
}

// step follows each call of the Node's. Only a fault may make it fail.
func (m *member) step(err error) {
	if err == nil {
		err = m.node.Advance()
	}
	if err != nil {
		m.group.require(m.faulty(), "member %d fails on a sound disk: %v", m.id, err)
		m.group.note("%d exits", m.id)
		m.exited = true
	} else if !m.mount.Dead() {
		m.noteCommitted()
	}
}

func (m *member) syncSoon() {
	if m.options.Durability == store.SyncFlush && !m.syncDue {
		m.syncDue = true
		m.soon(m.group.upTo(3+m.syncTakes), func() { m.syncDue = false; m.sync() })
	}
}

func (m *member) sync() {
	m.inOwnSync = true
	_ = m.node.Store().Sync() // Advance reports a failure
	m.inOwnSync = false
	m.step(nil)
}

// hookedFS lets the Node run between a write to the log and its fsync.
type hookedFS struct {
	*faultfs.Mount
	member *member
}

type hookedFile struct {
	vfs.File
	member *member
}

func (fs hookedFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.Mount.OpenReadWrite(name, category, options...)
	return hookedFile{file, fs.member}, err
}

func (f hookedFile) SyncData() error {
	if m := f.member; m.inOwnSync {
		if m.step(nil); m.diesInSync {
			m.group.note("%d dies in an fsync", m.id)
			m.mount.Kill()
		}
	}
	return f.File.SyncData()
}

// Run hears the member's log, which tells when a rewrite of its folder is about to begin.
func (m *member) Run(_ *zerolog.Event, level zerolog.Level, text string) {
	g := m.group
	switch {
	case strings.HasPrefix(text, "dropping batches"):
		g.seen["cut"]++
		m.mayFailIn("a cut", 16)
	case strings.HasPrefix(text, "the replica group has lost"):
		g.require(g.mayLose, "member %d finds that committed batches are lost", m.id)
		g.seen["start over"]++
		m.voter = false
		m.mayFailIn("a start over", 24)
	case strings.HasPrefix(text, "installed"):
		g.seen["snapshot installed"]++
	case strings.HasPrefix(text, "this member has caught up"):
		g.seen["vote regained"]++
	case level == zerolog.ErrorLevel:
		return // Pebble's goroutines log these too
	}
	g.note("%d: %s", m.id, text)
}

func (m *member) startAfter(delay instant) { m.startsAt = m.group.instant + delay }

func (m *member) start() {
	g := m.group
	g.note("%d starts", m.id)
	m.setFull(false)
	m.disk.Arm(faultfs.None, 0)
	m.mayFailIn("a start", 20)
	m.mount = m.disk.Mount()
	m.options.FS, m.options.Exchange = hookedFS{m.mount, m}, g.exchange
	m.options.Logger = zerolog.New(nil).Level(zerolog.InfoLevel).Hook(m)
	var err error
	m.node, err = replica.OpenNode(replica.NodeOptions{Group: "group", Members: g.names, Self: g.names[m.id-1], Store: m.options,
		Send: m.send, Serve: m.serve, Random: g.dice.IntN})
	if err != nil {
		g.require(m.faulty(), "member %d does not start: %v", m.id, err)
		m.die()
		return
	}
	m.votes()
	m.every(tick, func() { m.step(m.node.Tick()) })
	m.every(idleSync, m.sync)
}

func (m *member) serve(next replica.Tenure) (end func()) {
	if next.Leading {
		m.group.noteLeader(next.Term)
		m.elected = &next
	}
	return func() { m.elected, m.tenure, m.seenEnd = nil, nil, 0 }
}

// supervise runs while no request is in progress.
func (m *member) supervise() {
	g := m.group
	switch {
	case m.node == nil:
		if g.instant >= m.startsAt {
			m.start()
		}
	case !m.running():
		m.die()
	case m.pausedUntil > g.instant:
	case m.stopsBy > 0:
		if g.instant >= m.stopsBy || m.node.Resigned(m.wasLeading) {
			m.stop()
		}
	case m.elected != nil:
		m.lead()
	}
}

func (m *member) stop() {
	g := m.group
	if leader := m.node.Status().Leader; m.wasLeading && leader != 0 && leader != m.id {
		g.seen["hand-over"]++
	}
	err := m.node.Close()
	m.node = nil
	if g.note("%d stops", m.id); !m.faulty() {
		g.noError(err)
		m.disk.Arm(faultfs.None, 0)
		g.verify(m.options)
	}
	m.die()
}

func (m *member) halt() {
	if m.mount != nil {
		m.mount.Kill()
	}
	if m.node != nil {
		_ = m.node.Close() // it only frees memory: the mount is dead
	}
	m.process = process{}
}

// die ends the process, and sometimes the machine with it.
func (m *member) die() {
	g := m.group
	m.halt()
	if m.startAfter(0); g.calm {
		return
	}
	m.startAfter(g.upTo(pick(g.world, []instant{0, 100, 100, second, second, 8 * second})))
	if g.powerCuts && g.chance(50) {
		g.note("%d loses power", m.id)
		g.seen["power cut"]++
		g.mayLose = g.mayLose || m.options.Durability != store.SyncFlush
		m.disk.CutPower()
		return
	}
	for _, other := range g.members {
		if other != m {
			m.travel(other, func() { other.node.Disconnected(m.id) })
		}
	}
}
