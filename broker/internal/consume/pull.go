package consume

import (
	"errors"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/filter"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// Request is a pull as it arrives.
type Request struct {
	groups.Place
	Offset      int64
	MaxMessages int
	// CommitOffset is stored on arrival, unless it is negative.
	CommitOffset int64

	// Own is the subscription that the pull carries. Without one, the client's heartbeat counts.
	Own    *clients.Subscription
	Client *clients.Client
	// SQL and Version describe the subscription that the client has now. HidesSQL means
	// that the client says TAG whatever it subscribed with, as Go clients do.
	SQL, HidesSQL bool
	Version       int64
}

// Pull is an admitted request. It can be run again after the queue has grown.
type Pull struct {
	Queue *store.Queue
	Topic *topics.Topic
	Group *groups.Group

	consumers   *Consumers
	progress    *groups.Progress
	selector    Selector
	subscriber  *clients.Client // whose heartbeat chose the filter, if one did
	requested   int64
	maxMessages int
	// Next is where the pull goes on: past what it has delivered or filtered out.
	Next int64
}

// Status is how a run of a pull ended.
type Status int

// The outcomes.
const (
	Found   Status = iota
	NoNew          // the end of the queue: the pull may be held
	Skipped        // nothing matched so far, and there is more to look at
	Moved          // the offset is outside the queue, or was reset: go on from Next
	Cold           // the messages are not in memory, and the caller cannot wait for the disk
)

// Result is one run of a pull.
type Result struct {
	Status   Status
	Min, Max int64
	Reset    bool
	// Hurry means that the pull is not to be held: the next one will bring a new subscription, or
	// the group's offset, which somebody waits for.
	Hurry bool
}

// Open checks a pull, and stores the offset that it carries.
func (c *Consumers) Open(request *Request) (Pull, error) {
	group, topic, err := c.Admit(request.Group, request.Topic)
	if err != nil {
		return Pull{}, err
	}
	if err := topic.CheckReadable(request.Queue); err != nil {
		return Pull{}, err
	}
	chosen, err := c.chooseFilter(request, group)
	if err != nil {
		return Pull{}, err
	}
	place := groups.Place{Group: group.Name, Topic: topic.Name, Queue: request.Queue}
	progress, err := c.Offsets.Track(place)
	if err != nil {
		return Pull{}, err
	}
	resumes := progress.Resetting() && request.Offset == progress.Committed()
	if resumes || request.CommitOffset >= 0 && request.CommitOffset != progress.Committed() {
		// Nobody waits for this: losing it only repeats messages.
		_, err = c.Store.Update(func(tx *store.Tx) error {
			switch {
			case c.Topics.InMove(tx, topic.NameBytes) == nil:
				return nil
			case progress.Resetting() && request.Offset == progress.Committed():
				return c.Offsets.Set(tx, place, request.Offset, false)
			default:
				return c.Offsets.Commit(tx, place, request.CommitOffset)
			}
		})
	}
	var subscriber *clients.Client
	if request.Own == nil && chosen != nil {
		subscriber = request.Client
	}
	return Pull{
		Queue: c.Store.OpenQueue(topic.Name, request.Queue), Topic: topic, Group: group,
		consumers: c, progress: progress, selector: NewSelector(chosen), subscriber: subscriber,
		requested: request.Offset, Next: request.Offset, maxMessages: request.MaxMessages,
	}, err
}

// chooseFilter filters by the puller's own subscription. Clients apply tags again, so while a
// heartbeat is late a tag pull is served unfiltered, and only SQL92 has to wait.
func (c *Consumers) chooseFilter(request *Request, group *groups.Group) (*filter.Filter, error) {
	subscription := request.Own
	if subscription == nil {
		if member := c.Clients.Membership(request.Client, group.Name); member != nil {
			if member.Broadcast && !group.Broadcast {
				return nil, refusal.Forbidden.Errorf("the group %s may not broadcast", group.Name)
			}
			if known, subscribed := member.Subscriptions[request.Topic]; subscribed {
				subscription = &known
			}
		}
	}
	_, isRetry := topics.RetryGroup(request.Topic)
	switch {
	case isRetry && (subscription == nil || subscription.IsSQL()):
		return nil, nil
	case subscription == nil && (request.SQL || request.HidesSQL && group.UsesSQL):
		return nil, refusal.NoSubscription.Errorf("the group %s filters by SQL92, and no heartbeat has brought its subscription to %s yet", group.Name, request.Topic)
	case subscription == nil:
		return nil, nil
	case request.Own != nil || subscription.Version >= request.Version:
		return subscription.Filter, subscription.Err
	case request.SQL:
		return nil, refusal.StaleSubscription.Errorf("the group %s has a newer SQL92 subscription to %s than its last heartbeat brought", group.Name, request.Topic)
	default:
		return nil, nil
	}
}

// Run appends the next matching records to dst. It reads from the disk only if it may block.
func (p *Pull) Run(dst []byte, mayBlock bool) (out []byte, result Result, err error) {
	if result.Min, result.Max, err = p.Queue.Bounds(); err != nil {
		return dst, result, err
	}
	if p.progress.Resetting() {
		result.Status, result.Reset, p.Next = Moved, true, p.progress.Committed()
		return dst, result, nil
	}
	if p.Next < result.Min && p.consumers.ClearedBefore.Load() > 0 {
		p.Next = result.Min // being told that the offset has moved stalls a client for ten seconds or more
	}
	if p.Next < result.Min || p.Next > result.Max {
		result.Status, p.Next = Moved, min(max(p.Next, result.Min), result.Max)
		return dst, result, nil
	}
	if p.resubscribed() {
		result.Status, result.Hurry = NoNew, true
		return dst, result, nil
	}

	var count int
	out, count, p.Next, err = p.consumers.Read(dst, Span{p.Queue, p.Next, result.Max}, p.maxMessages, &p.selector, mayBlock)
	p.progress.Pulled.Store(p.Next)
	switch {
	case count > 0:
		if p.consumers.Faults.Armed() {
			out, count = p.repeat(out, len(dst), count)
		}
		// What stopped the read, if anything did, is met again by the next pull.
		p.progress.Delivered.Add(int64(count))
		p.progress.DeliveredBytes.Add(int64(len(out) - len(dst)))
		return out, result, nil
	case errors.Is(err, ErrCold):
		result.Status, err = Cold, nil
	case p.Next < result.Max:
		result.Status = Skipped
	default:
		result.Status, result.Hurry = NoNew, p.progress.OffsetWanted.Swap(false)
	}
	return dst, result, err
}

// resubscribed reports that the pull's filter is out of date, and would pass over messages that the client now wants.
func (p *Pull) resubscribed() bool {
	if p.subscriber == nil {
		return false
	}
	member := p.consumers.Clients.Membership(p.subscriber, p.Group.Name)
	return member != nil && member.Subscriptions[p.Topic.Name].Filter != p.selector.filter
}

// repeat appends again those of the records from start on that a fault delivers twice.
func (p *Pull) repeat(records []byte, start, count int) ([]byte, int) {
	var r message.Record
	for rest := records[start:]; len(rest) > 0 && p.consumers.Faults.Twice(p.Topic.Name, p.Group.Name); count++ {
		after, _ := r.Decode(rest)
		records, rest = append(records, rest[:len(rest)-len(after)]...), after
	}
	return records, count
}

// Filter returns the filter that the pull applies, or nil.
func (p *Pull) Filter() *filter.Filter { return p.selector.filter }

// Advanced reports whether the pull has passed over messages that its filter refused.
func (p *Pull) Advanced() bool { return p.Next != p.requested }

// Gone reports whether the topic has been deleted since the pull was admitted.
func (p *Pull) Gone() bool { return p.consumers.Store.Queue(p.Topic.Name, p.Queue.ID()) != p.Queue }
