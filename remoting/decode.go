package remoting

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// MaxFrameSize is the largest frame that Java peers accept, length field included.
	MaxFrameSize = 16 << 20

	lengthSize = 4
	prefixSize = 8 // the length, the serialization and the header length

	// maxFields is ten times what any request carries. Unbounded, the field table could be several times the size of its frame.
	maxFields = 256
	// maxKeptScratch stops one huge header from pinning its scratch space in a reused command.
	maxKeptScratch = 256 << 10
)

// Why a frame cannot be read. Both end the connection.
var (
	ErrMalformed     = errors.New("malformed frame")
	ErrFrameTooLarge = errors.New("frame too large")
)

var errTooManyFields = fmt.Errorf("%w: more than %d header fields", ErrMalformed, maxFields)

// frameSize returns the whole size of the frame whose first four bytes begin data.
func frameSize(data []byte, limit int) (int, error) {
	size := int64(binary.BigEndian.Uint32(data)) + lengthSize
	if size < prefixSize {
		return 0, fmt.Errorf("%w: %d bytes leave no room for a header", ErrMalformed, size)
	}
	if size > int64(limit) {
		return 0, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrFrameTooLarge, size, limit)
	}
	return int(size), nil
}

// Decode reads one whole frame, length field included, into c. It leaves the frame unchanged, and c aliases it afterwards.
func (c *Command) Decode(frame []byte) error {
	if cap(c.scratch) > maxKeptScratch {
		c.scratch = nil
	}
	*c = Command{Fields: c.Fields[:0], scratch: c.scratch[:0]}
	if len(frame) < prefixSize || int64(binary.BigEndian.Uint32(frame)) != int64(len(frame)-lengthSize) {
		return fmt.Errorf("%w: its length field does not match its %d bytes", ErrMalformed, len(frame))
	}
	end := prefixSize + int(binary.BigEndian.Uint32(frame[lengthSize:])&0xFFFFFF)
	if end > len(frame) {
		return fmt.Errorf("%w: a header of %d bytes in a frame of %d", ErrMalformed, end-prefixSize, len(frame))
	}
	if end < len(frame) {
		c.Body = slices.Clip(frame[end:])
	}
	switch c.Serialization = Serialization(frame[lengthSize]); c.Serialization {
	case JSON:
		return c.decodeJSON(frame[prefixSize:end:end])
	case Binary:
		return c.decodeBinary(frame[prefixSize:end:end])
	default:
		return fmt.Errorf("%w: unknown serialization %d", ErrMalformed, c.Serialization)
	}
}

// ReadCommand reads the next frame from r into a new command. Memory grows with the bytes that arrive, not with the declared length.
func ReadCommand(r io.Reader) (*Command, error) {
	frame := make([]byte, lengthSize)
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	size, err := frameSize(frame, MaxFrameSize)
	if err != nil {
		return nil, err
	}
	for have := len(frame); have < size; have = len(frame) {
		next := min(size, max(4*have, 64<<10))
		frame = slices.Grow(frame, next-have)[:next]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, fmt.Errorf("reading a frame of %d bytes: %w", size, err)
		}
	}
	c := new(Command)
	if err := c.Decode(frame); err != nil {
		return nil, err
	}
	return c, nil
}
