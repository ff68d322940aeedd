// Package story puts the records of one message in order, and says what each of them means.
// Nothing is logged for it: it works from what the other parts store for their own ends.
package story

import (
	"cmp"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
)

// Record is one stored record of the message, with what the broker knows about it.
type Record struct {
	api.Message
	Position int64
	// Origin is, for a retry or a dead letter, the position of the record that first failed.
	Origin int64

	Transaction *api.Transaction // for a half
	Timer       *api.Timer       // for a record that is or was held
	GivenDue    time.Time        // the due time before any fast-forward
	RecalledAt  time.Time
	Readings    []api.Reading
}

// teller gathers steps record by record, in the order of the log.
type teller struct {
	steps     []api.Step
	published map[int64]int // the steps, by position
	latest    int           // the newest of them
	outcomes  []api.Outcome
}

// Tell returns a message's steps, and where it stands.
func Tell(records []Record) ([]api.Step, api.Outcome) {
	t := teller{steps: []api.Step{}, published: map[int64]int{}}
	for _, r := range slices.SortedFunc(slices.Values(records), func(a, b Record) int { return cmp.Compare(a.Position, b.Position) }) {
		switch {
		case r.Transaction != nil:
			t.transaction(r)
		case r.Timer != nil:
			t.held(r)
		case r.Topic != topics.Parked: // a copy for Apache's tools; the transaction has the event
			t.queued(r)
		}
	}
	// A transaction's events were added with its half. Steps of one millisecond keep the order of the log.
	slices.SortStableFunc(t.steps, func(a, b api.Step) int {
		return cmp.Or(cmp.Compare(era(a), era(b)), a.Time.Compare(b.Time))
	})
	return t.steps, t.outcome()
}

func era(step api.Step) int {
	if step.Future {
		return 1
	}
	return 0
}

func (t *teller) add(step api.Step) { t.steps = append(t.steps, step) }

func (t *teller) transaction(half Record) {
	txn := half.Transaction
	t.add(api.Step{Kind: api.StepHalf, Time: half.StoreTime, OffsetID: half.OffsetID, Topic: txn.Topic, Group: txn.Group})
	checks := 0
	for _, event := range txn.Events {
		step := api.Step{Kind: api.StepKind(event.Kind), Time: event.Time, Group: txn.Group, Verdict: event.Verdict, Source: event.Source}
		if step.Kind == api.StepChecked {
			checks++
			step.Number = checks
		}
		t.add(step)
	}
	next := api.Step{Kind: api.StepWillLapse, Time: txn.Due, Future: true, Group: txn.Group}
	switch txn.State {
	case api.Open:
		if next.Kind = api.StepNextCheck; txn.Due.IsZero() {
			next.Kind = api.StepNobodyToAsk
		}
		t.reach(api.OutcomeUndecided, next)
	case api.Parked:
		t.reach(api.OutcomeParked, next)
	case api.Doubted:
		t.reach(api.OutcomeRolledBack, next)
	case api.RolledBack:
		t.reach(api.OutcomeRolledBack)
	}
}

func (t *teller) reach(outcome api.Outcome, steps ...api.Step) {
	t.outcomes, t.steps = append(t.outcomes, outcome), append(t.steps, steps...)
}

func (t *teller) held(r Record) {
	step := api.Step{Kind: api.StepHeld, Time: r.StoreTime, OffsetID: r.OffsetID, Topic: r.Timer.Topic, Level: r.Timer.Level, Due: r.GivenDue}
	pending := api.OutcomeDelayed
	if group, isRetry := topics.RetryGroup(r.Timer.Topic); isRetry {
		step.Kind, step.Group, step.Number, pending = api.StepSentBack, group, int(r.ReconsumeTimes), api.OutcomeRetrying
		t.fail(group, r)
	}
	switch {
	case r.Timer.State == api.Pending:
		t.reach(pending, step, api.Step{Kind: api.StepDue, Time: r.Timer.Due, Future: true, Topic: step.Topic, Group: step.Group, Number: step.Number})
	case r.Timer.State == api.Fired:
		t.add(step)
	case r.RecalledAt.IsZero():
		step.Kind = api.StepDeleteMarker
		t.reach(api.OutcomeRecalled, step)
	default:
		t.reach(api.OutcomeRecalled, step, api.Step{Kind: api.StepRecalled, Time: r.RecalledAt})
	}
}

func (t *teller) queued(r Record) {
	step := api.Step{Kind: api.StepPublished, Time: r.StoreTime, OffsetID: r.OffsetID, Topic: r.Topic, Readings: slices.Clone(r.Readings)}
	if group, isRetry := topics.RetryGroup(r.Topic); isRetry {
		step.Kind, step.Group, step.Number = api.StepRetried, group, int(r.ReconsumeTimes)
		t.fail(group, r)
	} else if group, isDead := topics.DeadLetterGroup(r.Topic); isDead {
		step.Kind, step.Group = api.StepDeadLettered, group
		t.fail(group, r)
		t.reach(api.OutcomeDead)
	} else {
		t.published[r.Position], t.latest = len(t.steps), len(t.steps)
	}
	t.add(step)
}

// fail marks the tries that led to a group's retry or dead letter. Offsets alone would call them consumed.
func (t *teller) fail(group string, copied Record) {
	first, known := t.published[copied.Origin]
	if !known {
		first = t.latest
	}
	for at := range t.steps {
		step := &t.steps[at]
		if step.Kind == api.StepPublished && at == first || step.Kind == api.StepRetried && step.Group == group {
			reading := slices.IndexFunc(step.Readings, func(r api.Reading) bool { return r.Group == group })
			if reading < 0 {
				reading, step.Readings = len(step.Readings), append(step.Readings, api.Reading{Delivery: api.Delivery{Group: group, State: api.Consumed}})
			}
			step.Readings[reading].Failed = true
		}
	}
}
