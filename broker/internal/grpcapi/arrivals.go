package grpcapi

import (
	"encoding/binary"
	"sync"

	"golang.org/x/net/http2"

	"github.com/rocketlet/rocketlet/remoting"
)

// arrivals charges a connection for the requests that its peer has begun and not finished. gRPC
// buffers those and tells nobody, so this follows the HTTP/2 frame headers in both directions.
type arrivals struct {
	account *remoting.Account
	in, out frameScanner

	mu       sync.Mutex
	held     map[uint32]int // by stream
	lastOpen uint32
}

func newArrivals(account *remoting.Account) arrivals {
	return arrivals{account: account, in: frameScanner{skip: len(http2.ClientPreface)}, held: map[uint32]int{}}
}

// received is for the one goroutine that reads.
func (a *arrivals) received(data []byte) {
	a.follow(&a.in, data, func(frame http2.FrameHeader) int {
		switch held, open := a.held[frame.StreamID]; {
		case ends(frame):
			delete(a.held, frame.StreamID)
			return -held
		case frame.Type == http2.FrameHeaders && frame.StreamID > a.lastOpen:
			a.held[frame.StreamID], a.lastOpen = 0, frame.StreamID
		case frame.Type == http2.FrameData && open:
			a.held[frame.StreamID] += int(frame.Length)
			return int(frame.Length)
		}
		return 0
	})
}

// sent is for the one goroutine that writes. A stream that the broker ends holds nothing more.
func (a *arrivals) sent(data []byte) {
	a.follow(&a.out, data, func(frame http2.FrameHeader) int {
		if !ends(frame) {
			return 0
		}
		held := a.held[frame.StreamID]
		delete(a.held, frame.StreamID)
		return -held
	})
}

func (a *arrivals) follow(scanner *frameScanner, data []byte, change func(http2.FrameHeader) int) {
	var charged, released int
	a.mu.Lock()
	scanner.scan(data, func(frame http2.FrameHeader) {
		n := change(frame)
		charged, released = charged+max(n, 0), released-min(n, 0)
	})
	a.mu.Unlock()
	if a.account.Release(released); charged > 0 {
		a.account.Charge(charged)
	}
}

func ends(frame http2.FrameHeader) bool {
	return frame.Type == http2.FrameRSTStream ||
		(frame.Type == http2.FrameData || frame.Type == http2.FrameHeaders) && frame.Flags.Has(http2.FlagDataEndStream)
}

// frameScanner finds the frame headers in a stream of bytes, however it is split.
type frameScanner struct {
	header [9]byte
	have   int
	skip   int
}

func (s *frameScanner) scan(data []byte, visit func(http2.FrameHeader)) {
	for len(data) > s.skip {
		n := copy(s.header[s.have:], data[s.skip:])
		data, s.skip = data[s.skip+n:], 0
		if s.have += n; s.have == len(s.header) {
			frame := http2.FrameHeader{
				Length: binary.BigEndian.Uint32(s.header[:]) >> 8, Type: http2.FrameType(s.header[3]),
				Flags: http2.Flags(s.header[4]), StreamID: binary.BigEndian.Uint32(s.header[5:]) &^ (1 << 31),
			}
			s.have, s.skip = 0, int(frame.Length)
			visit(frame)
		}
	}
	s.skip -= len(data)
}
