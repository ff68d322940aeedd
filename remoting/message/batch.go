package message

import (
	"encoding/binary"
	"errors"
)

// ErrMalformedBatch reports a batch body whose lengths do not add up.
var ErrMalformedBatch = errors.New("the batch body is corrupt: its lengths do not add up")

// BatchItem is one member of a batch send:
//
//	size 4 | unused 8 | flag 4 | body 4+n | properties 2+n
type BatchItem struct {
	Flag       int32
	Body       []byte
	Properties Properties
}

// Decode reads the first item of data, which it then aliases, and returns the rest.
func (b *BatchItem) Decode(data []byte) (rest []byte, err error) {
	c := cursor{data: data}
	size := c.uint32()
	c.take(8)
	b.Flag = int32(c.uint32())
	b.Body = c.take(c.uint32())
	b.Properties = c.take(c.uint16())
	if c.short || int64(size) != int64(len(data)-len(c.data)) {
		return nil, ErrMalformedBatch
	}
	return c.data, nil
}

// Append encodes b as producers do.
func (b *BatchItem) Append(dst []byte) []byte {
	be := binary.BigEndian
	start := len(dst)
	dst = append(dst, make([]byte, 12)...)
	dst = be.AppendUint32(dst, uint32(b.Flag))
	dst = append(be.AppendUint32(dst, uint32(len(b.Body))), b.Body...)
	dst = append(be.AppendUint16(dst, uint16(len(b.Properties))), b.Properties...)
	be.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}
