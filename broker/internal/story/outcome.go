package story

import (
	"slices"

	"github.com/rocketlet/rocketlet/api"
)

// urgency runs from the outcome that most needs attention. A resent message that was
// published once and rolled back once counts as published.
var urgency = []api.Outcome{
	api.OutcomeDead, api.OutcomeRetrying, api.OutcomeParked, api.OutcomeUndecided, api.OutcomeDelayed, api.OutcomeWaiting,
	api.OutcomeConsumed, api.OutcomeFiltered, api.OutcomeUnread, api.OutcomeRolledBack, api.OutcomeRecalled,
}

func (t *teller) outcome() api.Outcome {
	for _, step := range t.steps {
		if step.Kind != api.StepPublished && step.Kind != api.StepRetried {
			continue
		}
		t.reach(api.OutcomeUnread)
		for _, reading := range step.Readings {
			switch {
			case reading.Failed:
			case reading.State == api.Filtered:
				t.reach(api.OutcomeFiltered)
			case reading.State == api.Consumed:
				t.reach(api.OutcomeConsumed)
			case step.Kind == api.StepRetried || reading.Attempts > 1:
				t.reach(api.OutcomeRetrying)
			default:
				t.reach(api.OutcomeWaiting)
			}
		}
	}
	for _, outcome := range urgency {
		if slices.Contains(t.outcomes, outcome) {
			return outcome
		}
	}
	return api.OutcomeGone
}
