package remoting

import "sync"

// Held bytes lie in pooled chunks: memory then follows what has arrived, and what one evicted peer gives up serves the next
// without waiting for the garbage collector. The small size keeps a split frame of ordinary length cheap.
const (
	smallChunk = 2 << 10
	largeChunk = 32 << 10
)

var (
	smallChunks = sync.Pool{New: func() any { return new([smallChunk]byte) }}
	largeChunks = sync.Pool{New: func() any { return new([largeChunk]byte) }}
)

func freeChunk(chunk []byte) {
	if cap(chunk) == smallChunk {
		smallChunks.Put((*[smallChunk]byte)(chunk[:smallChunk]))
	} else {
		largeChunks.Put((*[largeChunk]byte)(chunk[:largeChunk]))
	}
}

// chunkQueue is a first-in, first-out queue of bytes.
type chunkQueue struct {
	chunks [][]byte
	length int
}

// push copies data in, and returns how much more memory the queue now holds.
func (q *chunkQueue) push(data []byte) (grown int) {
	for len(data) > 0 {
		if n := len(q.chunks); n == 0 || len(q.chunks[n-1]) == cap(q.chunks[n-1]) {
			var chunk []byte
			if q.length+len(data) <= 4*smallChunk {
				chunk = smallChunks.Get().(*[smallChunk]byte)[:0]
			} else {
				chunk = largeChunks.Get().(*[largeChunk]byte)[:0]
			}
			q.chunks = append(q.chunks, chunk)
			grown += cap(chunk)
		}
		last := &q.chunks[len(q.chunks)-1]
		n := min(len(data), cap(*last)-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
		q.length += n
	}
	return grown
}

// pop removes the first chunk, for the caller to free. It returns nil when the queue is empty.
func (q *chunkQueue) pop() []byte {
	if len(q.chunks) == 0 {
		return nil
	}
	chunk := q.chunks[0]
	q.chunks[0], q.chunks = nil, q.chunks[1:]
	q.length -= len(chunk)
	return chunk
}

// appendTo appends the queue's bytes to dst.
func (q *chunkQueue) appendTo(dst []byte) []byte {
	for _, chunk := range q.chunks {
		dst = append(dst, chunk...)
	}
	return dst
}

// reset empties the queue and returns how much memory it held.
func (q *chunkQueue) reset() (freed int) {
	for _, chunk := range q.chunks {
		freed += cap(chunk)
		freeChunk(chunk)
	}
	*q = chunkQueue{}
	return freed
}
