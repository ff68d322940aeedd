// Package notices says why something surprising happened, once per cause.
package notices

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// Kind names a class of cause.
type Kind string

// The kinds.
const (
	SubscriptionsDiffer Kind = "subscriptions-differ"
	DuplicateClientID   Kind = "duplicate-client-id"
	NobodyToAsk         Kind = "nobody-to-ask"
	ChecksUnanswered    Kind = "checks-unanswered"
	VerdictConflict     Kind = "verdict-conflict"
	SkippedByAllFilters Kind = "skipped-by-all-filters"
	OddDeliverTime      Kind = "odd-deliver-time"
	LevelPastTheLast    Kind = "level-past-the-last"
	Undeliverable       Kind = "undeliverable"
	DamagedRecord       Kind = "damaged-record"
	DiskNearlyFull      Kind = "disk-nearly-full"
)

// maxCauses bounds the board. Past it, the cause that was seen longest ago makes room.
const maxCauses = 1024

// Cause is what a notice is about. Topic and Group are empty where they do not apply.
type Cause struct {
	Kind         Kind
	Topic, Group string
}

// Notice is a cause with its latest explanation.
type Notice struct {
	Cause
	Text        string
	Count       int64
	First, Last time.Time
}

// Board collects notices. It is safe for concurrent use.
type Board struct {
	logger zerolog.Logger
	now    func() time.Time

	mu      sync.Mutex
	notices map[Cause]*Notice
}

// NewBoard returns an empty board.
func NewBoard(logger zerolog.Logger, now func() time.Time) *Board {
	return &Board{logger: logger, now: now, notices: map[Cause]*Notice{}}
}

// Report counts an occurrence, and logs the first. Quote what a client supplied.
func (b *Board) Report(cause Cause, format string, args ...any) {
	now, text := b.now(), fmt.Sprintf(format, args...)
	b.mu.Lock()
	defer b.mu.Unlock()
	notice := b.notices[cause]
	if notice == nil {
		b.makeRoom()
		notice = &Notice{Cause: cause, First: now}
		b.notices[cause] = notice
		b.logger.Warn().Str("why", string(cause.Kind)).Msg(text)
	}
	notice.Text, notice.Last = text, now
	notice.Count++
}

func (b *Board) makeRoom() {
	if len(b.notices) < maxCauses {
		return
	}
	var stalest *Notice
	for _, notice := range b.notices {
		if stalest == nil || notice.Last.Before(stalest.Last) {
			stalest = notice
		}
	}
	delete(b.notices, stalest.Cause)
}

// Withdraw removes a cause that no longer holds.
func (b *Board) Withdraw(cause Cause) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.notices, cause)
}

// Clear removes every notice.
func (b *Board) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.notices)
}

// All returns the notices, newest cause first.
func (b *Board) All() []Notice {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := make([]Notice, 0, len(b.notices))
	for _, notice := range b.notices {
		all = append(all, *notice)
	}
	slices.SortFunc(all, func(a, b Notice) int { return cmp.Or(b.First.Compare(a.First), cmp.Compare(a.Text, b.Text)) })
	return all
}
