package store

import (
	"errors"
	"maps"
	"slices"
	"sync"
)

// directory finds queues by name. Changes need both the sequencer and mu, so
// either is enough for reading.
type directory struct {
	store  *Store
	mu     sync.RWMutex
	topics map[string]topicQueues

	// Since the last checkpoint; guarded by the sequencer.
	changed []*Queue
	dropped []string
}

type topicQueues map[int32]*Queue

// Queue returns a queue, or nil if it does not exist yet. A nil queue reads as empty.
func (s *Store) Queue(topic string, id int32) *Queue {
	s.queues.mu.RLock()
	defer s.queues.mu.RUnlock()
	return s.queues.topics[topic][id]
}

// OpenQueue is Queue for a caller who wants to watch a queue that may not exist yet.
// It must not be called inside a move.
func (s *Store) OpenQueue(topic string, id int32) *Queue {
	if q := s.Queue(topic, id); q != nil {
		return q
	}
	s.sequencer.Lock()
	defer s.sequencer.Unlock()
	return s.queues.ensure([]byte(topic), id)
}

// Queues returns the queues that a topic has, by number.
func (s *Store) Queues(topic string) []*Queue {
	s.queues.mu.RLock()
	defer s.queues.mu.RUnlock()
	return sortQueues(slices.Collect(maps.Values(s.queues.topics[topic])))
}

func (d *directory) ensure(topic []byte, id int32) *Queue {
	if q := d.topics[string(topic)][id]; q != nil {
		return q
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	q := &Queue{store: d.store, topic: string(topic), id: id}
	if d.topics[q.topic] == nil {
		d.topics[q.topic] = topicQueues{}
	}
	d.topics[q.topic][id] = q
	return q
}

func (d *directory) drop(topic string) {
	d.mu.Lock()
	queues := d.topics[topic]
	delete(d.topics, topic)
	d.mu.Unlock()
	for _, q := range queues {
		q.drop()
	}
	d.dropped = append(d.dropped, topic)
}

func (d *directory) all() (queues []*Queue) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, topic := range d.topics {
		queues = slices.AppendSeq(queues, maps.Values(topic))
	}
	return queues
}

func (d *directory) markChanged(q *Queue) {
	if !q.changed {
		q.changed = true
		d.changed = append(d.changed, q)
	}
}

func (d *directory) takeChanges() (queues []queueSnapshot, dropped []string) {
	for _, q := range d.changed {
		if q.changed = false; !q.dropped.Load() {
			queues = append(queues, q.snapshot())
		}
	}
	dropped, d.changed, d.dropped = d.dropped, nil, nil
	return queues, dropped
}

// load reads each queue's bounds from the checkpoint.
func (d *directory) load(saved *checkpointDB) error {
	var malformed error
	err := saved.scan([]byte{boundsPrefix}, []byte{boundsPrefix + 1}, func(key, value []byte) bool {
		if !wellFormed(key, value) {
			malformed = saved.malformed(key)
			return false
		}
		q := d.ensure(key[1:len(key)-5], int32(be.Uint32(key[len(key)-4:])))
		q.min, q.first = int64(be.Uint64(value)), int64(be.Uint64(value[8:]))
		q.shown.Store(q.first)
		return true
	})
	return errors.Join(err, malformed)
}
