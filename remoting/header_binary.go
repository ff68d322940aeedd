package remoting

import (
	"encoding/binary"
	"fmt"
)

// The binary header:
//
//	| code 2 | language 1 | version 2 | opaque 4 | flag 4 | remark 4+n | fields 4+n |
//
// and each field:
//
//	| key 2+n | value 4+n |
const binaryFixedSize = 13

var errBinaryHeader = fmt.Errorf("%w: a length in the binary header runs past its end", ErrMalformed)

func (c *Command) decodeBinary(header []byte) error {
	if len(header) < binaryFixedSize {
		return errBinaryHeader
	}
	c.Code = int32(int16(binary.BigEndian.Uint16(header)))
	c.Language = Language(header[2])
	c.Version = int32(int16(binary.BigEndian.Uint16(header[3:])))
	c.Opaque = int32(binary.BigEndian.Uint32(header[5:]))
	c.Flag = int32(binary.BigEndian.Uint32(header[9:]))
	remark, rest, ok := cutPrefixed32(header[binaryFixedSize:])
	if !ok {
		return errBinaryHeader
	}
	c.Remark = remark
	if rest, _, ok = cutPrefixed32(rest); !ok {
		return errBinaryHeader
	}
	for len(rest) > 0 {
		var f Field
		if f.Key, rest, ok = cutPrefixed16(rest); !ok {
			return errBinaryHeader
		}
		if f.Value, rest, ok = cutPrefixed32(rest); !ok {
			return errBinaryHeader
		}
		if len(c.Fields) == maxFields {
			return errTooManyFields
		}
		c.Fields = append(c.Fields, f)
	}
	return nil
}

func cutPrefixed16(b []byte) (item, rest []byte, ok bool) {
	if len(b) < 2 || int(binary.BigEndian.Uint16(b)) > len(b)-2 {
		return nil, nil, false
	}
	end := 2 + int(binary.BigEndian.Uint16(b))
	return b[2:end:end], b[end:], true
}

func cutPrefixed32(b []byte) (item, rest []byte, ok bool) {
	if len(b) < 4 || int64(binary.BigEndian.Uint32(b)) > int64(len(b)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.BigEndian.Uint32(b))
	return b[4:end:end], b[end:], true
}
