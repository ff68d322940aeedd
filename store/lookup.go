package store

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// KeyQuery selects messages by an indexed property.
type KeyQuery struct {
	Topic string
	// AnyTopic ignores Topic. It does not work with ByTag.
	AnyTopic bool
	Kind     KeyKind
	Value    string
	// From and To bound the store time, inclusively, in epoch milliseconds.
	From, To int64
	// Before bounds the position, exclusively. Zero means the end of the log.
	Before int64
}

// Lookup visits the committed records that match, newest first, until visit
// returns false. It reuses the message. Records that were carried forward, or
// whose queue has let them go, are included: CheckQueued tells them apart.
func (s *Store) Lookup(query KeyQuery, visit func(m *Message, position int64) bool) error {
	const pageSize = 64
	hash := keyHash(xxhash.Sum64String(query.Topic), query.Kind, xxhash.Sum64String(query.Value))
	before := s.Committed()
	if query.Before > 0 {
		before = min(before, query.Before)
	}
	var m Message
	for _, seg := range slices.Backward(s.Segments()) {
		if seg.Newest < query.From || seg.Oldest > query.To {
			continue
		}
		for before > seg.Start {
			entries, err := s.lookupIn(seg.Start, hash, hash|uint64(min(before, seg.End)-seg.Start-1), pageSize)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				position := seg.Start + int64(entry&keyOffsetMask)
				if position == before {
					continue // a key that the message repeats
				}
				before = position
				if err := m.Load(s, position); errors.Is(err, ErrNoRecord) {
					continue // it has just expired, or a repair gave it up
				} else if err != nil {
					return err
				}
				if query.matches(&m.Record) && !visit(&m, position) {
					return nil
				}
			}
			if len(entries) < pageSize {
				break
			}
		}
	}
	return nil
}

func (s *Store) lookupIn(segmentStart int64, low, high uint64, limit int) ([]uint64, error) {
	s.segments.mu.RLock()
	defer s.segments.mu.RUnlock()
	seg := s.segments.find(segmentStart)
	if seg == nil {
		return nil, nil
	}
	return seg.keys.lookup(low, high, limit)
}

func (q KeyQuery) matches(r *message.Record) bool {
	if !q.AnyTopic && string(r.Topic) != q.Topic || r.StoreTime < q.From || r.StoreTime > q.To {
		return false
	}
	switch q.Kind {
	case ByUniqueKey:
		return string(r.Properties.Get(message.UniqueKey)) == q.Value
	case ByTag:
		return string(r.Properties.Get(message.Tags)) == q.Value
	default:
		for word := range bytes.SplitSeq(r.Properties.Get(message.Keys), []byte{' '}) {
			if string(word) == q.Value {
				return true
			}
		}
		return false
	}
}

// LookupQueued is Lookup for the messages that can still be read in their queues.
func (s *Store) LookupQueued(query KeyQuery, visit func(*Message) bool) (err error) {
	lookupErr := s.Lookup(query, func(m *Message, position int64) bool {
		if m.Position != position {
			return true
		}
		if err = s.CheckQueued(m); errors.Is(err, ErrNoRecord) {
			err = nil
			return true
		}
		return err == nil && visit(m)
	})
	return errors.Join(err, lookupErr)
}
