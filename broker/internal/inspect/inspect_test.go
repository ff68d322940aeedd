package inspect

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// fixture is an inspector over a store that is filled directly, by a clock that it moves.
type fixture struct {
	*Inspector
	testing.TB
	millis atomic.Int64
}

func newFixture(t testing.TB, segmentSize int64) *fixture {
	f := &fixture{TB: t}
	f.millis.Store(1_800_000_000_000)
	now := func() time.Time { return time.UnixMilli(f.millis.Load()) }
	s, err := store.Open(store.Options{Dir: t.TempDir(), Durability: store.Throwaway, SegmentSize: segmentSize, Now: now})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	current := settings.Defaults()
	current.MaxTopics = 1 << 20
	c, err := core.Load(core.Options{Store: s, Settings: current, Now: now})
	require.NoError(t, err)
	f.Inspector = New(c, true, func() netip.AddrPort { return netip.MustParseAddrPort("127.0.0.1:10911") })
	return f
}

func (f *fixture) move(change func(*store.Tx)) {
	f.millis.Add(1)
	require.NoError(f, f.core.Store.Commit(f.Context(), func(tx *store.Tx) error { change(tx); return nil }))
}

func record(topic string, queue int, id, key, tag, body string) *message.Record {
	return &message.Record{Topic: []byte(topic), QueueID: int32(queue), Body: []byte(body),
		Properties: message.Properties(nil).With(message.UniqueKey, id).With(message.Keys, key).With(message.Tags, tag)}
}

func (f *fixture) ids(query api.MessageQuery) (ids []string) {
	for {
		page, err := f.Messages(f.Context(), query)
		require.NoError(f, err)
		require.LessOrEqual(f, len(page.Items), query.Limit)
		for _, m := range page.Items {
			ids = append(ids, m.ID)
		}
		if query.Cursor = page.Next; page.Next == "" {
			return ids
		}
	}
}

func TestEverySearchAgreesWithAPlainScan(t *testing.T) {
	f, random := newFixture(t, 64<<10), rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var stored []api.Message
	for n := range 1200 {
		f.move(func(tx *store.Tx) {
			for i := range 4 {
				r := record(pick("a", "a", "b", "%DLQ%g", "%DLQ%h"), random.IntN(3), fmt.Sprint(n, ".", i), "common "+fmt.Sprint("k", random.IntN(50)),
					pick("x", "y", "z"), strings.Repeat(pick("p", "q"), 1+random.IntN(99)))
				_, _ = f.core.Topics.Ensure(tx, string(r.Topic), 3)
				tx.Append(r)
				stored = append(stored, f.Describe(r))
			}
		})
		if n == 700 {
			require.NoError(t, f.core.Store.Checkpoint())
		}
	}
	for range 150 {
		some := stored[random.IntN(len(stored))]
		m := api.Match{Topic: pick("", "", "a", "b"), Key: pick("", "", "common", "k7"), Tag: pick("", "y"), BodyContains: pick("", "", "qqq"),
			ID: pick("", "", "", "", some.ID, some.OffsetID)}
		if m.DeadLetters = m.Topic == "" && random.IntN(3) == 0; m.DeadLetters {
			m.Group = pick("", "g")
		}
		if random.IntN(2) == 0 {
			m.From = some.StoreTime.Add(-time.Duration(random.IntN(300)) * time.Millisecond)
		}
		if random.IntN(2) == 0 {
			m.To = some.StoreTime.Add(time.Duration(random.IntN(300)) * time.Millisecond)
		}
		var wanted []string
		for _, s := range stored {
			if (m.Topic == "" || m.Topic == s.Topic) && (m.Key == "" || slices.Contains(s.Keys, m.Key)) && (m.Tag == "" || m.Tag == s.Tag) &&
				strings.Contains(s.Body, m.BodyContains) && (m.ID == "" || m.ID == s.ID || m.ID == s.OffsetID) &&
				(!m.DeadLetters || strings.HasPrefix(s.Topic, "%DLQ%"+m.Group)) && !s.StoreTime.Before(m.From) && (m.To.IsZero() || !s.StoreTime.After(m.To)) {
				wanted = append(wanted, s.ID)
			}
		}
		query := api.MessageQuery{Match: m, Order: api.OldestFirst, Paging: api.Paging{Limit: 1 + len(wanted)/5 + random.IntN(3)}}
		require.Equal(t, wanted, f.ids(query), "%+v", query)
		query.Order = api.NewestFirst
		slices.Reverse(wanted)
		require.Equal(t, wanted, f.ids(query), "%+v", query)
	}
}

