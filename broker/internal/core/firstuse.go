package core

import (
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/store"
)

// UseTopic returns a topic, creating it if the settings allow. It is for clients that
// cannot fall back on the template's route, and so need the topic before their first send.
func (c *Core) UseTopic(name string) (topic *topics.Topic, err error) {
	if topic = c.Mention(name); topic != nil {
		return topic, nil
	}
	if _, isRetry := topics.RetryGroup(name); isRetry {
		return c.Topics.Require(name)
	}
	queues := int32(mentionedQueues)
	if _, isDeadLetter := topics.DeadLetterGroup(name); isDeadLetter {
		queues = 1
	}
	_, err = c.Store.Update(func(tx *store.Tx) (err error) {
		if topic = c.Topics.InMove(tx, []byte(name)); topic == nil {
			topic, err = c.Topics.CreateFrom(tx, name, topics.Template, queues)
		}
		return err
	})
	c.Store.Flush()
	return topic, err
}
