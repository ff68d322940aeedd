package metrics

import (
	"errors"
	"strconv"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/store"
)

func (s *scrape) topics() {
	messages := s.counter("rocketmq_messages_in_total", "Messages that producers sent.", "topic", "is_system")
	bytes := s.counter("rocketmq_throughput_in_total", "The bytes of their bodies.", "topic", "is_system")
	for _, topic := range s.Core.Topics.All() {
		// An idle topic of the user's shows as zero, so that its first message counts as an increase.
		_, isRetry := topics.RetryGroup(topic.Name)
		if sent := topic.Traffic.Messages.Load(); sent > 0 || !topic.System && !isRetry {
			messages.add(sent, topic.Name, strconv.FormatBool(topic.System))
			bytes.add(topic.Traffic.Bytes.Load(), topic.Name, strconv.FormatBool(topic.System))
		}
	}
}

func (s *scrape) groups() (err error) {
	for _, stored := range s.Core.Groups.All() {
		if groups.IsBuiltIn(stored.Name) {
			continue
		}
		group, groupErr := s.Inspector.Group(api.GroupRef{Group: stored.Name})
		if groupErr != nil && refusal.KindOf(groupErr) != refusal.NoGroup {
			err = groupErr
		}
		if group.DeadLetters > 0 {
			s.gauge("rocketlet_dead_letters", "Messages in a group's dead-letter topic.", "consumer_group").add(group.DeadLetters, stored.Name)
		}
		for _, q := range group.Queues {
			if queueErr := s.place(stored.Name, q); queueErr != nil {
				err = queueErr
			}
		}
	}
	return err
}

// place adds one queue to its group's figures for the topic.
func (s *scrape) place(group string, q api.GroupQueue) error {
	_, isRetry := topics.RetryGroup(q.Topic)
	names, labels := []string{"consumer_group", "topic", "is_retry"}, []string{group, q.Topic, strconv.FormatBool(isRetry)}
	next := max(q.Committed, q.Min)
	var delivered, bytes int64
	if p := s.Core.Offsets.Get(groups.Place{Group: group, Topic: q.Topic, Queue: q.ID}); p != nil {
		if delivered, bytes = p.Delivered.Load(), p.DeliveredBytes.Load(); !p.Resetting() {
			next = max(next, p.Pulled.Load())
		}
	}
	ready := min(max(q.Max-next, 0), q.Lag)
	s.counter("rocketmq_messages_out_total", "Messages handed to a group.", names...).add(delivered, labels...)
	s.counter("rocketmq_throughput_out_total", "The bytes of their records.", names...).add(bytes, labels...)
	s.gauge("rocketmq_consumer_lag_messages", "Messages that a group has not finished.", names...).add(q.Lag, labels...)
	s.gauge("rocketmq_consumer_ready_messages", "Those that it has not been handed yet.", names...).add(ready, labels...)
	s.gauge("rocketmq_consumer_inflight_messages", "Those that it has been handed.", names...).add(q.Lag-ready, labels...)

	var waited time.Duration
	if q.Lag > 0 {
		stored, err := s.Core.Consumers.StoreTime(s.Core.Store.Queue(q.Topic, q.ID), max(q.Max-q.Lag, q.Min))
		if err == nil {
			waited = s.age(time.UnixMilli(stored))
		} else if !errors.Is(err, store.ErrNoRecord) {
			return err
		}
	}
	s.gauge("rocketmq_consumer_lag_latency_milliseconds", "How long ago the first message of the lag was stored.", names...).raise(waited.Milliseconds(), labels...)
	return nil
}
