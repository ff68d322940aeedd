package core

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/store"
)

// mentionedQueues is what producers ask for, so a topic is the same whoever names it first.
const mentionedQueues = 4

// declareTopics creates the topics that the settings list, and brings existing ones in line with what is stated.
func (c *Core) declareTopics() error {
	for _, declared := range c.Settings().Topics {
		config := topics.Plain(declared.Name, int32(cmp.Or(declared.Queues, c.Settings().DefaultTopicQueueNums)))
		if existing := c.Topics.Get(declared.Name); existing != nil {
			queues := config.ReadQueues
			if config = existing.Config; declared.Queues > 0 {
				config.ReadQueues, config.WriteQueues = max(queues, config.ReadQueues), queues
			}
		}
		var edits []string
		if declared.Type != "" {
			edits = []string{"+" + topics.TypeAttribute + "=" + declared.Type}
		}
		if _, err := c.Store.Update(func(tx *store.Tx) error { return c.putTopic(tx, config, edits) }); err != nil {
			return fmt.Errorf("topics=%s: %w", declared, err)
		}
	}
	return nil
}

// PutTopic creates or changes a topic. Its attributes are those that it had, with the edits applied.
func (c *Core) PutTopic(ctx context.Context, config topics.Config, attributeEdits []string) error {
	return c.Store.Commit(ctx, func(tx *store.Tx) error { return c.putTopic(tx, config, attributeEdits) })
}

func (c *Core) putTopic(tx *store.Tx, config topics.Config, edits []string) (err error) {
	config.Attributes = nil
	if existing := c.Topics.Get(config.Name); existing != nil {
		config.Attributes = existing.Attributes
	}
	if config.Attributes, err = topics.EditAttributes(config.Attributes, edits); err == nil {
		_, err = c.Topics.Put(tx, config)
	}
	return err
}

// DeleteTopic removes a topic with its messages, and every group's place in it.
func (c *Core) DeleteTopic(ctx context.Context, name string) error {
	return c.Store.Commit(ctx, func(tx *store.Tx) error {
		if err := c.Topics.Delete(tx, name); err != nil {
			return err
		}
		c.forgetPlaces(tx, func(p groups.Place) bool { return p.Topic == name })
		c.Pops.DropModes(tx, func(mode pop.Mode) bool { return mode.Topic == name })
		return nil
	})
}

// PutGroup creates or changes a group, and gives it a retry topic, by whose route tools find it.
func (c *Core) PutGroup(ctx context.Context, config groups.Group) error {
	return c.Store.Commit(ctx, func(tx *store.Tx) error {
		group, err := c.Groups.Put(tx, config)
		if err == nil {
			_, err = c.Topics.Ensure(tx, group.RetryTopic(), max(1, group.RetryQueues))
		}
		return err
	})
}

// DeleteGroup removes a group's settings, and its offsets if asked.
func (c *Core) DeleteGroup(ctx context.Context, name string, withOffsets bool) error {
	return c.Store.Commit(ctx, func(tx *store.Tx) error {
		c.Groups.Delete(tx, name)
		c.Pops.DropModes(tx, func(mode pop.Mode) bool { return mode.Group == name })
		if withOffsets {
			c.forgetPlaces(tx, func(p groups.Place) bool { return p.Group == name })
		}
		return nil
	})
}

func (c *Core) forgetPlaces(tx *store.Tx, match func(groups.Place) bool) {
	c.Offsets.Forget(tx, c.Offsets.Matching(match))
	c.Pops.Drop(tx, match)
}

// ResetOffsets moves a group's offsets in a topic, given by queue.
func (c *Core) ResetOffsets(ctx context.Context, group, topic string, offsets map[int32]int64) error {
	return c.Store.Commit(ctx, func(tx *store.Tx) error {
		if _, err := c.Topics.Require(topic); err != nil {
			return err
		}
		if c.Groups.Get(group) == nil {
			return refusal.NoGroup.Errorf("the group %.255q does not exist", group)
		}
		return c.Consumers.Reset(tx, group, topic, offsets)
	})
}

// Mention returns the topic that a client wants a route for, or nil. A group's retry topic is
// created here, so that its consumers are reading it before the first retry is due. With
// createTopicOnLookup, so is any other.
func (c *Core) Mention(name string) (topic *topics.Topic) {
	if topic = c.Topics.Get(name); topic != nil {
		return topic
	}
	current := c.Settings()
	group, isRetry := topics.RetryGroup(name)
	if !isRetry && (!current.CreateTopicOnLookup || !current.AutoCreateTopicEnable) {
		return nil
	}
	// A name that cannot be created has no route, which is all that the asker can be told.
	_, _ = c.Store.Update(func(tx *store.Tx) (err error) {
		queues := int32(min(mentionedQueues, current.DefaultTopicQueueNums))
		if _, isDeadLetter := topics.DeadLetterGroup(name); isDeadLetter {
			queues = 1
		} else if isRetry {
			known := c.Groups.Get(group)
			if known == nil && (!current.AutoCreateSubscriptionGroup || groups.CheckName(group) != nil) {
				return nil
			}
			if queues = 1; known != nil {
				queues = max(1, known.RetryQueues)
			}
		}
		topic, err = c.Topics.Ensure(tx, name, queues)
		return err
	})
	c.Store.Flush()
	return topic
}
