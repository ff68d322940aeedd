package store

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

// slotCache keeps the index blocks that were last read from the checkpoint. A consumer
// asks for one block eight times over, and a search by time for the same few.
type slotCache [1024]atomic.Pointer[slotBlock]

type slotBlock struct {
	queue *Queue
	first int64
	slots []byte
}

var slotCacheSeed = maphash.MakeSeed()

func (c *slotCache) place(q *Queue, offset int64) *atomic.Pointer[slotBlock] {
	return &c[(maphash.Comparable(slotCacheSeed, q)+uint64(offset/slotsPerBlock))%uint64(len(c))]
}

// get returns the block that holds offset, or nil.
func (c *slotCache) get(q *Queue, offset int64) *slotBlock {
	// A block starts anywhere, and is filed under its first offset.
	for _, near := range [...]int64{offset, offset - slotsPerBlock} {
		if b := c.place(q, max(near, 0)).Load(); b != nil && b.queue == q && b.first <= offset && (offset-b.first)*slotSize < int64(len(b.slots)) {
			return b
		}
	}
	return nil
}

func (c *slotCache) put(q *Queue, first int64, slots []byte) {
	c.place(q, first).Store(&slotBlock{q, first, bytes.Clone(slots)})
}
