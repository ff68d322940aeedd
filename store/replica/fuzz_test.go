package replica

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/store"
)

// The states in which a member meets the fuzzer.
const (
	unadmitted = iota
	founder    // of a lone broker's log, before the first election
	lagging
	leading
	situations
)

// situate also returns what the member has missed.
func situate(t testing.TB, situation uint8) (r *rig, target *seat, missed []byte) {
	disk := faultfs.New(0)
	if situation == founder {
		mount := disk.Mount()
		s, err := store.Open(onDisk(mount))
		require.NoError(t, err)
		require.NoError(t, s.Commit(t.Context(), func(tx *store.Tx) error { setting("lone")(tx); return nil }))
		mount.Kill()
		_ = s.Close() // so that it leaves no checkpoint, which is slow to open
	}
	if r = newRig(t, store.SyncFlush, disk); situation == founder {
		r.until("the founding", func() bool { return r.seats[0].state.admitted })
	}
	if situation <= founder {
		return r, r.seats[0], nil
	}
	leader, follower, _ := r.elect()
	r.commit(leader, setting("first"))
	follower.frozen, r.delivered = true, nil
	r.commit(leader, func(tx *store.Tx) { setting("second")(tx); tx.Roll() })
	r.commit(leader, setting("third"))
	r.tick(greetingTicks)
	for _, l := range r.delivered {
		missed = append(missed, l.wire...)
	}
	if situation == leading {
		r.propose(leader.Store(), setting("uncommitted"))
		return r, leader, missed
	}
	return r, follower, missed
}

func encoded(messages ...envelope) []byte {
	data, _ := binary.Append(nil, binary.BigEndian, messages)
	return data
}

// FuzzMessages lets a member refuse or fail, and demands that it never panics.
func FuzzMessages(f *testing.F) {
	_, _, traffic := situate(f, lagging)
	for situation := range uint8(situations) {
		f.Add(situation, traffic)
		for k := greeting; k <= snapshot; k++ {
			f.Add(situation, encoded(envelope{Kind: k, Term: 1}, envelope{Kind: k, Term: 2, LogTerm: 1, Index: 2, Commit: 9, Begun: true}))
			f.Add(situation, encoded(envelope{Kind: k, Term: 1, Index: maxCount, Commit: math.MaxUint64, Hint: math.MaxUint64, Reject: true}))
		}
		f.Add(situation, encoded(envelope{Kind: heartbeat, Term: math.MaxUint64}, envelope{Kind: timeoutNow, Term: math.MaxUint64}))
		f.Add(situation, encoded(envelope{Kind: appending, Term: 1, Count: math.MaxUint32}))
		f.Add(situation, slices.Concat(encoded(envelope{Kind: timeoutNow, Term: 1}, envelope{Kind: voteReply, Term: 2}), traffic))
	}
	f.Fuzz(func(t *testing.T, situation uint8, data []byte) {
		_, target, _ := situate(t, situation%situations)
		for wire := bytes.NewReader(data); ; {
			in, err := Decode((target.id+ID(wire.Len()%2))%3+1, wire)
			if err != nil {
				break
			}
			if !target.endures(in, 1) {
				return
			}
		}
		target.endures(Incoming{From: target.id%3 + 1, envelope: envelope{Kind: forgotten}}, 2*electionTicks)
	})
}

// endures reports whether the member goes on after a message and some ticks.
func (s *seat) endures(in Incoming, ticks int) bool {
	in.Origin = s.state.Origin
	err := s.Receive(in)
	for ; ticks > 0 && err == nil; ticks-- {
		s.Status().WhyNoLeader()
		if err = s.Tick(); err == nil {
			err = errors.Join(s.Store().Sync(), s.Advance())
		}
	}
	return err == nil
}

// emptyBatch has good checksums, and begins a segment.
func emptyBatch(term, index uint64) []byte {
	const size = 56
	fields, _ := binary.Append(nil, binary.BigEndian, []uint64{size << 32, term, index, 0, 0, (100*term + index) << 30})
	return slices.Concat([]byte("RKLB"), binary.BigEndian.AppendUint32(nil, crc32.Checksum(fields, crc32.MakeTable(crc32.Castagnoli))), fields)
}

// FuzzLies sends well-formed messages with numbers near the member's own, which random bytes seldom hit.
func FuzzLies(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		dice := rand.New(rand.NewPCG(seed, 0))
		near := func(n uint64) uint64 { return max(n+[]uint64{0, 1, 2, 2, 2, 2, 3, 4}[dice.IntN(8)], 2) - 2 }
		_, target, _ := situate(t, uint8(seed%situations))
		for range 200 {
			e := envelope{Kind: []kind{appending, kind(1 + dice.IntN(int(timeoutNow)))}[min(dice.IntN(4), 1)], Role: Role(dice.IntN(4)),
				Begun: dice.IntN(2) == 0, Reject: dice.IntN(4) == 0, Forced: dice.IntN(4) == 0,
				Term: near(target.state.Term), Index: near(target.storage.last), Commit: near(target.committed), Hint: near(target.storage.last)}
			own, _ := target.storage.Term(e.Index)
			if e.LogTerm = near(own); e.Kind == appending {
				e.Count = dice.Uint32N(3)
			}
			wire := encoded(e)
			for i := range uint64(e.Count) {
				wire = append(wire, emptyBatch(e.Term, e.Index+i+1)...)
			}
			in, err := Decode((target.id+dice.Uint64N(2))%3+1, bytes.NewReader(wire))
			if err == nil && !target.endures(in, []int{0, 0, 1, 1, electionTicks}[dice.IntN(5)]) {
				return
			}
		}
	})
}

// FuzzSnapshot is FuzzMessages for a copy of the store.
func FuzzSnapshot(f *testing.F) {
	r := newRig(f, store.SyncFlush, faultfs.New(0))
	leader, _, _ := r.elect()
	for range 3 {
		r.commit(leader, setting("key"))
	}
	r.expire(leader)
	var wire bytes.Buffer
	require.NoError(f, WriteSnapshot(&wire, Outgoing{envelope: envelope{Kind: snapshot, Term: 1}, log: leader.log}))
	for situation := range uint8(situations) {
		f.Add(situation, wire.Bytes())
	}
	f.Fuzz(func(t *testing.T, situation uint8, data []byte) {
		_, target, _ := situate(t, situation%situations)
		if in, err := target.ReadSnapshot(target.id%3+1, bytes.NewReader(data)); err == nil {
			target.endures(in, 2*electionTicks)
		}
	})
}
