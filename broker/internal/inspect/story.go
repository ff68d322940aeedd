package inspect

import (
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/story"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// maxStoryRecords is enough for several groups to use up their 16 retries, of two records each.
const maxStoryRecords = 256

// Story returns all that has happened to a message.
func (i *Inspector) Story(query api.StoryQuery) (told api.Story, err error) {
	bodyLimit, err := bounded("bodyLimit", query.BodyLimit, defaultBodyLimit, maxBodyLimit)
	if err != nil {
		return told, err
	}
	defer i.takeTurn()()
	var named store.Message
	if err := i.resolve(&named, query.ID); err != nil {
		return told, err
	}
	g := gathering{Inspector: i, records: map[int64]story.Record{}, readers: map[string][]string{}}
	if told.Cut, err = g.gather(&named.Record); err != nil {
		return told, err
	}
	told.Steps, told.Outcome = story.Tell(slices.Collect(maps.Values(g.records)))
	if string(named.Properties.Get(message.UniqueKey)) == query.ID {
		var first store.Message
		if found, _ := i.find(&first, g.principal()); found { // if it has just expired, the newest will do
			named = first
		}
	}
	told.Message = i.describe(&named.Record, bodyLimit)
	return told, nil
}

// gathering collects the records of one message.
type gathering struct {
	*Inspector
	records map[int64]story.Record // by position
	readers map[string][]string    // by topic
}

// gather finds the records that share a unique key. Without one, only the links to earlier records can be followed.
func (g *gathering) gather(named *message.Record) (cut bool, err error) {
	if err := g.add(named); err != nil {
		return false, err
	}
	id := string(named.Properties.Get(message.UniqueKey))
	if id == "" {
		var earlier store.Message
		for _, position := range []int64{named.PreparedPosition, g.records[named.Position].Origin} {
			if found, err := g.find(&earlier, position); err != nil {
				return false, err
			} else if found {
				return false, g.add(&earlier.Record)
			}
		}
		return false, nil
	}
	looked := 0
	query := store.KeyQuery{AnyTopic: true, Kind: store.ByUniqueKey, Value: id, To: math.MaxInt64}
	lookupErr := g.core.Store.Lookup(query, func(m *store.Message, position int64) bool {
		looked++
		if cut = looked > maxStoryRecords; cut || position < g.core.Consumers.ClearedBefore.Load() {
			return false
		}
		// What retention carried forward is in no queue.
		if carried := m.Position != position; !carried {
			err = g.core.Store.CheckQueued(m)
		}
		if err == nil {
			err = g.add(&m.Record)
		} else if errors.Is(err, store.ErrNoRecord) {
			err = nil
		}
		return err == nil
	})
	return cut, errors.Join(err, lookupErr)
}

func (g *gathering) add(r *message.Record) (err error) {
	if _, has := g.records[r.Position]; has {
		return nil
	}
	record := story.Record{Message: g.describe(r, 0), Position: r.Position}
	record.Origin, _ = message.ParseOffsetID(record.Properties[message.OriginMessageID])
	switch {
	case record.Topic == topics.Half:
		t, found, err := g.transaction(r.Position)
		if !found {
			return err
		}
		record.Transaction = &t
	case timer.IsHeld(r):
		err = g.addTimer(&record, r)
	default:
		record.Readings, err = g.readings(r)
	}
	g.records[r.Position] = record
	return err
}

func (g *gathering) addTimer(record *story.Record, held *message.Record) error {
	var state api.TimerState
	var due int64
	_, err := g.core.Store.Update(func(tx *store.Tx) error {
		state, due = g.timerState(tx, held)
		if at, recalled := g.core.Timers.RecalledAt(tx, held.Position); recalled {
			record.RecalledAt = time.UnixMilli(at)
		}
		return nil
	})
	record.Timer, record.GivenDue = new(g.describeTimer(held, due, state)), time.UnixMilli(min(timer.DueOf(held), lastMilli))
	return err
}

func (g *gathering) readings(r *message.Record) (all []api.Reading, err error) {
	topic := string(r.Topic)
	if _, known := g.readers[topic]; !known {
		g.readers[topic] = g.readersOf(topic)
	}
	for _, group := range g.readers[topic] {
		reading := api.Reading{Delivery: api.Delivery{Group: group, State: api.Filtered}}
		if !skips(g.subscriptions(group, topic), r.Properties) {
			_, err = g.core.Store.Update(func(tx *store.Tx) error {
				attempts, visibleAt := g.core.Pops.Attempts(tx, groups.Place{Group: group, Topic: topic, Queue: r.QueueID}, r.QueueOffset)
				if reading.State, reading.Attempts = g.deliveryState(tx, group, r), attempts; visibleAt != 0 {
					reading.VisibleAt = time.UnixMilli(visibleAt)
				}
				return nil
			})
		}
		if all = append(all, reading); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// principal returns the position of the record that best stands for the message: the first in a topic of the user's, or else the oldest.
func (g *gathering) principal() int64 {
	positions := slices.Sorted(maps.Keys(g.records))
	for _, position := range positions {
		if topic := g.core.Topics.Get(g.records[position].Topic); topic != nil && kindOf(topic) == api.UserTopic {
			return position
		}
	}
	return append(positions, -1)[0]
}
