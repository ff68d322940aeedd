package simulation

import (
	"slices"
	"sort"
	"time"

	"github.com/rocketlet/rocketlet/store/replica"
)

// instant is the time of a group's network and disks, in milliseconds. The brokers' wall clock jumps about apart from it.
type instant int64

const (
	second instant = 1000
	tick           = instant(replica.TickInterval / time.Millisecond)
)

type timeline struct {
	instant       instant
	events        []event // by time, then by arrival
	clientGivesUp instant
}

type event struct {
	at  instant
	run func()
}

func (t *timeline) after(delay instant, run func()) {
	e := event{t.instant + delay, run}
	t.events = slices.Insert(t.events, sort.Search(len(t.events), func(i int) bool { return t.events[i].at > e.at }), e)
}

// runNext runs one event, or reports that there is none until end.
func (t *timeline) runNext(end instant) bool {
	if len(t.events) == 0 || t.events[0].at > end {
		t.instant = max(t.instant, end)
		return false
	}
	e := t.events[0]
	t.instant, t.events = e.at, t.events[1:]
	e.run()
	return true
}
