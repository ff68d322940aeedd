package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

const (
	skippedInterval = time.Second
	// skippedSample is how many of a queue's newest messages a round looks at, and skippedReads how many it reads in all.
	skippedSample = 256
	skippedReads  = 2048
)

// skippedWatch finds messages that every filter skips by sampling the ends of filtered queues, away from sends and pulls.
type skippedWatch struct {
	mu   sync.Mutex
	seen map[*store.Queue]int64 // the offset to go on from
}

// Run keeps the notices that are derived up to date, for the log, until ctx ends.
func (i *Inspector) Run(ctx context.Context) {
	core.Every(ctx, skippedInterval, i.lookForSkipped)
}

func (i *Inspector) lookForSkipped() {
	w := &i.skipped
	w.mu.Lock()
	defer w.mu.Unlock()
	seen, reads := map[*store.Queue]int64{}, skippedReads
	var m store.Message
	for topic, subscriptions := range i.filteredTopics() {
		wantedByTag := tagTest(subscriptions)
		for _, q := range i.core.Store.Queues(topic) {
			low, high, _ := q.Bounds() // consumers meet and report any error
			seen[q] = max(low, high-skippedSample, w.seen[q])
			_ = q.Scan(seen[q], high, func(offset, position int64, tag uint32) bool {
				if !wantedByTag(tag) {
					if reads == 0 {
						return false
					}
					if reads--; !i.core.Store.Cold(position) && m.Load(i.core.Store, position) == nil && skips(subscriptions, m.Properties) {
						i.reportSkipped(&m.Record, subscriptions)
					}
				}
				seen[q] = offset + 1
				return true
			})
		}
	}
	w.seen = seen
}

// filteredTopics returns the distinct subscriptions to each topic of which no connected consumer wants everything.
func (i *Inspector) filteredTopics() map[string][]clients.Subscription {
	filtered, unfiltered := map[string][]clients.Subscription{}, map[string]bool{}
	for _, group := range i.core.Clients.OnlineGroups() {
		for _, member := range i.core.Clients.Members(group) {
			for topic, subscription := range member.Subscriptions {
				if subscription.Filter == nil {
					unfiltered[topic] = true
					delete(filtered, topic)
				} else if !unfiltered[topic] && !slices.ContainsFunc(filtered[topic], subscription.SameFilter) {
					filtered[topic] = append(filtered[topic], subscription)
				}
			}
		}
	}
	return filtered
}

// tagTest spares reading a message that a tag filter wants.
func tagTest(subscriptions []clients.Subscription) func(tag uint32) bool {
	var selectors []consume.Selector
	for _, subscription := range subscriptions {
		if !subscription.IsSQL() {
			selectors = append(selectors, consume.NewSelector(subscription.Filter))
		}
	}
	return func(tag uint32) bool {
		return slices.ContainsFunc(selectors, func(s consume.Selector) bool { return s.MayMatch(tag) })
	}
}

func (i *Inspector) reportSkipped(r *message.Record, subscriptions []clients.Subscription) {
	var expressions []string
	for _, subscription := range subscriptions[:min(len(subscriptions), 5)] {
		expressions = append(expressions, fmt.Sprintf("%.100q", subscription.Expression))
	}
	i.core.Notices.Report(notices.Cause{Kind: notices.SkippedByAllFilters, Topic: string(r.Topic)},
		"the message %.80q of %s, with the tag %.80q, is skipped by the filter of every connected consumer: %s",
		r.Properties.Get(message.UniqueKey), r.Topic, r.Properties.Get(message.Tags), strings.Join(expressions, ", "))
}
