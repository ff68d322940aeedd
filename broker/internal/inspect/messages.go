package inspect

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// search is one page being found. A cursor is a position in the log, so it holds for any conditions.
type search struct {
	core *core.Core
	api.Match
	from, to int64 // the positions to look at
	backward bool
}

// page returns the messages that match now.
func (i *Inspector) page(query api.MessageQuery) (page api.MessagePage, err error) {
	defer i.takeTurn()()
	s := search{core: i.core, Match: query.Match, to: i.core.Store.Committed(), backward: query.Order != api.OldestFirst}
	if err := s.check(query.Order); err != nil {
		return page, err
	}
	bodyLimit, err := bounded("bodyLimit", query.BodyLimit, defaultBodyLimit, maxBodyLimit)
	if err != nil {
		return page, err
	}
	bound := &s.from
	if s.backward {
		bound = &s.to
	}
	limit, cursor, err := readPaging(query.Paging, *bound)
	if err != nil {
		return page, err
	}
	*bound = min(cursor, s.to)
	page.Items, page.Tail = []api.Message{}, cursorAt(s.to)
	if err := s.narrow(); err != nil {
		return page, err
	}

	var m store.Message
	left := newBudget(limit)
	sourceErr := s.candidates(func(position int64, mayMatch bool) bool {
		if left.spent() {
			if page.Next = cursorAt(position + 1); !s.backward {
				page.Next, page.Tail = cursorAt(position), cursorAt(position)
			}
			return false
		}
		var found bool
		if mayMatch {
			found, err = i.find(&m, position)
		}
		if found && s.matches(&m.Record) {
			described := i.describe(&m.Record, bodyLimit)
			page.Items = append(page.Items, described)
			left.add(&described)
		}
		return err == nil
	})
	return page, errors.Join(err, sourceErr)
}

// find loads a message if its queue still has it. Bytes of a body that pose as a record fail a checksum.
func (i *Inspector) find(m *store.Message, position int64) (found bool, err error) {
	if err = i.core.Store.Find(m, position); errors.Is(err, store.ErrNoRecord) || errors.Is(err, store.ErrCorrupt) {
		return false, nil
	}
	return err == nil, err
}

func (s *search) check(order api.Order) error {
	switch {
	case order != "" && order != api.NewestFirst && order != api.OldestFirst:
		return refusal.Invalid.Errorf("order is %.40q: want newest or oldest", order)
	case s.Group != "" && !s.DeadLetters:
		return refusal.Invalid.Errorf("group selects among dead letters, so it needs deadLetters=true")
	case s.DeadLetters && s.Topic != "":
		return refusal.Invalid.Errorf("dead letters are selected by group, not by topic")
	case !s.To.IsZero() && s.To.Before(s.From):
		return refusal.Invalid.Errorf("to is before from")
	case s.Group != "":
		s.Topic = topics.DeadLetterPrefix + s.Group
		return groups.CheckName(s.Group)
	case s.Topic != "":
		return topics.CheckName(s.Topic)
	}
	return nil
}

// narrow turns the times into positions.
func (s *search) narrow() (err error) {
	s.from = max(s.from, s.core.Store.Start(), s.core.Consumers.ClearedBefore.Load())
	if !s.From.IsZero() {
		s.from, err = s.positionAt(s.From.UnixMilli())
	}
	if !s.To.IsZero() && err == nil {
		s.to, err = s.positionAt(s.To.UnixMilli() + 1)
	}
	return err
}

// positionAt bisects the span for the first record that was stored at or after a time.
func (s *search) positionAt(time int64) (int64, error) {
	var m store.Message
	low, high := s.from, s.to
	for low < high {
		middle, found := low+(high-low)/2, false
		err := s.core.Store.Walk(middle, high, false, func(position int64) bool {
			// A record whose topic is gone still tells the time.
			found = m.Load(s.core.Store, position) == nil
			return !found
		})
		if err != nil {
			return 0, err
		}
		if found && m.StoreTime < time {
			low = m.Position + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

func (s *search) matches(r *message.Record) bool {
	switch name := string(r.Topic); {
	case s.Topic != "" && name != s.Topic,
		s.DeadLetters && !strings.HasPrefix(name, topics.DeadLetterPrefix),
		!s.From.IsZero() && r.StoreTime < s.From.UnixMilli(),
		!s.To.IsZero() && r.StoreTime > s.To.UnixMilli(),
		s.Tag != "" && string(r.Properties.Get(message.Tags)) != s.Tag,
		s.Key != "" && !slices.Contains(strings.Split(string(r.Properties.Get(message.Keys)), " "), s.Key):
		return false
	}
	if position, isOffsetID := message.ParseOffsetID(s.ID); s.ID != "" && string(r.Properties.Get(message.UniqueKey)) != s.ID {
		if !isOffsetID || position != r.Position {
			return false
		}
	} else if s.Topic == "" && !s.System && s.isSystem(string(r.Topic)) {
		return false
	}
	if s.BodyContains == "" {
		return true
	}
	body, _ := unpack(r, maxBodyLimit)
	return bytes.Contains(body, []byte(s.BodyContains))
}

func (s *search) isSystem(name string) bool {
	topic := s.core.Topics.Get(name)
	return topic != nil && topic.System
}

// candidates visits, in order, positions that include every match. It takes the narrowest index that there is.
func (s *search) candidates(visit func(position int64, mayMatch bool) bool) error {
	if s.from >= s.to {
		return nil
	}
	if positions, complete, err := s.indexed(); err != nil || complete {
		for _, position := range positions {
			if !visit(position, true) {
				break
			}
		}
		return err
	}
	switch {
	case s.Topic != "":
		return s.merge(s.core.Store.Queues(s.Topic), visit)
	case s.DeadLetters:
		var queues []*store.Queue
		for _, topic := range s.core.Topics.All() {
			if kindOf(topic) == api.DeadLetterTopic {
				queues = append(queues, s.core.Store.Queues(topic.Name)...)
			}
		}
		return s.merge(queues, visit)
	}
	return s.core.Store.Walk(s.from, s.to, s.backward, func(position int64) bool { return visit(position, true) })
}

// maxIndexed is how many records a key may have before scanning for it is the better way.
const maxIndexed = 4096

// indexed returns the positions that the key index has for an id or a key, unless they are too many.
func (s *search) indexed() (positions []int64, complete bool, err error) {
	query := store.KeyQuery{AnyTopic: true, Kind: store.ByKey, Value: s.Key, To: math.MaxInt64, Before: s.to}
	if s.ID != "" {
		query.Kind, query.Value = store.ByUniqueKey, s.ID
	} else if s.Key == "" {
		return nil, false, nil
	}
	err = s.core.Store.Lookup(query, func(_ *store.Message, position int64) bool {
		if position >= s.from {
			positions = append(positions, position)
		}
		return position >= s.from && len(positions) < maxIndexed
	})
	complete = len(positions) < maxIndexed
	if position, isOffsetID := message.ParseOffsetID(s.ID); isOffsetID && s.from <= position && position < s.to {
		positions = append(positions, position)
	}
	slices.Sort(positions)
	if positions = slices.Compact(positions); s.backward {
		slices.Reverse(positions)
	}
	return positions, complete, err
}
