package ledger

import (
	"cmp"
	"fmt"
	"slices"
)

// Kind is a kind of broken promise.
type Kind string

// The kinds.
const (
	Lost       Kind = "lost"
	Duplicated Kind = "duplicated"
	Misplaced  Kind = "misplaced"
	Reordered  Kind = "reordered"
	Early      Kind = "early"
	RolledBack Kind = "published after a rollback"
	Damaged    Kind = "damaged"
	Invented   Kind = "never sent"
	TornBatch  Kind = "torn batch"
	Gap        Kind = "gap in a queue"
	Retracted  Kind = "taken back after it was consumed"
	Unfindable Kind = "not found by its offset id"
	Rewound    Kind = "offset gone back"
)

// Fault is one broken promise.
type Fault struct {
	Kind   Kind
	ID     ID
	Detail string
}

func (f Fault) String() string {
	if f.Kind == Rewound {
		return fmt.Sprintf("%s: %s", f.Kind, f.Detail)
	}
	return fmt.Sprintf("%s: message %d: %s", f.Kind, f.ID, f.Detail)
}

// Totals counts the messages of a topic.
type Totals struct {
	Acknowledged int
	// RolledBack is the part of Acknowledged that was never to be published.
	RolledBack     int
	Unacknowledged int
	// Survived is the part of Unacknowledged that was published all the same.
	Survived  int
	Published int
	// Unconsumed is the part of Published that no consumer has seen.
	Unconsumed int
}

// Report is the outcome of an audit.
type Report struct {
	Faults []Fault
	Topics map[string]*Totals
}

// Audit judges the whole contents of the queues, given in any order.
func (l *Ledger) Audit(contents []Sighting) Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := audit{Ledger: l, found: make([]*Sighting, len(l.entries)+1), consumed: make([]bool, len(l.entries)+1)}
	a.Topics = map[string]*Totals{}
	contents = slices.SortedFunc(slices.Values(contents), func(a, b Sighting) int { return comparePlaces(a.Place, b.Place) })
	a.checkQueues(contents)
	a.checkConsumed(contents)
	for i := range l.entries {
		a.checkSend(ID(i + 1))
	}
	return a.Report
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Offset, b.Offset))
}

type audit struct {
	*Ledger
	Report
	// By id.
	found    []*Sighting
	consumed []bool
}

func (a *audit) fault(kind Kind, id ID, format string, args ...any) {
	a.Faults = append(a.Faults, Fault{kind, id, fmt.Sprintf(format, args...)})
}

func (a *audit) checkQueues(sorted []Sighting) {
	var next Place
	ranks := map[string]int64{}
	for i := range sorted {
		s := &sorted[i]
		if s.Topic != next.Topic || s.Queue != next.Queue {
			next = Place{Topic: s.Topic, Queue: s.Queue}
			clear(ranks)
		}
		if s.Place != next {
			a.fault(Gap, s.ID, "at %v, where offset %d should come", s.Place, next.Offset)
		}
		next.Offset = s.Offset + 1
		e := a.checkSighting(s)
		if e == nil {
			continue
		}
		if first := a.found[s.ID]; first != nil {
			a.fault(Duplicated, s.ID, "at %v and at %v", first.Place, s.Place)
			continue
		}
		a.found[s.ID] = s
		if lane := e.receipt.Lane; lane != "" {
			if last, known := ranks[lane]; known && e.receipt.Rank < last {
				a.fault(Reordered, s.ID, "at %v, with rank %d after rank %d of %s", s.Place, e.receipt.Rank, last, lane)
			}
			ranks[lane] = e.receipt.Rank
		}
	}
}

// checkSighting returns the message's entry, if it has one.
func (a *audit) checkSighting(s *Sighting) *entry {
	e := a.entry(s.ID)
	switch {
	case e == nil:
		a.fault(Invented, s.ID, "at %v", s.Place)
	case !s.Intact:
		a.fault(Damaged, s.ID, "at %v", s.Place)
	case e.RolledBack:
		a.fault(RolledBack, s.ID, "at %v", s.Place)
	case s.At < e.NotBefore:
		a.fault(Early, s.ID, "at %v, by %d ms", s.Place, e.NotBefore-s.At)
	}
	return e
}

func (a *audit) checkConsumed(sorted []Sighting) {
	for i := range a.seen {
		s := &a.seen[i]
		if a.checkSighting(s) == nil {
			continue
		}
		a.consumed[s.ID] = true
		at, present := slices.BinarySearchFunc(sorted, s.Place, func(s Sighting, p Place) int { return comparePlaces(s.Place, p) })
		if !present || sorted[at].ID != s.ID {
			a.fault(Retracted, s.ID, "it was at %v", s.Place)
		}
	}
}

func (a *audit) checkSend(id ID) {
	e, s := a.entry(id), a.found[id]
	a.count(e, s != nil, a.consumed[id])
	if id != e.batch {
		before := a.found[id-1]
		if (before == nil) != (s == nil) || s != nil && s.Place != (Place{before.Topic, before.Queue, before.Offset + 1}) {
			a.fault(TornBatch, id, "it does not lie right after message %d", id-1)
		}
	}
	promised := Place{e.Topic, e.receipt.Queue, e.receipt.Offset}
	switch {
	case s == nil && e.acknowledged && !e.RolledBack:
		a.fault(Lost, id, "acknowledged for %v", promised)
	case s == nil:
	case s.Topic != e.Topic, e.acknowledged && (s.Queue != promised.Queue || promised.Offset != NoOffset && s.Offset != promised.Offset):
		a.fault(Misplaced, id, "at %v, not at %v", s.Place, promised)
	}
}

func (a *audit) count(e *entry, published, consumed bool) {
	if a.Topics[e.Topic] == nil {
		a.Topics[e.Topic] = &Totals{}
	}
	t := a.Topics[e.Topic]
	for counter, counts := range map[*int]bool{
		&t.Acknowledged:   e.acknowledged,
		&t.RolledBack:     e.acknowledged && e.RolledBack,
		&t.Unacknowledged: !e.acknowledged,
		&t.Survived:       !e.acknowledged && published,
		&t.Published:      published,
		&t.Unconsumed:     published && !consumed,
	} {
		if counts {
			*counter++
		}
	}
}
