package txn

import (
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// contentIndex finds the open transaction that a half repeats. Nearly every half is new, and
// a count of the hashes by their low bits says so without a look in the checkpoint.
type contentIndex struct {
	counts [1 << 13]uint32
}

func (c *contentIndex) count(hash int64) *uint32 {
	return &c.counts[uint64(hash)%uint64(len(c.counts))]
}

func (c *contentIndex) load(s *store.Store) error {
	return tables.TransactionsByContent.Scan(s, func(key, _ tables.Reader) bool {
		*c.count(key.Int())++
		return true
	})
}

func (c *contentIndex) find(tx *store.Tx, hash int64) (id int64, found bool) {
	if *c.count(hash) == 0 {
		return 0, false
	}
	value, found := tx.Get(tables.TransactionsByContent.Key().Int(hash))
	if reader := tables.Reader(value); found {
		id = reader.Int()
	}
	return id, found
}

func (c *contentIndex) add(tx *store.Tx, hash, id int64) {
	var key, value [9]byte
	tx.Insert(tables.TransactionsByContent.In(key[:]).Int(hash), tables.Key(value[:0]).Int(id))
	*c.count(hash)++
}

func (c *contentIndex) remove(tx *store.Tx, hash int64) {
	var key [9]byte
	tx.Delete(tables.TransactionsByContent.In(key[:]).Int(hash))
	*c.count(hash) -= min(*c.count(hash), 1)
}