func TestATailMissesNothingWhileMessagesArrive(t *testing.T) {
	for _, topic := range []string{"", "a"} {
		f := newFixture(t, 16<<10)
		f.move(func(tx *store.Tx) { tx.Append(record("a", 0, "before", "", "", "x")) })
		page, err := f.Messages(t.Context(), api.MessageQuery{Match: api.Match{Topic: topic}})
		require.NoError(t, err)
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for n := range 1000 {
				f.move(func(tx *store.Tx) { tx.Append(record("a", n%3, fmt.Sprint(n), "", "", "x")) })
			}
		}()
		for n := 0; n < 1000; {
			page, err = f.Messages(t.Context(), api.MessageQuery{Match: api.Match{Topic: topic}, Order: api.OldestFirst,
				Paging: api.Paging{Cursor: page.Tail, Limit: 7}, Wait: api.Duration(time.Minute)})
			require.NoError(t, err)
			require.NotEmpty(t, page.Items)
			for _, m := range page.Items {
				require.Equal(t, fmt.Sprint(n), m.ID)
				n++
			}
		}
		<-sent
	}
}

func TestABodyCannotPoseAsAMessage(t *testing.T) {
	f := newFixture(t, 0)
	f.move(func(tx *store.Tx) {
		first := record("a", 0, "1", "", "", string(record("a", 0, "forged", "", "", "x").Append(nil)))
		tx.Append(first)
		encoded := first.Append(nil)
		gap := tx.Position()
		tx.Append(first)
		// The third record lies as far after the second as that does after the log's end before it.
		body := slices.Clone(first.Body)
		binary.BigEndian.PutUint64(body[28:], uint64(tx.Position()+first.Position-gap+int64(bytes.Index(encoded, first.Body))))
		tx.Append(record("a", 0, "1", "", "", string(body)))
	})
	seeming := 0
	require.NoError(t, f.core.Store.Walk(0, f.core.Store.Committed(), false, func(int64) bool { seeming++; return true }))
	require.Equal(t, 4, seeming)
	require.Equal(t, []string{"1", "1", "1"}, f.ids(api.MessageQuery{Paging: api.Paging{Limit: 10}}))
}

func TestBodiesAreUnpackedUpToTheLimit(t *testing.T) {
	f, text := newFixture(t, 0), strings.Repeat("订单", 1000)
	for codec, c := range map[string]struct {
		flag int32
		open func(io.Writer) io.WriteCloser
	}{
		"zlib": {0x301, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
		"lz4":  {0x101, func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) }},
		"zstd": {0x201, func(w io.Writer) io.WriteCloser { encoder, _ := zstd.NewWriter(w); return encoder }},
	} {
		var packed bytes.Buffer
		w := c.open(&packed)
		_, _ = io.WriteString(w, text)
		require.NoError(t, w.Close())
		r := &message.Record{Body: packed.Bytes(), SysFlag: c.flag}
		whole, cut := f.Describe(r), f.describe(r, 8)
		require.Equal(t, []any{text, codec, false}, []any{whole.Body, whole.Compression, whole.BodyCut})
		require.Equal(t, []any{"订单", true}, []any{cut.Body, cut.BodyCut})
		r.Body = []byte("not packed at all \xff")
		require.Equal(t, r.Body, f.Describe(r).Binary)
	}
}

