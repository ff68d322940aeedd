package message

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
)

// AppendOffsetID appends the id of the record at position on an IPv4 host.
func AppendOffsetID(dst []byte, host netip.AddrPort, position int64) []byte {
	const digits = "0123456789ABCDEF"
	var raw [16]byte
	address := host.Addr().As16()
	copy(raw[:], address[12:])
	binary.BigEndian.PutUint32(raw[4:], uint32(host.Port()))
	binary.BigEndian.PutUint64(raw[8:], uint64(position))
	var text [32]byte
	for i, b := range raw {
		text[2*i], text[2*i+1] = digits[b>>4], digits[b&15]
	}
	return append(dst, text[:]...)
}

// ParseOffsetID returns the log position that an offset id names.
func ParseOffsetID(id string) (position int64, ok bool) {
	raw, err := hex.DecodeString(id)
	if err != nil || len(raw) != 16 && len(raw) != 28 {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(raw[len(raw)-8:])), true
}
