package pop

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/filter"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/store"
)

const (
	// maxInFlight is how many unacknowledged messages of one queue stop a group from getting new ones.
	maxInFlight = 1 << 16
	// maxBatchBytes ends a batch. The message that crosses it is still included.
	maxBatchBytes = 1 << 20
	// maxWaiting caps the receives that are being held.
	maxWaiting = 20_000

	// maxAttemptID bounds the id, which each queue keeps.
	maxAttemptID = 255
	// AllQueues is the queue id that asks for any.
	AllQueues = -1
)

// Request asks for messages.
type Request struct {
	Group, Topic string
	Queue        int32
	MaxMessages  int
	Invisible    time.Duration
	Wait         time.Duration
	Filter       *filter.Filter
	// FromFirst starts a group that has no offset at the first message, however old the queue.
	FromFirst bool
	// Ordered hands out nothing from a queue while any of its messages is invisible. A repeat of
	// the last AttemptID, whose answer was lost, gets the same messages again.
	Ordered   bool
	AttemptID string
	// Turns, if not nil, decides when the receive may read messages into memory.
	Turns Turns
}

// Turns is how a door bounds the memory of its receives. Waiting for messages takes no turn.
type Turns interface {
	Begin(ctx context.Context) error
	// End follows each Begin that succeeded, with the size of the records that were taken.
	End(bytes int)
}

// Delivery is one message of a batch.
type Delivery struct {
	Queue  int32
	Offset int64
	// Redeliveries is how many earlier deliveries count against it. The record's ReconsumeTimes includes them.
	Redeliveries int32
}

// Batch is what a receive got. It may be empty.
type Batch struct {
	// Records holds the deliveries' messages, encoded and in the same order.
	Records    []byte
	Deliveries []Delivery
	PopTime    int64
	// Rest is how many more messages the queues hold for the group.
	Rest int64

	buffer *[]byte
}

// maxKeptBuffer is the largest buffer that is worth keeping for the next receive.
const maxKeptBuffer = 512 << 10

var recordBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Release lets a later receive use the memory of Records.
func (b *Batch) Release() {
	if b.buffer != nil && cap(b.Records) <= maxKeptBuffer {
		*b.buffer = b.Records[:0]
		recordBuffers.Put(b.buffer)
	}
	b.Records, b.buffer = nil, nil
}

// Receive returns messages as soon as there are any, or an empty batch after the wait.
// It may block, and returns once the deliveries are committed.
func (m *Manager) Receive(ctx context.Context, request Request) (Batch, error) {
	if request.MaxMessages < 1 || request.MaxMessages > consume.MaxMessages {
		return Batch{}, refusal.Invalid.Errorf("a receive asks for 1 to %d messages, not %d", consume.MaxMessages, request.MaxMessages)
	}
	if len(request.AttemptID) > maxAttemptID {
		return Batch{}, refusal.Invalid.Errorf("an attempt id has at most %d bytes, not %d", maxAttemptID, len(request.AttemptID))
	}
	r := receive{Manager: m, Request: request, selector: consume.NewSelector(request.Filter)}
	err := r.try(ctx)
	if err == nil && len(r.batch.Deliveries) == 0 && request.Wait > 0 {
		err = r.wait(ctx)
	}
	if len(r.batch.Deliveries) > 0 {
		// What went wrong after these were taken is met again by the next receive.
		err = m.store.Await(ctx, r.commit)
	}
	return r.batch, err
}

// receive is one request at work.
type receive struct {
	*Manager
	Request
	selector consume.Selector
	batch    Batch
	commit   int64
}

func (r *receive) wait(ctx context.Context) error {
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) > maxWaiting {
		return refusal.Busy.Errorf("too many receives are being held")
	}
	timeout := time.NewTimer(r.Wait)
	defer timeout.Stop()
	for {
		woken, err := r.watchAndTry(ctx, timeout.C)
		if !woken || err != nil {
			return err
		}
	}
}

// watchAndTry watches before it tries, so that nothing can arrive unnoticed in between.
func (r *receive) watchAndTry(ctx context.Context, timeout <-chan time.Time) (woken bool, err error) {
	ids, err := r.queueIDs()
	if err != nil {
		return false, err
	}
	signal := make(store.Signal, 1)
	for _, id := range ids {
		q := r.store.OpenQueue(r.Topic, id)
		q.Watch(q.Max(), signal)
		defer q.Unwatch(signal)
	}
	if err := r.try(ctx); err != nil || len(r.batch.Deliveries) > 0 {
		return false, err
	}
	select {
	case <-signal:
		return true, nil
	case <-timeout:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// queueIDs admits the request, and returns its queues in the order to take from them.
func (r *receive) queueIDs() ([]int32, error) {
	_, topic, err := r.consumers.Admit(r.Group, r.Topic)
	if err == nil {
		err = topic.CheckReadable(max(r.Queue, 0))
	}
	if err != nil || r.Queue >= 0 {
		return []int32{r.Queue}, err
	}
	ids, first := make([]int32, topic.ReadQueues), rand.Int32N(topic.ReadQueues)
	for i := range ids {
		ids[i] = (first + int32(i)) % topic.ReadQueues
	}
	if topic.Type() == topics.PriorityType {
		slices.Sort(ids)
		slices.Reverse(ids)
	}
	return ids, nil
}

func (r *receive) try(ctx context.Context) error {
	if r.Turns != nil {
		if err := r.Turns.Begin(ctx); err != nil {
			return err
		}
		defer func() { r.Turns.End(len(r.batch.Records)) }()
	}
	if r.batch.buffer == nil {
		r.batch.buffer = recordBuffers.Get().(*[]byte)
		r.batch.Records = *r.batch.buffer
	}
	defer func() {
		if len(r.batch.Deliveries) == 0 {
			r.batch.Release() // a receive that waits holds no buffer
		}
	}()
	ids, err := r.queueIDs()
	if err == nil {
		err = r.store.Pace()
	}
	r.batch.Rest = 0
	for _, id := range ids {
		if err == nil {
			err = r.takeFrom(ctx, groups.Place{Group: r.Group, Topic: r.Topic, Queue: id})
		}
	}
	return err
}

func (r *receive) room() int {
	if len(r.batch.Records) >= maxBatchBytes {
		return 0
	}
	return r.MaxMessages - len(r.batch.Deliveries)
}
