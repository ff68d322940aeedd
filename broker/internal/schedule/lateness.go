package schedule

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// LatenessBounds are the upper ends of the buckets of Lateness, in milliseconds.
var LatenessBounds = [...]int64{1, 5, 25, 100, 500, 1000, 5000, 60_000}

// Lateness counts, since the start, how long after their due time delayed messages were published.
type Lateness struct {
	Buckets [len(LatenessBounds) + 1]atomic.Uint64
	Millis  atomic.Int64
}

func (l *Lateness) observe(millis int64) {
	bucket, _ := slices.BinarySearch(LatenessBounds[:], millis)
	l.Buckets[bucket].Add(1)
	l.Millis.Add(millis)
}

// Overdue returns how long the first deadline has been due.
func (s *Scheduler) Overdue() (overdue time.Duration, err error) {
	err = s.Scan(math.MinInt64, 0, func(d Deadline) bool {
		overdue = max(s.now().Sub(time.UnixMilli(d.Due)), 0)
		return false
	})
	return overdue, err
}
