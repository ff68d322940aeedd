package replica

import (
	"bytes"
	"encoding/binary"
	"math"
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
		r, target, _ := situate(t, situation%situations)
		for wire := bytes.NewReader(data); ; r.queue = nil {
			in, err := Decode((target.id+ID(wire.Len()%2))%3+1, wire)
			if err != nil {
				break
			}
			in.Origin = target.state.Origin
			if target.Receive(in) != nil || target.Tick() != nil || target.Store().Sync() != nil || target.Advance() != nil {
				return
			}
			target.Status().WhyNoLeader()
		}
		for range 2 * electionTicks {
			require.NoError(t, target.Tick())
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
		in, err := target.ReadSnapshot(target.id%3+1, bytes.NewReader(data))
		if in.Origin = target.state.Origin; err == nil && target.Receive(in) == nil {
			for range 2 * electionTicks {
				require.NoError(t, target.Tick())
			}
		}
	})
}
