package servers

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

// Blocks lie below every system's ephemeral range, so no outgoing connection takes a port
// while its server is down for a restart.
const (
	firstBlock = 20000
	blockCount = 1200
	blockSize  = 10
)

// PortBlock is nine consecutive loopback ports. A listener on the tenth keeps other users of this package away.
type PortBlock struct {
	first  int
	marker net.Listener
}

// ReservePorts finds a block that is free.
func ReservePorts() (*PortBlock, error) {
	for range 100 {
		block := &PortBlock{first: firstBlock + blockSize*rand.IntN(blockCount)}
		var err error
		if block.marker, err = net.Listen("tcp", block.Address(blockSize-1)); err != nil {
			continue
		}
		if block.free() {
			return block, nil
		}
		block.Release()
	}
	return nil, errors.New("no free block of ports on loopback")
}

func (b *PortBlock) free() bool {
	for position := range blockSize - 1 {
		listener, err := net.Listen("tcp", b.Address(position))
		if err != nil {
			return false
		}
		_ = listener.Close()
	}
	return true
}

// Port returns the port at a position from 0 to 8.
func (b *PortBlock) Port(position int) int { return b.first + position }

// Address returns Port as host:port.
func (b *PortBlock) Address(position int) string {
	return fmt.Sprintf("%s:%d", loopback, b.Port(position))
}

// Release gives the block up.
func (b *PortBlock) Release() { _ = b.marker.Close() }
