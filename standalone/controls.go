package standalone

import (
	"context"
	"time"

	"github.com/rocketlet/rocketlet/api"
)

// Publish stores a message as if a producer had sent it.
func (p *Pair) Publish(message api.Publication) (api.Message, error) {
	return p.broker.Controls().Publish(context.Background(), message)
}

// FastForward brings every pending delay, timer, retry, invisibility and check-back forward, and returns once
// those that fall due have fired. The clock is left alone, so whatever is scheduled later takes its full time.
func (p *Pair) FastForward(by time.Duration) error { return p.FastForwardTopic("", by) }

// FastForwardTopic is [Pair.FastForward] for one topic and the retries of its messages.
func (p *Pair) FastForwardTopic(topic string, by time.Duration) error {
	return p.broker.Controls().FastForward(context.Background(), api.FastForward{By: api.Duration(by), Topic: topic})
}

// CheckNow asks producers about open transactions, and returns how many checks it sent. The answers come later.
func (p *Pair) CheckNow(which api.CheckNow) (int, error) {
	checked, err := p.broker.Controls().CheckNow(context.Background(), which)
	return checked.Count, err
}

// Commit publishes the transaction with a message id, in its producer's place.
func (p *Pair) Commit(id string) (api.Transaction, error) {
	return p.broker.Controls().Commit(context.Background(), api.MessageRef{ID: id})
}

// Rollback ends the transaction with a message id for good.
func (p *Pair) Rollback(id string) (api.Transaction, error) {
	return p.broker.Controls().Rollback(context.Background(), api.MessageRef{ID: id})
}

// Resume gives the parked transaction with a message id a new round of checks.
func (p *Pair) Resume(id string) (api.Transaction, error) {
	return p.broker.Controls().Resume(context.Background(), api.MessageRef{ID: id})
}

// Inject makes requests go wrong, until the fault is used up or cleared.
func (p *Pair) Inject(fault api.Fault) error {
	_, err := p.broker.Controls().Faults().Add(fault)
	return err
}

// Faults returns the injected faults, oldest first, with how often each has hit.
func (p *Pair) Faults() []api.ActiveFault { return p.broker.Controls().Faults().All() }

// ClearFaults removes every fault.
func (p *Pair) ClearFaults() { p.broker.Controls().Faults().Clear() }

// Disconnect cuts connections to the broker, and returns how many.
func (p *Pair) Disconnect(which api.Disconnection) int {
	return p.broker.Controls().Disconnect(which).Count
}

// Reset throws away every message, timer, transaction, fault and notice. Topics and groups stay, and connected clients keep working.
func (p *Pair) Reset() error { return p.broker.Controls().Reset(context.Background()) }
