package control

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// producerQueues is how many queues producers ask a new topic to have.
const producerQueues = 4

// Publish stores a message by the rules for any send, and returns the record: for a delayed message or a half, the one that waits.
func (c *Controls) Publish(ctx context.Context, p api.Publication) (api.Message, error) {
	send := produce.Send{Template: []byte(topics.Template), TemplateQueues: producerQueues, MaxReconsumeTimes: -1}
	send.Topic, send.Body, send.QueueID, send.BornTime = []byte(p.Topic), append([]byte(p.Body), p.Binary...), -1, c.core.Now().UnixMilli()
	if p.Queue != nil {
		send.QueueID = *p.Queue
	}
	var err error
	if send.Properties, err = propertiesOf(p); err != nil {
		return api.Message{}, err
	}
	receipt, err := c.core.Producers.NewSender().Send(&send)
	if err == nil {
		err = c.core.Store.Await(ctx, receipt.Commit)
	}
	var stored store.Message
	if err == nil {
		err = stored.Load(c.core.Store, receipt.Positions[0])
	}
	if err != nil {
		return api.Message{}, err
	}
	return c.inspector.Describe(&stored.Record), nil
}

func propertiesOf(p api.Publication) (encoded message.Properties, err error) {
	named := map[string]string{message.Tags: p.Tag, message.Keys: strings.Join(p.Keys, " "), message.ProducerGroup: p.TransactionGroup}
	if p.TransactionGroup != "" {
		named[message.Transactional] = "true"
	}
	delays := map[string]int64{message.DelayLevel: int64(p.DelayLevel), message.DelayMillis: (time.Duration(p.Delay) + time.Millisecond - 1).Milliseconds()}
	if !p.DeliverAt.IsZero() {
		delays[message.DeliverAtMillis] = p.DeliverAt.UnixMilli()
	}
	maps.DeleteFunc(delays, func(_ string, n int64) bool { return n == 0 })
	switch {
	case len(delays) > 1:
		return nil, refusal.Invalid.Errorf("give at most one of delayLevel, delay and deliverAt")
	case p.DelayLevel < 0 || p.Delay < 0 || p.Queue != nil && *p.Queue < 0:
		return nil, refusal.Invalid.Errorf("delayLevel, delay and queue cannot be negative")
	case p.Body != "" && len(p.Binary) > 0:
		return nil, refusal.Invalid.Errorf("give either body or bodyBase64")
	case slices.ContainsFunc(p.Keys, func(key string) bool { return strings.Contains(key, " ") }):
		return nil, refusal.Invalid.Errorf("a key cannot hold a space, which separates keys")
	}
	for name, n := range delays {
		named[name] = strconv.FormatInt(n, 10)
	}
	maps.DeleteFunc(named, func(_, value string) bool { return value == "" })
	for name, value := range p.Properties {
		if _, taken := named[name]; taken {
			return nil, refusal.Invalid.Errorf("the property %s is given twice", name)
		}
		named[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if name == "" || named[name] == "" || strings.ContainsAny(name+named[name], "\x01\x02") {
			return nil, refusal.Invalid.Errorf("the property %.80q needs a name and a value, without the characters U+0001 and U+0002", name)
		}
		encoded = encoded.With(name, named[name])
	}
	return encoded, nil
}
