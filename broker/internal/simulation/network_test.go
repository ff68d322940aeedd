package simulation

import (
	"bytes"

	"github.com/rocketlet/rocketlet/store/replica"
)

type network struct {
	weather
	blocked map[link]bool
}

type link struct{ from, to replica.ID }

// weather has the chances, in percent, of what befalls a message. Delays differ, so messages overtake each other.
type weather struct {
	lost, doubled, late int
	delay               instant
}

func (g *group) chance(percent int) bool { return g.dice.IntN(100) < percent }

func (g *group) changeWeather() {
	g.weather = pick(g.world, []weather{{delay: 2}, {delay: 2}, {delay: 20, late: 2}, {lost: 5, doubled: 5, late: 5, delay: 10},
		{lost: 25, doubled: 20, late: 10, delay: 80}})
	g.note("the weather is %+v", g.weather)
}

// partition cuts off one member or any side, in one direction or both.
func (g *group) partition() {
	side := map[replica.ID]bool{g.victim().id: true}
	for range pick(g.world, []int{0, 0, 1, 2}) {
		side[pick(g.world, g.members).id] = true
	}
	mute, deaf, leaky := g.chance(80), g.chance(80), g.chance(20)
	g.blocked = map[link]bool{}
	for _, inside := range g.members {
		for _, outside := range g.members {
			if side[inside.id] && !side[outside.id] && (!leaky || g.chance(50)) {
				g.blocked[link{inside.id, outside.id}], g.blocked[link{outside.id, inside.id}] = mute, deaf
			}
		}
	}
	g.note("blocked: %v", g.blocked)
}

func (g *group) heal() {
	g.note("the network heals")
	g.blocked = nil
}

// travel runs arrive on the receiver, unless the link is cut or the machine has been replaced meanwhile.
func (m *member) travel(to *member, arrive func()) {
	g, disk := m.group, to.disk
	if g.blocked[link{m.id, to.id}] || g.chance(g.lost) {
		return
	}
	delay := g.upTo(g.delay)
	if g.chance(g.late) {
		delay = g.upTo(second)
	}
	g.after(delay, func() {
		if to.disk == disk {
			to.soon(0, arrive)
		}
	})
}

// send encodes later, as a connection's goroutine does, so the log may have changed by then.
func (m *member) send(out replica.Outgoing) {
	g, to := m.group, m.group.members[out.To-1]
	if out.IsSnapshot() {
		m.soon(g.upTo(g.delay), func() { m.sendSnapshot(to, out) })
		return
	}
	encode := func() {
		var wire bytes.Buffer
		g.noError(m.encoders[out.To].Encode(&wire, out))
		for again := true; again; again = g.chance(g.doubled) {
			m.travel(to, func() { to.receive(m.id, bytes.NewReader(wire.Bytes())) })
		}
	}
	if g.chance(g.late) {
		m.soon(g.upTo(g.delay), encode)
	} else if !m.mount.Dead() {
		encode()
	}
}

func (m *member) receive(from replica.ID, wire *bytes.Reader) {
	for wire.Len() > 0 && m.running() {
		in, err := replica.Decode(from, wire)
		m.group.noError(err)
		if err = m.node.Receive(in); err == nil && m.group.chance(20) {
			m.soon(m.group.upTo(2), func() { m.step(nil) }) // one Advance serves all that has arrived
		} else {
			m.step(err)
		}
	}
	m.syncSoon()
}

func (m *member) sendSnapshot(to *member, out replica.Outgoing) {
	g, delivered := m.group, false
	m.soon(2*g.delay+g.upTo(second), func() {
		m.node.SnapshotSent(to.id, delivered)
		m.step(nil)
	})
	var wire bytes.Buffer
	if replica.WriteSnapshot(&wire, out) != nil {
		return // its store has been closed
	}
	whole := !g.chance(g.lost)
	if !whole {
		wire.Truncate(g.dice.IntN(wire.Len()))
	}
	m.travel(to, func() {
		if to.importing {
			return
		}
		to.mayFailIn("an import", 60)
		in, err := to.node.ReadSnapshot(m.id, &wire)
		g.note("%d imports from %d: %t", to.id, m.id, err == nil)
		if g.require(whole || err != nil, "half a snapshot was taken"); err != nil {
			g.require(!whole || to.faulty(), "a snapshot was refused: %v", err)
			return
		}
		to.importing = true
		to.soon(g.upTo(g.delay), func() {
			to.mayFailIn("an install", 16)
			if to.step(to.node.Receive(in)); to.running() {
				_ = to.node.DiscardSnapshot() // a fault may strike there too
				to.importing, delivered = false, true
			}
		})
	})
}
