package groups

import (
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// lockMillis is how long a lock lasts after its last renewal. Clients trust one for half that.
const lockMillis = 60_000

type lock struct {
	owner   string
	expires int64
}

// Locks gives each queue of an orderly group one consumer. They are stored, because
// their owners go on trusting them across a restart. It is used only inside moves.
type Locks struct {
	groups map[string]map[Place]lock
	count  int
}

// LoadLocks reads the stored locks.
func LoadLocks(s *store.Store) (*Locks, error) {
	l := &Locks{groups: map[string]map[Place]lock{}}
	return l, tables.Locks.Scan(s, func(key, value tables.Reader) bool {
		expires := value.Int()
		l.put(ReadPlace(&key), lock{owner: string(value), expires: expires})
		return true
	})
}

func (l *Locks) put(place Place, held lock) {
	if l.groups[place.Group] == nil {
		l.groups[place.Group] = map[Place]lock{}
	}
	if _, renewed := l.groups[place.Group][place]; !renewed {
		l.count++
	}
	l.groups[place.Group][place] = held
}

// Acquire takes or renews a lock for a client, and reports whether it has it.
func (l *Locks) Acquire(tx *store.Tx, place Place, client string) bool {
	held, exists := l.groups[place.Group][place]
	if held.owner != client && held.expires > tx.Now() || !exists && l.count >= maxPlaces {
		return false
	}
	held = lock{owner: client, expires: tx.Now() + lockMillis}
	l.put(place, held)
	tx.Set(place.Key(tables.Locks), append(tables.Key(nil).Int(held.expires), client...))
	return true
}

// Release frees a lock that the client owns.
func (l *Locks) Release(tx *store.Tx, place Place, client string) {
	if held, exists := l.groups[place.Group][place]; exists && held.owner == client {
		l.remove(tx, place)
	}
}

// AnyHeld reports whether the group is consuming in order right now.
func (l *Locks) AnyHeld(tx *store.Tx, group string) bool {
	for _, held := range l.groups[group] {
		if held.expires > tx.Now() {
			return true
		}
	}
	return false
}

// RemoveExpired forgets the locks that have run out at the time now.
func (l *Locks) RemoveExpired(tx *store.Tx, now int64) {
	for _, places := range l.groups {
		for place, held := range places {
			if held.expires <= now {
				l.remove(tx, place)
			}
		}
	}
}

func (l *Locks) remove(tx *store.Tx, place Place) {
	tx.Delete(place.Key(tables.Locks))
	if delete(l.groups[place.Group], place); len(l.groups[place.Group]) == 0 {
		delete(l.groups, place.Group)
	}
	l.count--
}
