package ledger

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// The messages of the history, by id.
const (
	plain ID = iota + 1
	batchHead
	batchTail
	soonTimer
	lateTimer
	rolledBack
	unacknowledged
	unacknowledgedHead
	unacknowledgedTail
)

const size = 20

func history() *Ledger {
	l, now := new(Ledger), Intent{Topic: "t", Size: size}
	l.Acknowledge(l.Begin(now, 1), Receipt{Offset: 0})
	l.Acknowledge(l.Begin(now, 2), Receipt{Offset: 1})
	for _, due := range []int64{50, 60} {
		l.Acknowledge(l.Begin(Intent{Topic: "t", Size: size, NotBefore: due}, 1), Receipt{Offset: NoOffset, Lane: "timers", Rank: due})
	}
	l.Acknowledge(l.Begin(Intent{Topic: "t", Size: size, RolledBack: true}, 1), Receipt{Offset: NoOffset})
	l.Begin(now, 1)
	l.Begin(now, 2)
	return l
}

func queue(ids ...ID) (contents []Sighting) {
	for offset, id := range ids {
		contents = append(contents, Sight(Place{"t", 0, int64(offset)}, Body(id, size), 60))
	}
	return contents
}

func sound(more ...ID) []Sighting {
	return queue(append([]ID{plain, batchHead, batchTail, soonTimer, lateTimer}, more...)...)
}

func changed(contents []Sighting, i int, change func(*Sighting)) []Sighting {
	change(&contents[i])
	return contents
}

func TestSoundHistoriesPass(t *testing.T) {
	require.Empty(t, history().Audit(sound()).Faults)

	l, contents := history(), sound(unacknowledgedHead, unacknowledgedTail)
	l.Consumed(contents[0])
	l.Consumed(contents[0])
	slices.Reverse(contents)
	report := l.Audit(contents)
	require.Empty(t, report.Faults)
	require.Equal(t, &Totals{Acknowledged: 6, RolledBack: 1, Unacknowledged: 3, Survived: 2, Published: 7, Unconsumed: 6}, report.Topics["t"])
}

func TestEachFaultIsCaught(t *testing.T) {
	flipped := Body(plain, size)
	flipped[size-1] ^= 1
	for name, test := range map[string]struct {
		want     Kind
		contents []Sighting
		consumed []Sighting
	}{
		"a missing timer":            {want: Lost, contents: sound()[:4]},
		"a second copy":              {want: Duplicated, contents: sound(lateTimer)},
		"unacknowledged, twice":      {want: Duplicated, contents: sound(unacknowledged, unacknowledged)},
		"another offset":             {want: Misplaced, contents: queue(batchHead, batchTail, plain, soonTimer, lateTimer)},
		"another queue":              {want: Misplaced, contents: changed(sound(), 4, func(s *Sighting) { s.Place = Place{"t", 1, 0} })},
		"another topic":              {want: Misplaced, contents: changed(sound(unacknowledged), 5, func(s *Sighting) { s.Place = Place{"u", 0, 0} })},
		"timers swapped":             {want: Reordered, contents: queue(plain, batchHead, batchTail, lateTimer, soonTimer)},
		"stored early":               {want: Early, contents: changed(sound(), 4, func(s *Sighting) { s.At = 59 })},
		"consumed early":             {want: Early, contents: sound(), consumed: changed(sound(), 4, func(s *Sighting) { s.At = 59 })},
		"a rollback ignored":         {want: RolledBack, contents: sound(rolledBack)},
		"a flipped bit":              {want: Damaged, contents: changed(sound(), 0, func(s *Sighting) { *s = Sight(s.Place, flipped, s.At) })},
		"a short body":               {want: Damaged, contents: changed(sound(), 0, func(s *Sighting) { *s = Sight(s.Place, flipped[:size-1], s.At) })},
		"a stranger":                 {want: Invented, contents: sound(99)},
		"half a batch":               {want: TornBatch, contents: sound(unacknowledgedHead)},
		"a batch interrupted":        {want: TornBatch, contents: sound(unacknowledgedHead, unacknowledged, unacknowledgedTail)},
		"a skipped offset":           {want: Gap, contents: changed(sound(), 4, func(s *Sighting) { s.Offset++ })},
		"consumed, then gone":        {want: Retracted, contents: sound(), consumed: sound(unacknowledged)},
		"consumed, then overwritten": {want: Retracted, contents: sound(unacknowledgedHead, unacknowledgedTail), consumed: sound(unacknowledged)},
	} {
		t.Run(name, func(t *testing.T) {
			l := history()
			for _, s := range test.consumed {
				l.Consumed(s)
			}
			faults := l.Audit(test.contents).Faults
			require.NotEmpty(t, faults)
			for _, fault := range faults {
				require.Equal(t, test.want, fault.Kind, fault)
			}
		})
	}
}
