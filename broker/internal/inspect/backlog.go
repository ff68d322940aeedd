package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

var (
	listedStates = map[api.TransactionState]txn.State{api.Open: txn.Open, api.Parked: txn.Parked, api.Doubted: txn.Doubted}
	stateNames   = map[txn.State]api.TransactionState{txn.Open: api.Open, txn.Parked: api.Parked, txn.Doubted: api.Doubted,
		txn.Committed: api.Committed, txn.RolledBack: api.RolledBack}
	eventNames   = map[txn.EventKind]string{txn.Checked: "checked", txn.Answered: "answered", txn.WasParked: "parked", txn.Resumed: "resumed", txn.Lapsed: "lapsed"}
	verdictNames = map[txn.Verdict]string{txn.Unknown: "unknown", txn.Commit: "commit", txn.Rollback: "rollback"}
	sourceNames  = map[txn.Source]string{txn.Producer: "producer", txn.CheckBack: "check", txn.Operator: "operator"}
)

// Transactions lists unsettled transactions, oldest first.
func (i *Inspector) Transactions(query api.TransactionQuery) (page api.Page[api.Transaction], err error) {
	state, listed := listedStates[cmp.Or(query.State, api.Open)]
	if !listed {
		return page, refusal.Invalid.Errorf("state is %.40q: want open, parked or doubted", query.State)
	}
	limit, from, err := readPaging(query.Paging, 0)
	if err != nil {
		return page, err
	}
	page.Items = []api.Transaction{}
	left := newBudget(limit)
	var half store.Message
	scanErr := i.core.Transactions.Scan(state, from, func(t txn.Transaction) bool {
		if left.spent() {
			page.Next = cursorAt(t.ID)
			return false
		}
		if cmp.Or(query.Group, t.Group) != t.Group {
			return true
		}
		var loaded bool
		if loaded, err = i.load(&half, t.Payload); loaded && (query.Topic == "" || query.Topic == string(half.Properties.Get(message.RealTopic))) {
			described := i.describeTransaction(t, &half.Record)
			page.Items = append(page.Items, described)
			left.add(&described.Half)
		}
		return err == nil
	})
	return page, errors.Join(err, scanErr)
}

// load reads a record that the store named. One that is not written yet, or no longer, is passed over.
func (i *Inspector) load(m *store.Message, position int64) (loaded bool, err error) {
	if err = m.Load(i.core.Store, position); errors.Is(err, store.ErrNoRecord) {
		return false, nil
	}
	return err == nil, err
}

func (i *Inspector) describeTransaction(t txn.Transaction, half *message.Record) api.Transaction {
	described := api.Transaction{Half: i.describe(half, backlogBodyLimit), State: stateNames[t.State], Events: []api.TransactionEvent{}}
	described.Topic, described.Group = described.Half.Properties[message.RealTopic], described.Half.Properties[message.ProducerGroup]
	if t.Due != 0 {
		described.Due = time.UnixMilli(t.Due)
	}
	for _, e := range t.Events {
		event := api.TransactionEvent{Time: time.UnixMilli(e.Time), Kind: eventNames[e.Kind]}
		switch e.Kind {
		case txn.Answered:
			event.Verdict, event.Source = verdictNames[e.Verdict], sourceNames[e.Source]
		case txn.Checked:
			described.Checks++
		}
		described.Events = append(described.Events, event)
	}
	if !t.State.Settled() {
		described.Checks = int(t.Checks)
	}
	return described
}

// TransactionID returns the id of the transaction that a message id or its half's offset id names.
func (i *Inspector) TransactionID(ref api.MessageRef) (int64, error) {
	id, found, err := i.core.Transactions.Find("", ref.ID)
	if !found && err == nil {
		id, found = message.ParseOffsetID(ref.ID)
	}
	if found && err == nil {
		_, found, err = i.transaction(id)
	}
	if !found && err == nil {
		err = refusal.NotFound.Errorf("no transaction has the id %.80q", ref.ID)
	}
	return id, err
}

// Transaction returns a transaction in any state.
func (i *Inspector) Transaction(ref api.MessageRef) (api.Transaction, error) {
	id, err := i.TransactionID(ref)
	if err != nil {
		return api.Transaction{}, err
	}
	t, _, err := i.transaction(id)
	return t, err
}

func (i *Inspector) transaction(id int64) (described api.Transaction, found bool, err error) {
	var t txn.Transaction
	_, err = i.core.Store.Update(func(tx *store.Tx) error {
		t, found = i.core.Transactions.Get(tx, id)
		return nil
	})
	var half store.Message
	if found && err == nil {
		found, err = i.load(&half, cmp.Or(t.Payload, id))
	}
	if !found || err != nil {
		return described, false, err
	}
	return i.describeTransaction(t, &half.Record), true, nil
}

// Timers lists the delayed messages and retries that are pending, soonest first.
func (i *Inspector) Timers(query api.TimerQuery) (page api.Page[api.Timer], err error) {
	limit, err := bounded("limit", query.Limit, defaultLimit, MaxLimit)
	if err != nil {
		return page, err
	}
	due, id := int64(math.MinInt64), int64(0)
	if query.Cursor != "" {
		if _, err := fmt.Sscanf(query.Cursor, timerCursor, &due, &id); err != nil {
			return page, badCursor(query.Cursor)
		}
	}
	page.Items = []api.Timer{}
	left := newBudget(limit)
	var held store.Message
	scanErr := i.core.Scheduler.Scan(due, id, func(d schedule.Deadline) bool {
		if left.spent() {
			page.Next = fmt.Sprintf(timerCursor, d.Due, d.ID)
			return false
		}
		if d.Kind != schedule.Delivery || query.Topic != "" && !d.Concerns(i.core.Store, query.Topic) {
			return true
		}
		var loaded bool
		if loaded, err = i.load(&held, d.Payload); loaded {
			described := i.describeTimer(&held.Record, d.Due, api.Pending)
			page.Items = append(page.Items, described)
			left.add(&described.Message)
		}
		return err == nil
	})
	return page, errors.Join(err, scanErr)
}

const timerCursor = "%d.%d"

func (i *Inspector) describeTimer(held *message.Record, due int64, state api.TimerState) api.Timer {
	t := api.Timer{Message: i.describe(held, backlogBodyLimit), Due: time.UnixMilli(min(due, lastMilli)), State: state}
	if t.Topic = t.Message.Properties[message.RealTopic]; string(held.Topic) == topics.Schedule {
		t.Level = int(held.QueueID) + 1
	}
	return t
}
