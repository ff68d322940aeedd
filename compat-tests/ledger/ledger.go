// Package ledger accounts for every message of a test that kills brokers. Producers, with their retries off, enter each
// message before they send it and again when it is acknowledged. Consumers enter what they see. At the end, [Ledger.Audit]
// holds all that against what the queues contain.
package ledger

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync"
)

// ID names a message. The first is 1.
type ID uint64

// Place is where a message lies.
type Place struct {
	Topic  string
	Queue  int32
	Offset int64
}

// Intent is what a producer asks for. Times are epoch milliseconds.
type Intent struct {
	Topic string
	// Size is the length of the body, and at least MinSize.
	Size int
	// NotBefore is the earliest time at which the message may be published.
	NotBefore int64
	// RolledBack marks a transaction whose verdict is rollback, however the broker comes to hear it.
	RolledBack bool
}

// NoOffset is the offset in the receipt of a message that reaches its queue later, such as a half or a timer.
const NoOffset = -1

// Receipt is an acknowledgement.
type Receipt struct {
	Queue  int32
	Offset int64
	// Messages of one Lane and queue must lie in order of Rank. An empty Lane promises no order.
	Lane string
	Rank int64
	// OffsetID, if the client gave one, must find the first message of the send.
	OffsetID string
}

// Sighting is a message that was read from a queue.
type Sighting struct {
	Place
	ID ID
	// Intact is whether the body is the one that was sent.
	Intact bool
	// At is the earliest time at which the message is known to have been there.
	At int64
}

type entry struct {
	Intent
	batch        ID // the first message of its send
	acknowledged bool
	receipt      Receipt
}

// Ledger is safe for concurrent use. The zero value is empty.
type Ledger struct {
	mu      sync.Mutex
	entries []entry
	seen    []Sighting
}

// MinSize is the room that a body needs for its id.
const MinSize = 8

// Body returns the body of a message: its id, then bytes that follow from that.
func Body(id ID, size int) []byte {
	body := binary.BigEndian.AppendUint64(make([]byte, 0, size+8), uint64(id))
	for random := rand.NewPCG(uint64(id), uint64(size)); len(body) < size; {
		body = binary.BigEndian.AppendUint64(body, random.Uint64())
	}
	return body[:size]
}

// Sight reads a body that was found at a place and a time.
func Sight(place Place, body []byte, at int64) Sighting {
	s := Sighting{Place: place, At: at}
	if len(body) >= MinSize {
		s.ID = ID(binary.BigEndian.Uint64(body))
		s.Intact = bytes.Equal(body, Body(s.ID, len(body)))
	}
	return s
}

// Begin enters a send of count messages, and returns the first of their consecutive ids.
func (l *Ledger) Begin(intent Intent, count int) ID {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := ID(len(l.entries) + 1)
	for range count {
		l.entries = append(l.entries, entry{Intent: intent, batch: first})
	}
	return first
}

// Acknowledge enters the receipt of the send that begins with first.
func (l *Ledger) Acknowledge(first ID, receipt Receipt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := first; l.entry(id) != nil && l.entry(id).batch == first; id++ {
		l.entry(id).acknowledged, l.entry(id).receipt = true, receipt
		if receipt.Offset != NoOffset {
			receipt.Offset++
		}
		receipt.OffsetID = ""
	}
}

// Consumed enters what a consumer was given. It may be given a message again, but a queue may never take one back.
func (l *Ledger) Consumed(s Sighting) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = append(l.seen, s)
}

func (l *Ledger) entry(id ID) *entry {
	if id < 1 || id > ID(len(l.entries)) {
		return nil
	}
	return &l.entries[id-1]
}
