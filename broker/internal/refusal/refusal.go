// Package refusal is how the core says no. Each door maps the kinds to its own codes.
package refusal

import (
	"errors"
	"fmt"

	"github.com/rocketlet/rocketlet/store"
)

// Kind is a class of refusal.
type Kind int

// The kinds.
const (
	Failed           Kind = iota // anything that has no better kind
	Invalid                      // a bad name, number or queue id
	IllegalMessage               // too large, or properties that cannot be honoured
	IllegalOperation             // too late, or not possible in this state
	BadFilter
	Forbidden
	NoTopic
	NoGroup
	NotFound
	NoSubscription
	StaleSubscription
	Offline // the client that would have to act is not connected
	Busy
	Unavailable // the disk is full, or the store has stopped
	Unsupported
)

// Error is a refusal whose text names the cause.
type Error struct {
	Kind Kind
	Text string
}

func (e *Error) Error() string { return e.Text }

// Errorf makes a refusal. Quote what a client supplied, with a precision: %.80q.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Text: fmt.Sprintf(format, args...)}
}

// KindOf classifies any error.
func KindOf(err error) Kind {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Kind
	}
	switch {
	case errors.Is(err, store.ErrFailed), errors.Is(err, store.ErrClosed), errors.Is(err, store.ErrDiskFull),
		errors.Is(err, store.ErrNotLeader), errors.Is(err, store.ErrGroupStuck), errors.Is(err, store.ErrGroupCrowded):
		return Unavailable
	case errors.Is(err, store.ErrBusy):
		return Busy
	}
	return Failed
}
