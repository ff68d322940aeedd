package story

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
)

// stored is a record whose position is also its time.
func stored(at int64, topic string, readings ...api.Reading) Record {
	return Record{Message: api.Message{Topic: topic, StoreTime: time.UnixMilli(at)}, Position: at, Readings: readings}
}

func read(group string, state api.DeliveryState) api.Reading {
	return api.Reading{Delivery: api.Delivery{Group: group, State: state}}
}

func half(state api.TransactionState, due time.Time, events ...api.TransactionEvent) Record {
	r := stored(1, topics.Half)
	r.Transaction = &api.Transaction{Topic: "orders", Group: "shop", State: state, Due: due, Events: events}
	return r
}

func event(at int64, kind string) api.TransactionEvent {
	return api.TransactionEvent{Time: time.UnixMilli(at), Kind: kind}
}

func held(at int64, topic string, state api.TimerState) Record {
	r := stored(at, topics.Schedule)
	r.Timer = &api.Timer{Topic: topic, State: state, Due: time.UnixMilli(2)}
	return r
}

func TestStepsAndOutcome(t *testing.T) {
	later, recalled := time.UnixMilli(99), held(1, "orders", api.Cancelled)
	recalled.RecalledAt = later
	popped := read("a", api.Delivered)
	popped.Attempts = 2
	for name, c := range map[string]struct {
		records []Record
		steps   []api.StepKind
		outcome api.Outcome
	}{
		"no reader":       {[]Record{stored(1, "orders")}, []api.StepKind{"published"}, "unread"},
		"one group lags":  {[]Record{stored(1, "orders", read("a", api.Consumed), read("b", api.Waiting))}, []api.StepKind{"published"}, "waiting"},
		"one filters":     {[]Record{stored(1, "orders", read("a", api.Consumed), read("b", api.Filtered))}, []api.StepKind{"published"}, "consumed"},
		"all filter":      {[]Record{stored(1, "orders", read("b", api.Filtered))}, []api.StepKind{"published"}, "filtered"},
		"received again":  {[]Record{stored(1, "orders", popped)}, []api.StepKind{"published"}, "retrying"},
		"open":            {[]Record{half(api.Open, later)}, []api.StepKind{"half", "next-check"}, "undecided"},
		"no producer":     {[]Record{half(api.Open, time.Time{})}, []api.StepKind{"half", "nobody-to-ask"}, "undecided"},
		"doubted":         {[]Record{half(api.Doubted, later, event(2, "answered"))}, []api.StepKind{"half", "answered", "will-lapse"}, "rolled-back"},
		"parked":          {[]Record{half(api.Parked, later, event(2, "parked")), stored(2, topics.Parked)}, []api.StepKind{"half", "parked", "will-lapse"}, "parked"},
		"topic deleted":   {[]Record{half(api.Committed, time.Time{}, event(2, "answered"))}, []api.StepKind{"half", "answered"}, "gone"},
		"delayed":         {[]Record{held(5, "orders", api.Pending)}, []api.StepKind{"held", "due"}, "delayed"},
		"recalled":        {[]Record{recalled}, []api.StepKind{"held", "recalled"}, "recalled"},
		"deletes a timer": {[]Record{held(1, "orders", api.Cancelled)}, []api.StepKind{"delete-marker"}, "recalled"},
		"a late verdict": {[]Record{stored(2, "orders"), half(api.Committed, time.Time{}, event(2, "answered"), event(3, "answered"))},
			[]api.StepKind{"half", "answered", "published", "answered"}, "unread"},
		"a retry waits": {[]Record{stored(1, "orders", read("a", api.Consumed)), held(2, "%RETRY%a", api.Pending)},
			[]api.StepKind{"published", "sent-back", "due"}, "retrying"},
		"a retry succeeds": {[]Record{stored(1, "orders"), held(2, "%RETRY%a", api.Fired), stored(3, "%RETRY%a", read("a", api.Consumed))},
			[]api.StepKind{"published", "sent-back", "retried"}, "consumed"},
		"only the dead letter is left": {[]Record{stored(4, "%DLQ%a")}, []api.StepKind{"dead-lettered"}, "dead-letter"},
	} {
		steps, outcome := Tell(c.records)
		var kinds []api.StepKind
		for _, step := range steps {
			kinds = append(kinds, step.Kind)
		}
		require.Equal(t, c.steps, kinds, name)
		require.Equal(t, c.outcome, outcome, name)
	}
}

func TestAFailureMarksOnlyItsGroupAndItsCopy(t *testing.T) {
	both := []api.Reading{read("a", api.Consumed), read("b", api.Consumed)}
	dead := stored(3, "%DLQ%a")
	dead.Origin = 1
	steps, _ := Tell([]Record{stored(1, "orders", both...), stored(2, "orders", both...), dead})
	require.True(t, steps[0].Readings[0].Failed)
	require.False(t, steps[0].Readings[1].Failed)
	require.Equal(t, both, steps[1].Readings)
}
