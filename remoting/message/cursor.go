package message

import (
	"encoding/binary"
	"net/netip"
)

// cursor reads big-endian fields and remembers running out of bytes.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) take(n uint32) []byte {
	if uint64(n) > uint64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) uint8() uint32 {
	if b := c.take(1); b != nil {
		return uint32(b[0])
	}
	return 0
}

func (c *cursor) uint16() uint32 {
	if b := c.take(2); b != nil {
		return uint32(binary.BigEndian.Uint16(b))
	}
	return 0
}

func (c *cursor) uint32() uint32 {
	if b := c.take(4); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

func (c *cursor) int64() int64 {
	if b := c.take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

func (c *cursor) host(v6 bool) netip.AddrPort {
	size := uint32(4)
	if v6 {
		size = 16
	}
	address, _ := netip.AddrFromSlice(c.take(size))
	return netip.AddrPortFrom(address, uint16(c.uint32()))
}
