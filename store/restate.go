package store

import (
	"bytes"
	"cmp"
	"slices"
)

// Writing state to the log again, unchanged, lets Repair rebuild a lost checkpoint
// after the segments that first held that state have expired.

const restatedPerMove = 512

// RestateKeys writes the keys in [from, to) again, and returns the bytes that it took.
func (s *Store) RestateKeys(from, to []byte) (written int64, err error) {
	for more := true; more && err == nil; {
		_, err = s.PacedUpdate(func(tx *Tx) error {
			var pairs [][2][]byte
			tx.Scan(from, to, func(key, value []byte) bool {
				pairs = append(pairs, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
				return len(pairs) < restatedPerMove
			})
			for _, pair := range pairs {
				tx.Set(pair[0], pair[1])
				written += int64(entryHeaderSize + len(pair[0]) + len(pair[1]))
			}
			if more = len(pairs) == restatedPerMove; more {
				from = append(pairs[len(pairs)-1][0], 0)
			}
			return nil
		})
	}
	return written, err
}

// RestateQueues writes the bounds of every queue that has held a message.
func (s *Store) RestateQueues() error {
	for queues := range slices.Chunk(s.AllQueues(), restatedPerMove) {
		_, err := s.PacedUpdate(func(tx *Tx) error {
			for _, q := range queues {
				if state := q.snapshot(); !q.dropped.Load() && state.next() > 0 {
					b, start := tx.beginEntry()
					b.data = be.AppendUint64(be.AppendUint32(b.data, uint32(q.id)), uint64(state.min))
					b.data = append(be.AppendUint64(b.data, uint64(state.next())), q.topic...)
					tx.endEntry(entryBounds, start)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AllQueues returns every queue, by topic and number.
func (s *Store) AllQueues() []*Queue { return sortQueues(s.queues.all()) }

func sortQueues(queues []*Queue) []*Queue {
	slices.SortFunc(queues, func(a, b *Queue) int { return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.id, b.id)) })
	return queues
}
