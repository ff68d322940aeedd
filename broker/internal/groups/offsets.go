package groups

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// maxPlaces caps the offsets, and the locks, that clients can make the broker hold.
const maxPlaces = 500_000

// Place is one queue as one group sees it.
type Place struct {
	Group, Topic string
	Queue        int32
}

// Key returns the place's key in a table.
func (p Place) Key(table tables.Table) tables.Key {
	return table.Key().Name(p.Group).Name(p.Topic).Int(int64(p.Queue))
}

// ReadPlace is the reverse of Key.
func ReadPlace(key *tables.Reader) Place {
	return Place{Group: key.Name(), Topic: key.Name(), Queue: int32(key.Int())}
}

// Progress is how far a group has come in a queue.
type Progress struct {
	Place
	// Pulled is where the last pull ended. Delivered and DeliveredBytes count since the start. None is stored.
	Pulled, Delivered, DeliveredBytes atomic.Int64
	// OffsetWanted ends the next wait of a pull, so that the consumer reports its offset sooner than it would.
	OffsetWanted atomic.Bool

	committed atomic.Int64
	resetting atomic.Bool
}

// Committed returns the offset that the group resumes from, or -1 if it has none.
func (p *Progress) Committed() int64 {
	if p == nil {
		return -1
	}
	return p.committed.Load()
}

// Resetting reports that Committed was set by an operator, and no pull has started from it yet.
func (p *Progress) Resetting() bool { return p != nil && p.resetting.Load() }

// Offsets holds every group's progress.
type Offsets struct {
	mu     sync.RWMutex
	groups map[string]map[Place]*Progress
	count  int
}

// LoadOffsets reads the stored offsets.
func LoadOffsets(s *store.Store) (*Offsets, error) {
	o := &Offsets{groups: map[string]map[Place]*Progress{}}
	return o, tables.Offsets.Scan(s, func(key, value tables.Reader) bool {
		p := o.add(ReadPlace(&key))
		p.committed.Store(value.Int())
		p.resetting.Store(value.Int() != 0)
		return true
	})
}

func (o *Offsets) add(place Place) *Progress {
	p := &Progress{Place: place}
	p.committed.Store(-1)
	if o.groups[place.Group] == nil {
		o.groups[place.Group] = map[Place]*Progress{}
	}
	o.groups[place.Group][place] = p
	o.count++
	return p
}

// Get returns the progress at a place, or nil.
func (o *Offsets) Get(place Place) *Progress {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.groups[place.Group][place]
}

// Track is Get for a place that is known to be valid, and starts tracking it if need be.
func (o *Offsets) Track(place Place) (*Progress, error) {
	if p := o.Get(place); p != nil {
		return p, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if p := o.groups[place.Group][place]; p != nil {
		return p, nil
	}
	if o.count >= maxPlaces {
		return nil, refusal.Forbidden.Errorf("the broker holds %d consumer offsets already: delete unused groups", maxPlaces)
	}
	return o.add(place), nil
}

// OfGroup returns a group's progress, by topic and queue.
func (o *Offsets) OfGroup(group string) (all []*Progress) {
	o.mu.RLock()
	for _, p := range o.groups[group] {
		all = append(all, p)
	}
	o.mu.RUnlock()
	return sorted(all)
}

// Matching returns the progress at the places that match, by group, topic and queue.
func (o *Offsets) Matching(match func(Place) bool) (all []*Progress) {
	o.mu.RLock()
	for _, places := range o.groups {
		for place, p := range places {
			if match(place) {
				all = append(all, p)
			}
		}
	}
	o.mu.RUnlock()
	return sorted(all)
}

// Delivered adds up what all groups have been handed since the start.
func (o *Offsets) Delivered() (messages, bytes int64) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, places := range o.groups {
		for _, p := range places {
			messages, bytes = messages+p.Delivered.Load(), bytes+p.DeliveredBytes.Load()
		}
	}
	return messages, bytes
}

func sorted(all []*Progress) []*Progress {
	slices.SortFunc(all, func(a, b *Progress) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Queue, b.Queue))
	})
	return all
}

// Set stores an offset, whatever the state.
func (o *Offsets) Set(tx *store.Tx, place Place, offset int64, resetting bool) error {
	p, err := o.Track(place)
	if err != nil || p.Committed() == offset && p.Resetting() == resetting {
		return err
	}
	var flag int64
	if resetting {
		flag = 1
	}
	p.committed.Store(offset)
	p.resetting.Store(resetting)
	tx.Set(place.Key(tables.Offsets), make(tables.Key, 0, 16).Int(offset).Int(flag))
	return nil
}

// Commit stores a consumer's own offset. It may be lower than the last, after a seek. It is
// ignored if negative, which Go clients send for "none", and while it could undo a reset.
func (o *Offsets) Commit(tx *store.Tx, place Place, offset int64) error {
	if offset < 0 || o.Get(place).Resetting() {
		return nil
	}
	return o.Set(tx, place, offset, false)
}

// Forget removes offsets.
func (o *Offsets) Forget(tx *store.Tx, all []*Progress) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range all {
		tx.Delete(p.Key(tables.Offsets))
		if delete(o.groups[p.Group], p.Place); len(o.groups[p.Group]) == 0 {
			delete(o.groups, p.Group)
		}
		o.count--
	}
}
