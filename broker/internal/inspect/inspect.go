// Package inspect answers questions about a broker, in plain data. It derives
// everything from what is stored anyway, so it costs the send path nothing.
package inspect

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/store"
)

const (
	defaultLimit = 100
	// MaxLimit is the longest page.
	MaxLimit    = 1000
	maxBuilding = 2
	// searchTime is how long one page may search before it returns what it has, with a cursor.
	searchTime = 100 * time.Millisecond
)

// Inspector is safe for concurrent use.
type Inspector struct {
	core    *core.Core
	dev     bool
	host    func() netip.AddrPort
	started time.Time
	skipped skippedWatch
	// building holds a token for each answer with large bodies that is being put together.
	building chan struct{}
	waits    atomic.Int64
}

// New returns an inspector. host gives the store host in offset ids.
func New(c *core.Core, dev bool, host func() netip.AddrPort) *Inspector {
	return &Inspector{core: c, dev: dev, host: host, started: c.Now(), building: make(chan struct{}, maxBuilding)}
}

// takeTurn waits until an answer with large bodies may be put together.
func (i *Inspector) takeTurn() (end func()) {
	i.building <- struct{}{}
	return func() { <-i.building }
}

// Overview returns the broker at a glance.
func (i *Inspector) Overview() (api.Overview, error) {
	c := i.core
	o := api.Overview{
		Mode: "durable", Cluster: c.Settings().BrokerClusterName, Broker: c.Settings().BrokerName, Started: i.started, Now: c.Now(),
		Replicated:    c.Settings().Replicated,
		PendingTimers: c.Timers.Pending(), OpenTransactions: c.Transactions.Count(txn.Open),
		ParkedTransactions: c.Transactions.Count(txn.Parked), DoubtedTransactions: c.Transactions.Count(txn.Doubted),
		Clients: len(c.Clients.All()), Notices: len(c.Notices.All()), Faults: len(c.Faults().All()), Groups: len(i.userGroups()),
	}
	if i.dev {
		o.Mode = "dev"
	}
	for _, topic := range c.Topics.All() {
		o.Sent.Messages += topic.Traffic.Messages.Load()
		o.Sent.Bytes += topic.Traffic.Bytes.Load()
		if kind := kindOf(topic); kind == api.UserTopic || kind == api.DeadLetterTopic {
			o.Topics++
		}
	}
	o.Consumed.Messages, o.Consumed.Bytes = c.Offsets.Delivered()
	for _, segment := range c.Store.Segments() {
		o.StoredBytes += segment.Bytes
	}
	var err error
	if o.FreeBytes, err = c.Store.FreeBytes(); err != nil {
		o.FreeBytes = -1
	}
	if o.OpenTransactions == 0 {
		return o, nil
	}
	return o, c.Transactions.Scan(txn.Open, math.MinInt64, func(t txn.Transaction) bool {
		var half store.Message
		if half.Load(c.Store, t.Payload) == nil {
			o.OldestOpen = time.UnixMilli(half.StoreTime)
		}
		return false
	})
}

func (i *Inspector) userGroups() []*groups.Group {
	return slices.DeleteFunc(i.core.Groups.All(), func(g *groups.Group) bool { return groups.IsBuiltIn(g.Name) })
}

// Clients lists the connections, oldest first.
func (i *Inspector) Clients(paging api.Paging) (page api.Page[api.Client], err error) {
	limit, from, err := readPaging(paging, 0)
	if err != nil {
		return page, err
	}
	page.Items = []api.Client{}
	for _, c := range i.core.Clients.All() {
		if c.Client.Serial < from {
			continue
		}
		if len(page.Items) == limit {
			page.Next = cursorAt(c.Client.Serial)
			break
		}
		page.Items = append(page.Items, api.Client{ID: c.ID, Address: c.Client.Address.String(), Language: c.Language,
			Version: c.Version, Heartbeat: c.Heartbeat, ProducerGroups: c.Producers, ConsumerGroups: c.Consumers})
	}
	return page, nil
}

// Notices lists the causes of surprises, newest first.
func (i *Inspector) Notices(paging api.Paging) (page api.Page[api.Notice], err error) {
	limit, from, err := readPaging(paging, 0)
	if err != nil {
		return page, err
	}
	i.lookForSkipped()
	all := i.core.Notices.All()
	if all = all[min(from, int64(len(all))):]; len(all) > limit {
		all, page.Next = all[:limit], cursorAt(from+int64(limit))
	}
	page.Items = make([]api.Notice, len(all))
	for at, n := range all {
		page.Items[at] = api.Notice{Kind: string(n.Kind), Topic: n.Topic, Group: n.Group, Text: n.Text, Count: n.Count, First: n.First, Last: n.Last}
	}
	return page, nil
}

// bounded applies the default and the maximum of a parameter.
func bounded[T ~int | ~int64](name string, value, usual, most T) (T, error) {
	if value < 0 || value > most {
		return 0, refusal.Invalid.Errorf("%s is %v: want a positive value of up to %v", name, value, most)
	}
	return cmp.Or(value, usual), nil
}

// readPaging reads a cursor that is a number.
func readPaging(paging api.Paging, start int64) (limit int, cursor int64, err error) {
	if limit, err = bounded("limit", paging.Limit, defaultLimit, MaxLimit); err != nil || paging.Cursor == "" {
		return limit, start, err
	}
	if cursor, err = strconv.ParseInt(paging.Cursor, 10, 64); err != nil || cursor < 0 {
		return 0, 0, badCursor(paging.Cursor)
	}
	return limit, cursor, nil
}

func badCursor(cursor string) error {
	return refusal.Invalid.Errorf("the cursor %.60q is not one that this list gave", cursor)
}

func cursorAt(n int64) string { return strconv.FormatInt(n, 10) }

// pageByName describes a page of a list that is sorted by name.
func pageByName[From, To any](all []From, paging api.Paging, contains string, name func(From) string, describe func(From) (To, error)) (page api.Page[To], err error) {
	limit, err := bounded("limit", paging.Limit, defaultLimit, MaxLimit)
	if err != nil {
		return page, err
	}
	page.Items, contains = []To{}, strings.ToLower(contains)
	for _, item := range all {
		if name(item) < paging.Cursor || !strings.Contains(strings.ToLower(name(item)), contains) {
			continue
		}
		if len(page.Items) == limit {
			page.Next = name(item)
			break
		}
		described, err := describe(item)
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, described)
	}
	return page, nil
}

// budget ends a page that has taken long enough or grown large enough, but never before its first candidate.
type budget struct {
	room, bytes, looked int
	deadline            time.Time
}

const maxPageBytes = 8 << 20

func newBudget(limit int) budget { return budget{room: limit, deadline: time.Now().Add(searchTime)} }

// spent is asked before each candidate.
func (b *budget) spent() bool {
	b.looked++
	return b.room == 0 || b.bytes >= maxPageBytes || b.looked%16 == 0 && time.Now().After(b.deadline)
}

func (b *budget) add(m *api.Message) {
	b.room--
	b.bytes += len(m.Body) + len(m.Binary)
	for name, value := range m.Properties {
		b.bytes += len(name) + len(value)
	}
}
