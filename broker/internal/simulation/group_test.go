package simulation

import (
	"fmt"
	"slices"

	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/store"
	"github.com/rocketlet/rocketlet/store/replica"
)

const (
	stepsPerGroupRun = 400
	// settleWithin is how long a group may take to agree once the faults have stopped.
	settleWithin = 20 * second
)

// group is one run of a replica group. Its world is the lone broker that it was founded from, which may never have run.
type group struct {
	*world
	timeline
	network
	members   []*member
	names     []string
	powerCuts bool
	calm      bool // the faults have stopped

	tenures []*tenure // oldest first
	led     map[uint64]bool
	// committed is, for each term, the furthest position that any member has taken for committed.
	committed map[uint64]int64
	// mayLose is set by a power cut under ASYNC_FLUSH.
	mayLose bool
}

// runGroup is run for a replica group.
func runGroup(seed uint64) (w *world, err error) {
	g := &group{world: newWorld(seed), led: map[uint64]bool{}, committed: map[uint64]int64{}}
	defer func() {
		g.kill()
		for _, m := range g.members {
			m.halt()
		}
	}()
	w = g.world
	defer catch(&err)
	g.found()
	// Each seed favours some faults and goes without others, which reaches more corners than an even mix.
	actions := slices.Clone(groupFaults)
	for i := range actions {
		actions[i].weight *= pick(w, []int{0, 1, 1, 3})
	}
	actions = append(actions, groupWork...)
	for range stepsPerGroupRun {
		draw(g.dice, actions)(g)
		g.runFor(pick(w, []instant{0, 0, 0, 1, 3, 10, 30, 150}))
	}
	g.stopFaults()
	leader := g.converge()
	leader.drain()
	g.converge()
	for _, m := range g.members {
		g.noError(m.node.Close())
		m.node = nil
		g.verify(m.options)
	}
	return w, nil
}

func (g *group) found() {
	g.powerCuts = g.options.Durability == store.SyncFlush || g.dice.IntN(2) == 0
	g.names = []string{"a", "b", "c", "d", "e"}[:pick(g.world, []int{3, 3, 5})]
	if g.dice.IntN(3) == 0 {
		g.runAlone()
	}
	g.log("a group of %d, with power cuts: %t", len(g.names), g.powerCuts)
	g.tenures = []*tenure{{world: g.world, holds: map[uint64]int64{}}}
	g.committed[0] = g.logEnd
	g.changeWeather()
	for i := range g.names {
		m := &member{group: g, id: replica.ID(i + 1), machine: &machine{options: g.options, disk: g.disk.Copy(g.dice.Uint64())}}
		g.members = append(g.members, m)
		m.startAfter(g.upTo(300))
	}
}

func (g *group) runAlone() {
	g.seen["group founded from copies"]++
	g.restart()
	for range g.dice.IntN(120) {
		g.do(draw(g.dice, loneActions))
	}
	g.disk.Arm(faultfs.None, 0)
	g.setRoom(false, false)
	if g.noError(g.core.Store.Sync()); g.dice.IntN(3) > 0 {
		g.noError(g.core.Store.Close())
	}
	g.kill()
}

func (g *group) note(format string, args ...any) {
	g.trace = append(g.trace, fmt.Sprintf("    at %d ", g.instant)+fmt.Sprintf(format, args...))
}

func (g *group) upTo(limit instant) instant { return instant(g.dice.Int64N(int64(limit) + 1)) }

// runFor lets time pass between two actions. Only here do processes start and end, and leaders load their cores.
func (g *group) runFor(span instant) {
	for end := g.instant + span; ; {
		for _, m := range g.members {
			m.supervise()
		}
		if !g.runNext(end) {
			return
		}
	}
}

// exchange runs the group while a request waits for a commit, until its client gives up.
func (g *group) exchange() bool { return g.runNext(g.clientGivesUp) }

func (g *group) serving() (leaders []*tenure) {
	for _, m := range g.members {
		if m.running() && m.tenure != nil && m.pausedUntil <= g.instant && m.stopsBy == 0 {
			leaders = append(leaders, m.tenure)
		}
	}
	return leaders
}

// serveClient gives a request to any member that takes itself for the leader.
func (g *group) serveClient() {
	for waited := 0; len(g.serving()) == 0; waited++ {
		if g.runFor(tick); waited == 4 {
			return
		}
	}
	t := pick(g.world, g.serving())
	if slices.ContainsFunc(g.tenures, func(other *tenure) bool { return other.term > t.term }) {
		g.seen["request to a deposed leader"]++
	}
	g.clientGivesUp = g.instant + pick(g.world, []instant{2, 100, 100, second})
	t.do(draw(g.dice, brokerActions))
}

func (g *group) auditLeader() {
	for _, t := range g.serving() {
		if t.core.Store.Committed() == t.logEnd {
			t.audit()
		}
	}
}

func (g *group) stopFaults() {
	g.note("the faults stop")
	g.calm, g.weather = true, weather{delay: 2}
	g.heal()
	for _, m := range g.members {
		if m.disk.Struck() {
			m.kill() // it may not have noticed yet
		}
		m.disk.Arm(faultfs.None, 0)
		m.setFull(false)
		m.syncTakes, m.diesInSync, m.startsAt = 0, false, 0
	}
	g.runFor(longestPause + handOverWait)
}

// converge waits until every member is a voter with all of the log, and compares them.
func (g *group) converge() *tenure {
	for end := g.instant + settleWithin; !g.agrees(); g.runFor(tick) {
		if g.checkpointOne(); g.instant > end {
			for _, m := range g.members {
				if m.running() {
					g.note("%+v", m.node.Status())
				}
			}
			g.require(false, "the group does not converge")
		}
	}
	leader := g.serving()[0]
	leader.audit()
	want := leader.member.contents()
	for _, m := range g.members {
		got := m.contents()
		for i := range min(len(got), len(want)) {
			g.require(got[i] == want[i], "member %d has %.300q, and the leader %.300q", m.id, got[i], want[i])
		}
		g.require(len(got) == len(want), "member %d holds %d things, and the leader %d", m.id, len(got), len(want))
	}
	g.clientGivesUp = g.instant + settleWithin
	return leader
}

func (g *group) agrees() bool {
	leaders := g.serving()
	if len(leaders) != 1 {
		return false
	}
	leader := leaders[0]
	return !slices.ContainsFunc(g.members, func(m *member) bool {
		return !m.running() || !m.votes() || m.node.Status().Term != leader.term || m.node.Store().Committed() != leader.logEnd
	})
}
