// Package message holds RocketMQ's message layout, which is both what a pull
// returns and what the store keeps. Integers are big-endian.
//
//	size 4 | magic 4 | bodyCRC 4 | queueId 4 | flag 4 | queueOffset 8 | position 8
//	sysFlag 4 | bornTime 8 | bornHost 8 or 20 | storeTime 8 | storeHost 8 or 20
//	reconsumeTimes 4 | preparedPosition 8 | body 4+n | topic 1+n or 2+n | properties 2+n
package message

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"net/netip"
)

// Bits of Record.SysFlag.
const (
	FlagCompressed  = 0x1
	FlagPrepared    = 0x4
	FlagCommitted   = 0x8
	TransactionMask = 0xC
	FlagBornHostV6  = 0x10
	FlagStoreHostV6 = 0x20
	FlagsInnerBatch = 0xC0
)

// Limits that the layout's length fields set.
const (
	MaxProperties = math.MaxInt16
	MaxShortTopic = math.MaxInt8
)

const (
	magicShortTopic = 0xDAA320A7
	magicLongTopic  = 0xDAA320AB

	sysFlagAt  = 36
	bornHostAt = 48
)

// ErrMalformed reports bytes that are not a whole record.
var ErrMalformed = errors.New("malformed message record")

// Record is one message. Times are epoch milliseconds.
type Record struct {
	Topic      []byte
	Body       []byte
	Properties Properties

	BornHost  netip.AddrPort
	StoreHost netip.AddrPort // filled by Decode; Append leaves room for StampStoreHost

	QueueOffset      int64
	Position         int64 // in the log: Apache's physical offset
	PreparedPosition int64 // of the half message that this one commits
	BornTime         int64
	StoreTime        int64

	QueueID        int32
	Flag           int32
	SysFlag        int32
	ReconsumeTimes int32
	BodyCRC        uint32
}

// CRC is the checksum that Record.BodyCRC holds.
func CRC(body []byte) uint32 { return crc32.ChecksumIEEE(body) & math.MaxInt32 }

// Append encodes r. The caller keeps Properties within MaxProperties.
func (r *Record) Append(dst []byte) []byte {
	be := binary.BigEndian
	start := len(dst)
	magic := uint32(magicShortTopic)
	if len(r.Topic) > MaxShortTopic {
		magic = magicLongTopic
	}
	born := r.BornHost.Addr().Unmap()
	sysFlag := r.SysFlag &^ (FlagBornHostV6 | FlagStoreHostV6)
	if born.Is6() {
		sysFlag |= FlagBornHostV6
	}

	dst = be.AppendUint64(dst, uint64(magic))
	dst = be.AppendUint32(dst, r.BodyCRC)
	dst = be.AppendUint32(dst, uint32(r.QueueID))
	dst = be.AppendUint32(dst, uint32(r.Flag))
	dst = be.AppendUint64(dst, uint64(r.QueueOffset))
	dst = be.AppendUint64(dst, uint64(r.Position))
	dst = be.AppendUint32(dst, uint32(sysFlag))
	dst = be.AppendUint64(dst, uint64(r.BornTime))
	if address := born.As16(); born.Is6() {
		dst = append(dst, address[:]...)
	} else {
		dst = append(dst, address[12:]...)
	}
	dst = be.AppendUint32(dst, uint32(r.BornHost.Port()))
	dst = be.AppendUint64(dst, uint64(r.StoreTime))
	dst = be.AppendUint64(dst, 0)
	dst = be.AppendUint32(dst, uint32(r.ReconsumeTimes))
	dst = be.AppendUint64(dst, uint64(r.PreparedPosition))
	dst = append(be.AppendUint32(dst, uint32(len(r.Body))), r.Body...)
	if magic == magicLongTopic {
		dst = append(dst, byte(len(r.Topic)>>8))
	}
	dst = append(append(dst, byte(len(r.Topic))), r.Topic...)
	dst = append(be.AppendUint16(dst, uint16(len(r.Properties))), r.Properties...)
	be.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// Decode reads the first record of data into r, which then aliases data, and
// returns what follows it.
func (r *Record) Decode(data []byte) (rest []byte, err error) {
	c := cursor{data: data}
	size, magic := c.uint32(), c.uint32()
	r.BodyCRC = c.uint32()
	r.QueueID = int32(c.uint32())
	r.Flag = int32(c.uint32())
	r.QueueOffset = c.int64()
	r.Position = c.int64()
	r.SysFlag = int32(c.uint32())
	r.BornTime = c.int64()
	r.BornHost = c.host(r.SysFlag&FlagBornHostV6 != 0)
	r.StoreTime = c.int64()
	r.StoreHost = c.host(r.SysFlag&FlagStoreHostV6 != 0)
	r.ReconsumeTimes = int32(c.uint32())
	r.PreparedPosition = c.int64()
	r.Body = c.take(c.uint32())
	switch magic {
	case magicShortTopic:
		r.Topic = c.take(c.uint8())
	case magicLongTopic:
		r.Topic = c.take(c.uint16())
	default:
		return nil, ErrMalformed
	}
	r.Properties = c.take(c.uint16())
	if c.short || int64(size) != int64(len(data)-len(c.data)) {
		return nil, ErrMalformed
	}
	return c.data, nil
}

// Size returns the size of the first of some records that Append encoded.
func Size(records []byte) int { return int(binary.BigEndian.Uint32(records)) }

// StampStoreHost writes an IPv4 host into each record that Append encoded.
// Clients dial it, so it depends on who is asking and is not stored.
func StampStoreHost(records []byte, host netip.AddrPort) {
	address := host.Addr().As16()
	for len(records) > 0 {
		at := bornHostAt + 8 + 8
		if records[sysFlagAt+3]&FlagBornHostV6 != 0 {
			at += 12
		}
		copy(records[at:], address[12:])
		binary.BigEndian.PutUint32(records[at+4:], uint32(host.Port()))
		records = records[Size(records):]
	}
}
