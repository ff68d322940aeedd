package standalone

import (
	"context"

	"github.com/rocketlet/rocketlet/api"
)

// all follows a list's pages to the end.
func all[T any](list func(api.Paging) (api.Page[T], error)) (items []T, err error) {
	for paging := (api.Paging{}); ; {
		page, err := list(paging)
		if items, paging.Cursor = append(items, page.Items...), page.Next; err != nil || page.Next == "" {
			return items, err
		}
	}
}

// wholeBodies is the largest body limit.
const wholeBodies = 8 << 20

// Messages returns the stored messages that match, oldest first.
func (p *Pair) Messages(match api.Match) ([]api.Message, error) {
	return all(func(paging api.Paging) (api.Page[api.Message], error) {
		query := api.MessageQuery{Match: match, Paging: paging, Order: api.OldestFirst, BodyLimit: wholeBodies}
		page, err := p.broker.Inspector().Messages(context.Background(), query)
		return page.Page, err
	})
}

// Message returns the record with an offset id, or the newest with a message id, and what has become of it.
func (p *Pair) Message(id string) (api.MessageDetail, error) {
	return p.broker.Inspector().Message(api.MessageRef{ID: id})
}

// WaitForMessages returns the oldest messages that match, once there are enough. Its error says what may be keeping them.
func (p *Pair) WaitForMessages(wait api.MessageWait) ([]api.Message, error) {
	page, err := p.broker.Inspector().WaitForMessages(context.Background(), wait)
	return page.Items, err
}

// WaitForGroup returns a consumer group once it has caught up.
func (p *Pair) WaitForGroup(wait api.GroupWait) (api.Group, error) {
	return p.broker.Inspector().WaitForGroup(context.Background(), wait)
}

// Transactions returns those that are [api.Open], [api.Parked] or [api.Doubted], oldest first.
func (p *Pair) Transactions(state api.TransactionState) ([]api.Transaction, error) {
	return all(func(paging api.Paging) (api.Page[api.Transaction], error) {
		return p.broker.Inspector().Transactions(api.TransactionQuery{State: state, Paging: paging})
	})
}

// Timers returns the pending delayed messages and retries, soonest first.
func (p *Pair) Timers() ([]api.Timer, error) {
	return all(func(paging api.Paging) (api.Page[api.Timer], error) {
		return p.broker.Inspector().Timers(api.TimerQuery{Paging: paging})
	})
}

// Topics returns the topics, by name.
func (p *Pair) Topics() ([]api.Topic, error) {
	return all(func(paging api.Paging) (api.Page[api.Topic], error) {
		return p.broker.Inspector().Topics(api.TopicQuery{Paging: paging})
	})
}

// Groups returns the consumer groups, by name, with their members and lag.
func (p *Pair) Groups() ([]api.Group, error) {
	return all(func(paging api.Paging) (api.Page[api.Group], error) {
		return p.broker.Inspector().Groups(api.GroupQuery{Paging: paging})
	})
}

// Clients returns the connected clients, oldest first.
func (p *Pair) Clients() ([]api.Client, error) { return all(p.broker.Inspector().Clients) }

// Notices says why surprising things happened, newest cause first.
func (p *Pair) Notices() ([]api.Notice, error) { return all(p.broker.Inspector().Notices) }

// Overview returns the broker at a glance.
func (p *Pair) Overview() (api.Overview, error) { return p.broker.Inspector().Overview() }
