package store

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

var errBatchGone = errors.New("the batch is no longer in the log")

// Cursor reads written batches by index. Reading them in order is cheap: a step back walks a segment from its start.
type Cursor struct {
	log      *MemberLog
	index    uint64
	position int64
}

// Cursor returns a cursor for one goroutine.
func (l *MemberLog) Cursor() *Cursor { return &Cursor{log: l} }

// Position returns where a batch starts.
func (c *Cursor) Position(index uint64) (int64, error) {
	header, err := c.seek(index)
	return header.position, err
}

// Append appends a batch as it lies in the log, for ReadBatch.
func (c *Cursor) Append(dst []byte, index uint64) ([]byte, error) {
	header, err := c.seek(index)
	if err != nil {
		return dst, err
	}
	out, err := c.log.store.readLog(dst, header.position, header.size)
	if err == nil && int64(len(out)-len(dst)) != header.size {
		return dst, errBatchGone
	}
	return out, err
}

func (c *Cursor) seek(index uint64) (batchHeader, error) {
	stretch, found := c.log.StretchOf(index)
	if !found || index > stretch.Last {
		return batchHeader{}, errBatchGone
	}
	if c.index < stretch.First || c.index > index {
		c.index, c.position = stretch.First, stretch.start
	}
	var buffer [batchHeaderSize]byte
	for {
		data, err := c.log.store.readLog(buffer[:0], c.position, batchHeaderSize)
		header, intact := decodeBatchHeader(data, c.position)
		switch {
		case err != nil:
			return header, err
		case len(data) == 0:
			return header, errBatchGone
		case !intact || header.index != c.index:
			return header, &CorruptionError{File: c.log.store.folder.segmentPath(c.position>>segmentBits, segmentSuffix),
				Offset: c.position % segmentSpan, Reason: "a batch's header is damaged"}
		case c.index == index:
			return header, nil
		}
		c.index, c.position = c.index+1, c.position+header.size
	}
}

// Batch is an intact batch from another member.
type Batch struct{ batch *batch }

// Index returns the batch's number in the log.
func (b Batch) Index() uint64 { return b.batch.header.index }

// Term returns the term of the leader that decided it.
func (b Batch) Term() uint64 { return b.batch.header.term }

// Size returns its length in bytes.
func (b Batch) Size() int { return len(b.batch.data) }

// ReadBatch reads what Cursor.Append gave, and verifies its checksums.
func ReadBatch(from io.Reader) (_ Batch, err error) {
	b := batchPool.Get().(*batch)
	if b.data, err = appendFrom(b.data, from, batchHeaderSize); err != nil {
		return Batch{}, err
	}
	header, intact := decodeBatchHeader(b.data, int64(be.Uint64(b.data[batchPositionAt:])))
	if !intact || header.position < 0 || header.position%segmentSpan+header.size >= segmentSpan {
		return Batch{}, errors.New("a batch arrived with a damaged header")
	}
	if b.data, err = appendFrom(b.data, from, int(header.size)-batchHeaderSize); err != nil {
		return Batch{}, err
	}
	if b.header = header; !intactEntries(b.data[batchHeaderSize:], header.entriesSum) {
		return Batch{}, fmt.Errorf("the batch at offset %d of segment %d fails its checksum: run `rocketlet store verify` on its sender",
			header.position%segmentSpan, header.position>>segmentBits)
	}
	return Batch{b}, nil
}

// appendFrom grows only as bytes arrive, whatever size a peer has claimed.
func appendFrom(dst []byte, from io.Reader, size int) ([]byte, error) {
	for size > 0 {
		step := min(size, max(len(dst), 2*fullBatchSize))
		dst = slices.Grow(dst, step)[:len(dst)+step]
		if _, err := io.ReadFull(from, dst[len(dst)-step:]); err != nil {
			return dst, err
		}
		size -= step
	}
	return dst, nil
}
