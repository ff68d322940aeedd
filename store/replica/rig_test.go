package replica

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/faultfs"
	"github.com/rocketlet/rocketlet/store"
)

// rig is three Nodes with no clock, whose messages arrive at once and in order, if at all.
type rig struct {
	testing.TB
	durability store.Durability
	seats      []*seat
	queue      []letter
	delivered  []letter
	lost       func(letter) bool
}

type seat struct {
	*Node
	disk  *faultfs.Disk
	mount *faultfs.Mount
	// A frozen member does nothing and hears nothing. A lazy one never syncs.
	frozen, lazy bool
}

type letter struct {
	from ID
	Outgoing
	wire []byte
}

func onDisk(mount *faultfs.Mount) store.Options {
	return store.Options{Dir: "data", FS: mount, Manual: true}
}

// newRig starts each member on a copy of origin.
func newRig(t testing.TB, durability store.Durability, origin *faultfs.Disk) *rig {
	r := &rig{TB: t, durability: durability, lost: func(letter) bool { return false }}
	for i := range uint64(3) {
		r.seats = append(r.seats, &seat{disk: origin.Copy(i)})
		r.start(r.seats[i])
	}
	t.Cleanup(func() {
		for _, s := range r.seats {
			s.kill()
		}
	})
	return r
}

func (r *rig) start(s *seat) {
	names, place := []string{"a", "b", "c"}, slices.Index(r.seats, s)
	s.mount = s.disk.Mount()
	options := onDisk(s.mount)
	options.Durability = r.durability
	var err error
	s.Node, err = OpenNode(NodeOptions{Group: "group", Members: names, Self: names[place], Store: options,
		Send:   func(out Outgoing) { r.queue = append(r.queue, letter{from: ID(place + 1), Outgoing: out}) },
		Serve:  func(Tenure) func() { return func() {} },
		Random: func(n int) int { return 2 * place % n }})
	require.NoError(r, err)
}

func (s *seat) kill() {
	s.mount.Kill()
	_ = s.Close() // it only frees memory
}

func (r *rig) wipe(s *seat) {
	s.kill()
	s.disk = faultfs.New(0)
	r.start(s)
}

// forget is a power cut that keeps no more than the disk had when saved was copied.
func (r *rig) forget(s *seat, saved *faultfs.Disk) {
	s.kill()
	s.disk = saved
	r.start(s)
}

func (r *rig) advance(s *seat) {
	require.NoError(r, s.Advance())
	if !s.lazy {
		require.NoError(r, s.Store().Sync())
		require.NoError(r, s.Advance())
	}
}

func (r *rig) deliver(l letter) {
	from, to := r.seats[l.from-1], r.seats[l.To-1]
	if l.IsSnapshot() {
		defer from.SnapshotSent(l.To, true)
	}
	if to.frozen || r.lost(l) {
		return
	}
	var wire bytes.Buffer
	read := Decode
	if l.IsSnapshot() {
		require.NoError(r, WriteSnapshot(&wire, l.Outgoing))
		read = to.ReadSnapshot
	} else {
		require.NoError(r, new(Encoder).Encode(&wire, l.Outgoing))
	}
	l.wire = wire.Bytes()
	for r.delivered = append(r.delivered, l); wire.Len() > 0; r.advance(to) {
		in, err := read(l.from, &wire)
		require.NoError(r, err)
		require.NoError(r, to.Receive(in))
	}
}

func (r *rig) tick(times int) {
	for range times {
		for _, s := range r.seats {
			if !s.frozen {
				require.NoError(r, s.Tick())
				r.advance(s)
			}
			for ; len(r.queue) > 0; r.queue = r.queue[1:] {
				r.deliver(r.queue[0])
			}
		}
	}
}

func (r *rig) until(what string, reached func() bool) {
	r.Helper()
	for ticks := 0; !reached(); ticks++ {
		require.Less(r, ticks, 300, "never: %s", what)
		r.tick(1)
	}
}

// elect returns the leader among those that are not frozen, and then the others.
func (r *rig) elect() (leader, second, third *seat) {
	r.Helper()
	var i int
	r.until("a leader", func() bool {
		i = slices.IndexFunc(r.seats, func(s *seat) bool { return !s.frozen && s.tenure.Leading })
		return i >= 0
	})
	return r.seats[i], r.seats[(i+1)%3], r.seats[(i+2)%3]
}

func (r *rig) propose(s *store.Store, move func(*store.Tx)) int64 {
	position, err := s.Update(func(tx *store.Tx) error { move(tx); return nil })
	require.NoError(r, err)
	s.Flush()
	return position
}

func (r *rig) commit(leader *seat, move func(*store.Tx)) int64 {
	r.Helper()
	position := r.propose(leader.Store(), move)
	r.until("a commit", func() bool { return leader.Store().Committed() >= position })
	return position
}

// expire makes every member that runs delete all but the newest segment.
func (r *rig) expire(leader *seat) {
	r.commit(leader, (*store.Tx).Roll)
	segments := leader.Store().Segments()
	r.commit(leader, func(tx *store.Tx) { tx.Expire(segments[len(segments)-1].End) })
	r.tick(2 * heartbeatTicks)
	for _, s := range r.seats {
		if !s.frozen {
			require.NoError(r, s.Store().Checkpoint())
		}
	}
}

func setting(key string) func(*store.Tx) {
	return func(tx *store.Tx) { tx.Set([]byte(key), []byte("value")) }
}

func (r *rig) keys(s *seat) (keys []string) {
	require.NoError(r, s.Store().Scan(nil, []byte{0xFF}, func(key, _ []byte) bool { keys = append(keys, string(key)); return true }))
	return keys
}

func between(a, b *seat) func(letter) bool {
	return func(l letter) bool { return l.from == a.id && l.To == b.id || l.from == b.id && l.To == a.id }
}