func TestListsArePaged(t *testing.T) {
	f := newFixture(t, 0)
	f.fill(25, 25)
	var topics, groups, timers []string
	for _, list := range []func(api.Paging) (string, error){
		func(p api.Paging) (string, error) {
			page, err := f.Topics(api.TopicQuery{Kind: api.UserTopic, Contains: "TOPIC-", Paging: p})
			for _, topic := range page.Items {
				topics = append(topics, topic.Name)
			}
			return page.Next, err
		},
		func(p api.Paging) (string, error) {
			page, err := f.Groups(api.GroupQuery{Paging: p})
			for _, group := range page.Items {
				groups = append(groups, group.Topics...)
			}
			return page.Next, err
		},
		func(p api.Paging) (string, error) {
			page, err := f.Timers(api.TimerQuery{Paging: p})
			for _, timer := range page.Items {
				timers = append(timers, timer.Topic)
			}
			return page.Next, err
		},
	} {
		for paging, pages := (api.Paging{Limit: 10}), 1; ; pages++ {
			var err error
			paging.Cursor, err = list(paging)
			if require.NoError(t, err); paging.Cursor == "" {
				require.GreaterOrEqual(t, pages, 3)
				break
			}
		}
	}
	require.Len(t, topics, 25)
	require.Equal(t, topics, groups)
	require.Equal(t, topics, timers)
}

func topicName(n int) string { return fmt.Sprintf("topic-%05d", n) }

// fill gives each topic four queues, a group and a timer. Half the messages go to the first topic, and the rest to each in turn.
func (f *fixture) fill(topicCount, messages int) {
	for n := range topicCount {
		f.move(func(tx *store.Tx) {
			_, _ = f.core.Topics.Ensure(tx, topicName(n), 4)
			_, _ = f.core.Groups.Ensure(tx, topicName(n))
			_ = f.core.Offsets.Set(tx, groups.Place{Group: topicName(n), Topic: topicName(n)}, 0, false)
			f.core.Timers.Publish(tx, record(topicName(n), 0, "timer", "", "", "x"), timer.Plan{Due: 2 * tx.Now()})
		})
	}
	const perMove = 1000
	for from := 0; from < messages; from += perMove {
		f.move(func(tx *store.Tx) {
			for n := from; n < min(from+perMove, messages); n++ {
				tx.Append(record(topicName(n%2*(n/2%topicCount)), n/2/topicCount%4, fmt.Sprint("id", n), fmt.Sprint("key", n, " common"), fmt.Sprint("tag", n%7), "body"))
			}
		})
	}
}

// BenchmarkViews times one page of each view over ten million messages in 10,000 topics, or a fiftieth of the messages under -short.
func BenchmarkViews(b *testing.B) {
	f, messages := newFixture(b, 0), 10_000_000
	if testing.Short() {
		messages /= 50
	}
	f.fill(10_000, messages)
	middle := time.UnixMilli(f.millis.Load() - int64(messages/2000))
	timeView := func(name string, view func() (int, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if found, err := view(); err != nil || found == 0 {
					b.Fatal(found, err)
				}
			}
		})
	}
	for name, query := range map[string]api.MessageQuery{
		"newest": {}, "oldest": {Order: api.OldestFirst}, "time": {Match: api.Match{To: middle}}, "tag": {Match: api.Match{Tag: "tag3"}},
		"id": {Match: api.Match{ID: "id7"}}, "key": {Match: api.Match{Key: "key7"}}, "common key": {Match: api.Match{Key: "common"}},
		"large topic and time": {Match: api.Match{Topic: topicName(0), To: middle}}, "small topic": {Match: api.Match{Topic: topicName(7)}},
		"absent text": {Match: api.Match{BodyContains: "absent"}}, "absent tag": {Match: api.Match{Topic: topicName(0), Tag: "absent"}},
	} {
		timeView("messages/"+name, func() (int, error) {
			page, err := f.Messages(b.Context(), query)
			return len(page.Items) + len(page.Next) + strings.Count(name, "absent"), err
		})
	}
	timeView("message", func() (int, error) { d, err := f.Message(api.MessageRef{ID: "id7"}); return len(d.Deliveries), err })
	timeView("overview", func() (int, error) { o, err := f.Overview(); return o.Topics, err })
	timeView("topics", func() (int, error) { page, err := f.Topics(api.TopicQuery{}); return len(page.Items), err })
	timeView("groups", func() (int, error) { page, err := f.Groups(api.GroupQuery{}); return len(page.Items), err })
	timeView("timers", func() (int, error) { page, err := f.Timers(api.TimerQuery{}); return len(page.Items), err })
}
