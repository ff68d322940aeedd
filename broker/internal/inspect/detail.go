package inspect

import (
	"math"
	"slices"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// Message returns a record with what has become of it. A message id names its newest record.
func (i *Inspector) Message(ref api.MessageRef) (detail api.MessageDetail, err error) {
	var m store.Message
	if err := i.resolve(&m, ref.ID); err != nil {
		return detail, err
	}
	detail = api.MessageDetail{Message: i.Describe(&m.Record), Deliveries: []api.Delivery{}}
	id := m.PreparedPosition
	if string(m.Topic) == topics.Half {
		id = m.Position
	}
	if t, found, err := i.transaction(id); err != nil {
		return detail, err
	} else if found {
		detail.Transaction = &t
	}
	readers := i.readersOf(string(m.Topic))
	var state api.TimerState
	var due int64
	_, err = i.core.Store.Update(func(tx *store.Tx) error {
		for _, group := range readers {
			detail.Deliveries = append(detail.Deliveries, api.Delivery{Group: group, State: i.deliveryState(tx, group, &m.Record)})
		}
		if timer.IsHeld(&m.Record) {
			state, due = i.timerState(tx, &m.Record)
		}
		return nil
	})
	for at, delivery := range detail.Deliveries {
		if skips(i.subscriptions(delivery.Group, string(m.Topic)), m.Properties) {
			detail.Deliveries[at].State = api.Filtered
		}
	}
	if state != "" {
		detail.Timer = new(i.describeTimer(&m.Record, due, state))
	}
	return detail, err
}

// resolve loads the record that an id names: one that is in its queue, or a pending one that retention has carried forward.
func (i *Inspector) resolve(m *store.Message, id string) (err error) {
	found := false
	query := store.KeyQuery{AnyTopic: true, Kind: store.ByUniqueKey, Value: id, To: math.MaxInt64}
	lookupErr := i.core.Store.Lookup(query, func(candidate *store.Message, position int64) bool {
		if candidate.Position == position {
			found, err = i.find(m, position)
		} else if position >= i.core.Consumers.ClearedBefore.Load() {
			found, err = i.load(m, position)
		}
		return !found && err == nil
	})
	if position, isOffsetID := message.ParseOffsetID(id); isOffsetID && !found && err == nil {
		found, err = i.find(m, position)
	}
	switch {
	case found || err != nil:
		return err
	case lookupErr != nil:
		return lookupErr
	}
	return refusal.NotFound.Errorf("no stored message has the id %.80q", id)
}

func (i *Inspector) timerState(tx *store.Tx, held *message.Record) (state api.TimerState, due int64) {
	due = timer.DueOf(held)
	if d, pending := i.core.Timers.Deadline(tx, held.Position, due); pending {
		return api.Pending, d.Due
	}
	if _, recalled := i.core.Timers.RecalledAt(tx, held.Position); recalled || held.Properties.Get(message.TimerDeleteKey) != nil {
		return api.Cancelled, due
	}
	return api.Fired, due
}

func (i *Inspector) deliveryState(tx *store.Tx, group string, r *message.Record) api.DeliveryState {
	place := groups.Place{Group: group, Topic: string(r.Topic), Queue: r.QueueID}
	switch progress := i.core.Offsets.Get(place); {
	case i.core.Pops.IsInFlight(tx, place, r.QueueOffset):
		return api.Delivered
	case progress.Committed() > r.QueueOffset:
		return api.Consumed
	case progress != nil && progress.Pulled.Load() > r.QueueOffset:
		return api.Delivered
	}
	return api.Waiting
}

// subscriptions returns those of a group's connected members to a topic.
func (i *Inspector) subscriptions(group, topic string) (all []clients.Subscription) {
	for _, member := range i.core.Clients.Members(group) {
		if subscription, subscribed := member.Subscriptions[topic]; subscribed {
			all = append(all, subscription)
		}
	}
	return all
}

// skips reports whether there are subscriptions, and none wants a message.
func skips(all []clients.Subscription, properties message.Properties) bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(s clients.Subscription) bool { return s.Filter.Match(properties) })
}
