package replica

import (
	"context"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rocketlet/rocketlet/internal/processtest"
	"github.com/rocketlet/rocketlet/store"
)

const sharedSecret = "sixteen characters or more"

// record is a log, or traffic, that several goroutines write.
type record struct{ processtest.Output }

func (r *record) has(text string) bool { return strings.Contains(r.String(), text) }

// tapped copies what its connections receive.
type tapped struct {
	net.Listener
	seen *record
}

type tappedConn struct {
	net.Conn
	io.Reader
}

func (c tappedConn) Read(data []byte) (int, error) { return c.Reader.Read(data) }

func (l tapped) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return tappedConn{conn, io.TeeReader(conn, l.seen)}, nil
}

// hangingDisk holds up the syncs of the log while it is locked.
type hangingDisk struct {
	vfs.FS
	gate *sync.RWMutex
}

type hangingFile struct {
	vfs.File
	gate *sync.RWMutex
}

func (d hangingDisk) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(name, category, options...)
	return hangingFile{file, d.gate}, err
}

func (f hangingFile) SyncData() error {
	f.gate.RLock()
	defer f.gate.RUnlock()
	return f.File.SyncData()
}

type trio struct {
	disks    [3]sync.RWMutex
	members  [3]*Member
	peers    map[string]string
	logs     [3]record
	traffic  record
	promoted chan promotion
}

type promotion struct {
	member int
	store  *store.Store
}

// startTrio lets adjust change the options of member c.
func startTrio(t *testing.T, secret string, adjust func(*Options)) *trio {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	g := &trio{peers: map[string]string{}, promoted: make(chan promotion, 100)}
	names, listeners := []string{"a", "b", "c"}, []net.Listener{}
	for _, name := range names {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		g.peers[name], listeners = listener.Addr().String(), append(listeners, listener)
	}
	for i, name := range names {
		options := Options{Group: "g", Peers: g.peers, Self: name, Secret: secret, Listener: tapped{listeners[i], &g.traffic},
			Store: store.Options{Dir: t.TempDir(), FS: hangingDisk{vfs.Default, &g.disks[i]}, Logger: zerolog.New(&g.logs[i])},
			Serve: func(_ context.Context, tenure Tenure) error {
				if tenure.Leading {
					g.promoted <- promotion{i, tenure.Store}
				}
				return nil
			}}
		if name == "c" && adjust != nil {
			adjust(&options)
		}
		g.members[i] = NewMember()
		require.NoError(t, g.members[i].Start(options))
		t.Cleanup(func() { require.NoError(t, g.members[i].Close()) })
	}
	return g
}

func set(ctx context.Context, s *store.Store, value string) error {
	return s.Commit(ctx, func(tx *store.Tx) error { tx.Set([]byte("key"), []byte(value)); return nil })
}

// commit tries each leader in turn, since a busy machine may depose one. It returns the one that took it.
func (g *trio) commit(t *testing.T, value string) (leader int, _ *store.Store) {
	for {
		select {
		case p := <-g.promoted:
			if set(t.Context(), p.store, value) == nil {
				return p.member, p.store
			}
		case <-time.After(time.Minute):
			require.Fail(t, "no leader")
		}
	}
}

func TestASecretHidesTheTraffic(t *testing.T) {
	for secret, readable := range map[string]bool{"": true, sharedSecret: false} {
		t.Run(secret, func(t *testing.T) {
			g := startTrio(t, secret, nil)
			g.commit(t, "an order for a bicycle")
			require.Equal(t, readable, g.traffic.has("an order for a bicycle"))
		})
	}
}

func TestAMemberWithOtherSettingsIsRefusedAndToldWhy(t *testing.T) {
	for name, c := range map[string]struct {
		secret string
		adjust func(*Options)
		reason string
	}{
		"another secret": {sharedSecret, func(o *Options) { o.Secret += "!" }, "dLegerSecret"},
		"no secret":      {sharedSecret, func(o *Options) { o.Secret = "" }, "dLegerSecret"},
		"a lone secret":  {"", func(o *Options) { o.Secret = sharedSecret }, "dLegerSecret"},
		"another name":   {"", func(o *Options) { o.Shared = "brokerName=b" }, "must be alike"},
		"another group":  {"", func(o *Options) { o.Group = "other" }, "looks for"},
		"mixed-up ports": {"", func(o *Options) {
			o.Peers = map[string]string{"a": o.Peers["b"], "b": o.Peers["a"], "c": o.Peers["c"]}
		}, "looks for"},
	} {
		t.Run(name, func(t *testing.T) {
			g := startTrio(t, c.secret, c.adjust)
			require.Eventually(t, func() bool { return g.logs[0].has(c.reason) && g.logs[2].has(c.reason) },
				time.Minute, 5*time.Millisecond)
			require.Zero(t, g.members[0].Status().Leader)
			require.False(t, g.members[0].Status().Members[2].Reachable)
			require.False(t, g.logs[2].has(sharedSecret))
		})
	}
}

func TestStrangersOnThePeerPortAreDropped(t *testing.T) {
	g := startTrio(t, "", nil)
	for _, sent := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x02{}", "\x00\x04null", "\x00\x01x"} {
		conn, err := net.Dial("tcp", g.peers["a"])
		require.NoError(t, err)
		_, err = io.WriteString(conn, sent)
		require.NoError(t, err)
		require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.ReadAll(conn)
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		require.NoError(t, conn.Close())
	}
	g.commit(t, "still working")
}

func TestALeaderWhoseDiskHangsStepsDown(t *testing.T) {
	g := startTrio(t, "", nil)
	leader, s := g.commit(t, "before")
	require.Eventually(t, func() bool {
		return g.members[(leader+1)%3].Status().CaughtUp && g.members[(leader+2)%3].Status().CaughtUp
	}, time.Minute, 5*time.Millisecond)
	g.disks[leader].Lock()
	defer g.disks[leader].Unlock()
	require.Error(t, set(t.Context(), s, "during"))
	next, _ := g.commit(t, "after")
	require.NotEqual(t, leader, next)
	require.ErrorIs(t, s.Err(), store.ErrNotLeader, "while its disk still hangs")
}

func TestFollowersThatStoreNothingEndTheWait(t *testing.T) {
	g := startTrio(t, "", nil)
	leader, s := g.commit(t, "before")
	func() {
		for _, follower := range []int{(leader + 1) % 3, (leader + 2) % 3} {
			g.disks[follower].Lock()
			defer g.disks[follower].Unlock()
		}
		require.ErrorIs(t, set(t.Context(), s, "during"), store.ErrGroupStuck)
	}()
	require.Eventually(t, func() bool { return s.Hindrance() == nil }, time.Minute, 5*time.Millisecond)
	require.NoError(t, set(t.Context(), s, "after"))
}
