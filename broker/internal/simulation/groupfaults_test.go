package simulation

import (
	"slices"

	"github.com/rocketlet/rocketlet/internal/faultfs"
)

// What befalls the members of a group.

const longestPause = 5 * second

// victim is a leader as often as not.
func (g *group) victim() *member {
	if leaders := g.serving(); len(leaders) > 0 && g.chance(40) {
		return pick(g.world, leaders).member
	}
	return pick(g.world, g.members)
}

func (g *group) checkpointOne() {
	if m := g.victim(); m.running() && m.pausedUntil <= g.instant {
		err := m.node.Store().Checkpoint()
		g.note("%d checkpoints: %t", m.id, err == nil)
		(&world{machine: m.machine}).diskError(err)
		m.step(nil)
	}
}

func (m *member) arm(within int) {
	g := m.group
	fault, after := pick(g.world, []faultfs.Fault{faultfs.Crash, faultfs.Crash, faultfs.FailedSync, faultfs.FailedWrite}), g.dice.IntN(within)
	g.note("fault %d strikes %d after %d changes", fault, m.id, after)
	m.disk.Arm(fault, after)
}

func (g *group) armOne() {
	if m := g.victim(); m.running() {
		m.arm(pick(g.world, []int{4, 12, 40}))
	}
}

// mayFailIn aims a fault at work that is rare and short, and takes about so many changes.
func (m *member) mayFailIn(work string, changes int) {
	if g := m.group; !g.calm && !m.disk.Struck() && g.chance(25) {
		g.seen["fault aimed at "+work]++
		m.arm(changes)
	}
}

func (m *member) kill() {
	if m.running() {
		m.group.note("%d is killed", m.id)
		m.mount.Kill()
	}
}

func (g *group) killOne() { g.victim().kill() }

func (g *group) killInSync() {
	for range 1 + g.dice.IntN(2) {
		g.victim().diesInSync = true
	}
}

func (g *group) killMany() {
	for _, m := range g.members {
		if g.chance(80) {
			m.kill()
		}
	}
}

func (g *group) stopOne() {
	if m := g.victim(); m.running() && m.stopsBy == 0 && m.pausedUntil <= g.instant {
		g.note("%d resigns", m.id)
		m.stopsBy, m.wasLeading = g.instant+handOverWait, m.tenure != nil
		m.node.Resign()
		m.step(nil)
	}
}

func (g *group) pauseOne() {
	if m := g.victim(); m.running() {
		m.pausedUntil = g.instant + g.upTo(pick(g.world, []instant{second, longestPause}))
		g.note("%d is paused until %d", m.id, m.pausedUntil)
	}
}

// strandLeader lets a leader sleep through an election, and wake up out of its successor's reach.
func (g *group) strandLeader() {
	leaders := g.serving()
	if len(leaders) == 0 {
		return
	}
	stranded := leaders[0].member
	stranded.pausedUntil = g.instant + 3*second/2 + g.upTo(3*second)
	g.note("%d is stranded until %d", stranded.id, stranded.pausedUntil)
	g.blocked = map[link]bool{}
	for _, other := range g.members {
		g.blocked[link{other.id, stranded.id}] = true
	}
	stranded.soon(g.upTo(second)+stranded.pausedUntil-g.instant, g.heal)
}

// wipeOne replaces a machine, which a group survives while all the others have their votes.
func (g *group) wipeOne() {
	m := g.victim()
	if slices.ContainsFunc(g.members, func(other *member) bool { return other != m && !other.votes() }) {
		return
	}
	g.note("%d is wiped", m.id)
	g.seen["wipe"]++
	m.halt()
	m.disk, m.voter = faultfs.New(g.dice.Uint64()), false
	m.startAfter(g.upTo(300))
}

func (m *member) setFull(full bool) {
	m.diskFull = full
	m.disk.SetFull(full)
}

func (g *group) fillDisk() {
	if m := g.victim(); m.running() && !m.diskFull {
		g.note("the disk of %d is full", m.id)
		g.seen["full disk"]++
		m.setFull(true)
		m.soon(g.upTo(2*second), func() { m.setFull(false) })
	}
}

func (g *group) slowDisk() {
	m := g.victim()
	m.syncTakes = pick(g.world, []instant{0, 30, 200})
	g.note("a sync of %d takes up to %d", m.id, m.syncTakes)
}
