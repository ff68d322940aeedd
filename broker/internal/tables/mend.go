package tables

import (
	"cmp"

	"github.com/rocketlet/rocketlet/store"
)

// Review gives each key of a snapshot of the table a move of its own. It is for a store that nobody else is changing.
func (t Table) Review(s *store.Store, review func(tx *store.Tx, key []byte, value Reader)) (err error) {
	scanErr := s.Scan(t.Key(), t.Key().End(), func(key, value []byte) bool {
		_, err = s.PacedUpdate(func(tx *store.Tx) error { review(tx, key, value); return nil })
		return err == nil
	})
	return cmp.Or(scanErr, err)
}

// Correct sets a counter that has gone wrong.
func (c *Counter) Correct(s *store.Store, count int64) error {
	_, err := s.Update(func(tx *store.Tx) error {
		if count != c.Value() {
			c.Add(tx, count-c.Value())
		}
		return nil
	})
	return err
}
