package retention

import (
	"github.com/rocketlet/rocketlet/broker/internal/tables"
	"github.com/rocketlet/rocketlet/store"
)

// restatedAt holds the position at which the state was last written out in full.
var restatedAt = tables.Counters.Key().Name("restated at")

// followsRecords reports whether a table's keys are always written after the record that they
// describe, and again when that is carried forward. These are the tables that can be huge.
func followsRecords(table tables.Table) bool {
	switch table {
	case tables.Deadlines, tables.Carried, tables.RecalledTimers, tables.OpenTransactions,
		tables.ParkedTransactions, tables.DoubtedTransactions, tables.SettledTransactions:
		return true
	}
	return false
}

// restate keeps the log from end on enough to rebuild a lost checkpoint: once in each turn
// of the log, it writes topics, groups, offsets and the like again. It returns their bytes.
func (w *Sweeper) restate(end int64) (written int64, err error) {
	value, found, err := w.store.Get(restatedAt)
	if last := tables.Reader(value); err != nil || found && last.Int() >= end {
		return 0, err
	}
	start, err := w.store.Update(func(tx *store.Tx) error {
		tx.Set(restatedAt, tables.Key(nil).Int(0)) // a change, so that start lies in a retained segment
		return nil
	})
	if err != nil {
		return 0, err
	}
	for table := range tables.Table(0x7F) {
		if !followsRecords(table) {
			size, err := w.store.RestateKeys(table.Key(), table.Key().End())
			if written += size; err != nil {
				return written, err
			}
		}
	}
	if err := w.store.RestateQueues(); err != nil {
		return written, err
	}
	_, err = w.store.Update(func(tx *store.Tx) error {
		tx.Set(restatedAt, tables.Key(nil).Int(start))
		return nil
	})
	return written, err
}
