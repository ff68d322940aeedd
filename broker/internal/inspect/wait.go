package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
)

const (
	defaultWait = 10 * time.Second
	// MaxWait is the longest wait.
	MaxWait = 5 * time.Minute
	// maxWaits leaves half of the connections to requests that answer at once, such as health probes.
	maxWaits = 256
	// longestPause is between two looks. Waits poll, so that commits have nobody more to wake.
	longestPause = 20 * time.Millisecond
)

// ErrTimeout matches the error of a wait that ran out.
var ErrTimeout = errors.New("timed out")

// poll looks until it is done or the time is up. A look that makes progress is repeated at once.
func (i *Inspector) poll(ctx context.Context, wait time.Duration, look func() (done, progress bool, err error)) (done bool, err error) {
	defer i.waits.Add(-1)
	if i.waits.Add(1) > maxWaits {
		return false, refusal.Busy.Errorf("%d requests are waiting already", maxWaits)
	}
	deadline := time.Now().Add(wait)
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		late := time.Now().After(deadline)
		done, progress, err := look()
		if done || err != nil || late {
			return done, err
		}
		if progress {
			pause = time.Microsecond
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-i.core.Store.Failed():
			return false, i.core.Store.Err()
		case <-time.After(pause):
		}
	}
}

// Messages returns a page of messages. With a wait, it returns an empty one only once that is over.
func (i *Inspector) Messages(ctx context.Context, query api.MessageQuery) (page api.MessagePage, err error) {
	wait, err := bounded("wait", time.Duration(query.Wait), 0, MaxWait)
	switch {
	case err != nil:
		return page, err
	case wait == 0:
		return i.page(query)
	case query.Order != api.OldestFirst:
		return page, refusal.Invalid.Errorf("wait needs order=oldest")
	}
	_, err = i.poll(ctx, wait, func() (done, progress bool, err error) {
		page, err = i.pageAfter(&query)
		return len(page.Items) > 0, page.Next != "", err
	})
	return page, err
}

// pageAfter is page for a forward query, which it moves on.
func (i *Inspector) pageAfter(query *api.MessageQuery) (api.MessagePage, error) {
	page, err := i.page(*query)
	query.Cursor = page.Tail
	return page, err
}

// WaitForMessages returns the oldest messages that match, once there are enough.
func (i *Inspector) WaitForMessages(ctx context.Context, wait api.MessageWait) (found api.Page[api.Message], err error) {
	count, err := bounded("count", wait.Count, 1, MaxLimit)
	if err != nil {
		return found, err
	}
	timeout, err := bounded("timeout", time.Duration(wait.Timeout), defaultWait, MaxWait)
	if err != nil {
		return found, err
	}
	// While it waits it only counts, so that it holds no bodies.
	counting, seen := api.MessageQuery{Match: wait.Match, Order: api.OldestFirst, BodyLimit: 1}, 0
	query := counting
	_, err = i.poll(ctx, timeout, func() (done, progress bool, err error) {
		counting.Limit = count - seen
		page, err := i.pageAfter(&counting)
		if seen == 0 && len(page.Items) == 0 {
			query.Cursor = counting.Cursor
		}
		seen += len(page.Items)
		return seen == count, page.Next != "", err
	})
	query.BodyLimit = maxBodyLimit / count
	for more := true; more && err == nil && len(found.Items) < seen; {
		var page api.MessagePage
		query.Limit = seen - len(found.Items)
		page, err = i.pageAfter(&query)
		found.Items, more = append(found.Items, page.Items...), page.Next != ""
	}
	if len(found.Items) < count && err == nil {
		err = fmt.Errorf("%w: after %v, %d of %d messages match%s", ErrTimeout, timeout, len(found.Items), count, i.whyNot(wait.Topic))
	}
	return found, err
}

// whyNot names what may be keeping a message.
func (i *Inspector) whyNot(topic string) (hint string) {
	if topic != "" && i.core.Topics.Get(topic) == nil {
		return ". The topic " + topic + " does not exist"
	}
	if timers, _ := i.Timers(api.TimerQuery{Topic: topic, Paging: api.Paging{Limit: 1}}); len(timers.Items) > 0 {
		hint += fmt.Sprintf(". A delayed message is due in %v", timers.Items[0].Due.Sub(i.core.Now()).Round(time.Second))
	}
	if open, _ := i.Transactions(api.TransactionQuery{Topic: topic, Paging: api.Paging{Limit: 1}}); len(open.Items) > 0 {
		hint += fmt.Sprintf(". A transaction of the producer group %q is undecided", open.Items[0].Group)
	}
	return hint
}

// WaitForGroup returns a group once it reads the topic, or any, and has finished all that is there.
func (i *Inspector) WaitForGroup(ctx context.Context, wait api.GroupWait) (group api.Group, err error) {
	timeout, err := bounded("timeout", time.Duration(wait.Timeout), defaultWait, MaxWait)
	if err == nil {
		err = groups.CheckName(wait.Group)
	}
	if err == nil && wait.Topic != "" {
		err = topics.CheckName(wait.Topic)
	}
	if err != nil {
		return group, err
	}
	var lag int64
	done, err := i.poll(ctx, timeout, func() (done, progress bool, err error) {
		group, err = i.describeGroup(wait.Group)
		lag = 0
		for _, q := range group.Queues {
			if q.Lag > 0 && (wait.Topic == "" || wait.Topic == q.Topic) {
				lag += q.Lag
				i.askForOffset(groups.Place{Group: wait.Group, Topic: q.Topic, Queue: q.ID})
			}
		}
		return lag == 0 && slices.ContainsFunc(group.Topics, func(topic string) bool { return wait.Topic == "" || wait.Topic == topic }), false, err
	})
	switch {
	case done || err != nil:
		return group, err
	case lag == 0:
		return group, fmt.Errorf("%w: after %v, the group %s has not subscribed, and has no offsets", ErrTimeout, timeout, wait.Group)
	}
	return group, fmt.Errorf("%w: after %v, the group %s has a lag of %d and %d members", ErrTimeout, timeout, wait.Group, lag, len(group.Members))
}

// askForOffset ends a held pull. Consumers report their offsets with each pull, and otherwise only every five seconds.
func (i *Inspector) askForOffset(place groups.Place) {
	if progress := i.core.Offsets.Get(place); progress != nil {
		progress.OffsetWanted.Store(true)
		i.core.Store.Queue(place.Topic, place.Queue).WakeAll()
	}
}
