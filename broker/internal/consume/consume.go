// Package consume is the way out: joining a group, pulling, and keeping the group's place.
package consume

import (
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/faults"
	"github.com/rocketlet/rocketlet/broker/internal/filter"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Consumers serves consumer groups.
type Consumers struct {
	Store    *store.Store
	Settings func() *settings.Settings
	Topics   *topics.Table
	Groups   *groups.Table
	Offsets  *groups.Offsets
	Locks    *groups.Locks
	Clients  *clients.Registry
	Faults   faults.Set
	// ClearedBefore is the position before which a test has thrown every message away, or 0.
	ClearedBefore atomic.Int64
}

// Compile reads a subscription's expression. A nil filter passes everything.
func (c *Consumers) Compile(kind, expression string) (*filter.Filter, error) {
	if kind == "SQL92" && !c.Settings().EnablePropertyFilter {
		return nil, refusal.Failed.Errorf("the broker does not filter by SQL92: enablePropertyFilter is false")
	}
	compiled, err := filter.Compile(kind, expression)
	if err != nil {
		return nil, refusal.BadFilter.Errorf("%v", err)
	}
	return compiled, nil
}

// Heartbeat registers a client, and creates its groups and their retry topics where the settings
// allow. A group that cannot exist is left out: its pulls say why. It returns the position to wait for.
func (c *Consumers) Heartbeat(client *clients.Client, beat clients.Heartbeat) (int64, error) {
	if err := beat.Check(); err != nil {
		return 0, err
	}
	for _, consumer := range beat.Consumers {
		previous := c.Clients.Membership(client, consumer.Group)
		for topic, subscription := range consumer.Subscriptions {
			if previous != nil && previous.Subscriptions[topic].SameFilter(subscription) && previous.Subscriptions[topic].Filter != nil {
				subscription.Filter = previous.Subscriptions[topic].Filter
			} else {
				subscription.Filter, subscription.Err = c.Compile(subscription.Kind, subscription.Expression)
			}
			consumer.Subscriptions[topic] = subscription
		}
	}
	var accepted []clients.Consumer
	position, err := c.Store.Update(func(tx *store.Tx) error {
		for _, consumer := range beat.Consumers {
			if c.prepareGroup(tx, consumer) == nil {
				accepted = append(accepted, consumer)
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	beat.Consumers = accepted
	return position, c.Clients.Heartbeat(client, beat)
}

func (c *Consumers) prepareGroup(tx *store.Tx, consumer clients.Consumer) error {
	group, err := c.Groups.Ensure(tx, consumer.Group)
	if err != nil {
		return err
	}
	for _, subscription := range consumer.Subscriptions {
		if subscription.IsSQL() && !group.UsesSQL {
			changed := *group
			changed.UsesSQL = true
			if group, err = c.Groups.Put(tx, changed); err != nil {
				return err
			}
		}
	}
	// At maxTopics the group still consumes, and its first retry says what is wrong.
	_, _ = c.Topics.Ensure(tx, group.RetryTopic(), max(1, group.RetryQueues))
	return nil
}

// Admit returns the group and the topic if the one may read the other.
func (c *Consumers) Admit(groupName, topicName string) (*groups.Group, *topics.Topic, error) {
	if permission := c.Settings().BrokerPermission; permission&topics.Read == 0 {
		return nil, nil, refusal.Forbidden.Errorf("the broker serves no consumers: brokerPermission is %d", permission)
	}
	group, err := c.Groups.Use(groupName)
	if err != nil {
		return nil, nil, err
	}
	if !group.Consume {
		return nil, nil, refusal.Forbidden.Errorf("the group %s may not consume", group.Name)
	}
	topic, err := c.Topics.Require(topicName)
	return group, topic, err
}

// Lock takes or renews a client's locks, and returns the indexes of those that it has, with the position to wait for.
func (c *Consumers) Lock(client string, places []groups.Place) (granted []int, position int64, err error) {
	if len(client) > 255 {
		return nil, 0, refusal.Failed.Errorf("a client id has at most 255 bytes")
	}
	position, err = c.Store.PacedUpdate(func(tx *store.Tx) error {
		for i, place := range places {
			valid := groups.CheckName(place.Group) == nil && topics.CheckName(place.Topic) == nil
			if valid && c.Locks.Acquire(tx, place, client) {
				granted = append(granted, i)
			}
		}
		return nil
	})
	return granted, position, err
}

// Unlock frees a client's locks.
func (c *Consumers) Unlock(client string, places []groups.Place) (int64, error) {
	return c.Store.PacedUpdate(func(tx *store.Tx) error {
		for _, place := range places {
			c.Locks.Release(tx, place, client)
		}
		return nil
	})
}
