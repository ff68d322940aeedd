package simulation

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/rocketlet/rocketlet/store"
)

// tenure is the world of one leader. Its model starts from as much of an earlier leader's as its log holds.
type tenure struct {
	*world
	member *member
	term   uint64
	holds  map[uint64]int64 // how far its log has each earlier term
}

// The log's format, as documented.
const (
	segmentBits     = 30
	batchHeaderSize = 56
)

func (g *group) noteLeader(term uint64) {
	g.require(!g.led[term], "the term %d has two leaders", term)
	g.led[term] = true
	g.seen["leader"]++
}

// lead loads the core, and compares what the new leader has with the model.
func (m *member) lead() {
	g, s := m.group, m.elected.Store
	t := &tenure{world: &world{scene: g.scene, machine: m.machine}, member: m, term: m.elected.Term, holds: map[uint64]int64{}}
	t.afterAction = t.replicate
	parent := g.tenures[0]
	for _, segment := range s.Segments() {
		term := m.termAt(segment.Start)
		t.holds[term] = segment.Start + segment.Bytes
		if i := slices.IndexFunc(g.tenures, func(earlier *tenure) bool { return earlier.term == term }); i >= 0 {
			parent = g.tenures[i]
		}
	}
	for term, end := range parent.holds {
		if _, retained := t.holds[term]; !retained {
			t.holds[term] = end
		}
	}
	if _, retained := t.holds[parent.term]; !retained {
		g.require(parent.term == 0 && (parent.logEnd == 0 || g.mayLose), "the leader of term %d has no earlier log", t.term)
	}
	g.note("%d serves in term %d, with %x", m.id, t.term, t.holds)
	m.elected, m.tenure, g.tenures = nil, t, append(g.tenures, t)
	for _, term := range slices.Sorted(maps.Keys(g.committed)) {
		g.requireHeld(t, term)
	}
	t.logEnd = s.Committed()
	t.core = t.load(s)
	t.inherit(parent.history, t.holds[parent.term])
	t.replicate()
}

func (g *group) requireHeld(t *tenure, term uint64) {
	if t.term > term && t.holds[term] < g.committed[term] {
		g.require(g.mayLose, "term %d was committed up to %x, and the leader of term %d has it up to %x", term, g.committed[term], t.term, t.holds[term])
		g.seen["commit lost to power cuts under ASYNC_FLUSH"]++
	}
}

// replicate follows each request. Now and then it leaves the batch open for the next.
func (t *tenure) replicate() {
	m, s := t.member, t.core.Store
	if m.tenure != t || !m.running() {
		return
	}
	if s.Err() == nil {
		t.logEnd = t.move(func(*store.Tx) {})
		t.auditShown()
	}
	if m.group.chance(75) {
		s.Flush()
		m.syncSoon()
	}
	m.step(nil)
}

// auditShown reads the newest message of each queue, as a consumer would.
func (t *tenure) auditShown() {
	for _, q := range userQueues {
		if low, high := t.bounds(q); low < high {
			t.read(q, high-1)
		}
	}
}

// noteCommitted holds every later leader to what this member takes for committed, and answers its clients.
func (m *member) noteCommitted() {
	g, end := m.group, m.node.Store().Committed()
	if m.tenure != nil {
		m.tenure.answer()
	}
	if end == m.seenEnd {
		return
	}
	m.seenEnd = end
	if term := m.termAt(end); end > g.committed[term] {
		g.committed[term] = end
		for _, t := range g.tenures {
			g.requireHeld(t, term)
		}
	}
}

func (m *member) readSegment(position, size int64) []byte {
	file, err := m.mount.Open(fmt.Sprintf("%s/log/%010d.log", dataDir, position>>segmentBits))
	m.group.noError(err)
	data := make([]byte, size)
	_, err = io.ReadFull(file, data)
	m.group.noError(err)
	return data
}

func (m *member) termAt(position int64) uint64 {
	return binary.BigEndian.Uint64(m.readSegment(position, batchHeaderSize)[16:])
}

// contents lists the member's log, tables, queues and key lookups.
func (m *member) contents() (lines []string) {
	g, s := m.group, m.node.Store()
	add := func(parts ...any) { lines = append(lines, fmt.Sprintln(parts...)) }
	for _, segment := range s.Segments() {
		add("segment", segment.Start, segment.Bytes, segment.Newest)
		for data := m.readSegment(segment.Start, segment.Bytes); len(data) > 0; {
			size := binary.BigEndian.Uint32(data[8:])
			add("batch", string(data[8:32]), string(data[40:size])) // each member has its own synced index
			data = data[size:]
		}
	}
	g.noError(s.Scan(nil, []byte{0xFF}, func(key, value []byte) bool { add("key", string(key), string(value)); return true }))
	for _, q := range s.AllQueues() {
		low, high, err := q.Bounds()
		if g.noError(err); high > 0 {
			add("queue", q.Topic(), q.ID(), low, high)
		}
		g.noError(q.Scan(low, high, func(offset, position int64, tag uint32) bool {
			var stored store.Message
			g.noError(stored.Load(s, position))
			add("slot", offset, position, tag)
			query := store.KeyQuery{AnyTopic: true, Kind: store.ByUniqueKey, Value: string(stored.Body), To: math.MaxInt64}
			g.noError(s.Lookup(query, func(_ *store.Message, at int64) bool { add("found", at); return true }))
			return true
		}))
	}
	return lines
}
