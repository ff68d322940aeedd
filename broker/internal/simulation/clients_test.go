package simulation

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// What clients and operators do. Each gives the broker one request, and tells the model.

var background = context.Background()

type half struct {
	id    int64
	body  string
	to    queue
	delay time.Duration
}

type handle struct {
	text, topic, body string
	id                int64
}

func (w *world) newBody() string {
	w.bodies++
	return fmt.Sprint("m", w.bodies, strings.Repeat(".", w.dice.IntN(40)))
}

// recent favours what a client has learnt last, which is the likeliest to be pending.
func recent[T any](w *world, known []T) T {
	return pick(w, known[max(0, len(known)-pick(w, []int{3, 6, 100})):])
}

func keyed(body string) message.Properties {
	return message.Properties(nil).With(message.UniqueKey, body)
}

// submit returns nil if the send was rightly refused for want of room, or by a replica group that is stuck.
func (w *world) submit(to queue, send produce.Send, bodies ...string) *produce.Receipt {
	send.Topic, send.QueueID, send.Template, send.TemplateQueues = []byte(to.topic), to.id, []byte(topics.Template), 2
	if !send.Batch {
		send.Body = []byte(bodies[0])
	}
	noRoom := w.diskLow || w.core.Store.DiskFull() || w.core.Store.Hindrance() != nil
	receipt, err := w.core.Producers.NewSender().Send(&send)
	w.log("send %v to %v with %q: %v", bodies, to, send.Properties, err)
	if noRoom {
		w.require(refusal.KindOf(err) == refusal.Unavailable, "a send with no room got %v", err)
		w.seen["send refused for room"]++
		return nil
	}
	w.noError(err)
	w.onceAcknowledged(receipt.Commit, func() {
		for i, position := range receipt.Positions {
			w.noteOffsetID(position, bodies[i])
		}
	})
	return receipt
}

func (w *world) expectQueued(to queue, receipt *produce.Receipt, bodies ...string) {
	if receipt == nil {
		return
	}
	w.same("the offset of a send", receipt.QueueOffset, int64(len(w.model.queues[to])))
	w.expect(func(m *model) {
		m.topics[to.topic] = true
		for _, body := range bodies {
			m.publish(to, content{body: body}, 0)
		}
	})
}

func (w *world) send() {
	to, body := pick(w, userQueues), w.newBody()
	w.expectQueued(to, w.submit(to, produce.Send{Record: message.Record{Properties: keyed(body)}}, body), body)
}

func (w *world) sendBatch() {
	to, send := pick(w, userQueues), produce.Send{Batch: true}
	var bodies []string
	for range 2 + w.dice.IntN(4) {
		body := w.newBody()
		bodies, send.Body = append(bodies, body), (&message.BatchItem{Body: []byte(body), Properties: keyed(body)}).Append(send.Body)
	}
	w.expectQueued(to, w.submit(to, send, bodies...), bodies...)
}

func (w *world) sendDelayed() {
	to, body, level := pick(w, userQueues), w.newBody(), w.dice.IntN(len(levels))
	delay, properties := levels[level], keyed(body) // few delays, so that due times tie
	switch w.dice.IntN(3) {
	case 0:
		properties = properties.WithInt(message.DelayLevel, int64(level+1))
	case 1:
		properties = properties.WithInt(message.DelayMillis, delay.Milliseconds())
	default:
		due := w.now.Add(delay).Truncate(time.Second).Add(time.Second)
		delay, properties = due.Sub(w.now), properties.WithInt(message.DeliverAtMillis, due.UnixMilli())
	}
	receipt := w.submit(to, produce.Send{Record: message.Record{Properties: properties}}, body)
	if receipt == nil {
		return
	}
	w.expect(func(m *model) { m.topics[to.topic] = true; m.publish(to, content{body: body}, delay) })
	if h := (handle{string(receipt.RecallHandle), to.topic, body, receipt.Positions[0]}); h.text != "" {
		w.onceAcknowledged(receipt.Commit, func() { w.handles = append(w.handles, h) })
	}
}

func (w *world) recall() {
	if len(w.handles) == 0 {
		return
	}
	h := recent(w, w.handles)
	// The memory of a recall goes with the record that was first stored.
	mayForget := w.model.recalled[h.body] && h.id < w.core.Store.Start()
	_, err := w.core.Timers.Recall(background, h.topic, h.text)
	w.log("recall %s: %v", h.body, err)
	var want bool
	w.expect(func(m *model) { want = m.topics[h.topic] && m.recall(h.body) })
	kind := refusal.KindOf(err)
	refused := kind == refusal.IllegalOperation || kind == refusal.NoTopic
	if w.require(refused != want || refused && mayForget, "the recall got %v", err); !refused && !w.diskError(err) {
		w.seen["recall"]++
	}
}

func (w *world) sendHalf() {
	h := half{body: w.newBody(), to: pick(w, userQueues), delay: pick(w, []time.Duration{0, 0, 0, time.Second})}
	if len(w.halves) > 0 && w.dice.IntN(6) == 0 {
		h = recent(w, w.halves) // a resend
	}
	properties := keyed(h.body).With(message.Transactional, "true").With(message.ProducerGroup, producerGroup).
		WithInt(message.DelayMillis, h.delay.Milliseconds())
	receipt := w.submit(h.to, produce.Send{Record: message.Record{Properties: properties}}, h.body)
	if receipt == nil {
		return
	}
	var want int64
	h.id = receipt.Positions[0]
	w.expect(func(m *model) { want = m.prepare(h.id, h) })
	w.same("the id of a half", h.id, want)
	w.onceAcknowledged(receipt.Commit, func() { w.halves = append(w.halves, h) })
}

func (w *world) giveVerdict() {
	if len(w.halves) > 0 {
		w.end(recent(w, w.halves).id, pick(w, []txn.Verdict{txn.Commit, txn.Commit, txn.Rollback, txn.Rollback, txn.Unknown}),
			pick(w, []txn.Source{txn.Producer, txn.CheckBack}))
	}
}

func (w *world) end(id int64, verdict txn.Verdict, source txn.Source) {
	var from, got, want txn.State
	var err error
	w.move(func(tx *store.Tx) {
		got, err = w.core.Transactions.End(tx, txn.Ending{ID: id, Verdict: verdict, Source: source})
	})
	w.log("verdict %d from %d for %x: state %d, %v", verdict, source, id, got, err)
	if t := w.model.transaction(id); t != nil {
		from = t.state
	}
	w.expect(func(m *model) { want = m.end(id, verdict, source) })
	if forgotten := from.Settled() && id < w.core.Store.Start() && got == 0; !forgotten {
		w.same("the state after a verdict", got, want)
		w.require((err == nil) == (want != 0), "the verdict got %v", err)
	}
	if got == txn.Committed && !from.Settled() {
		w.seen[fmt.Sprint("commit from state ", from)]++
		if id < w.core.Store.Start() {
			w.seen["commit of a carried half"]++
		}
	}
}

func (w *world) resume() {
	if len(w.halves) == 0 {
		return
	}
	id := pick(w, w.halves).id
	var err error
	var want bool
	w.move(func(tx *store.Tx) { err = w.core.Transactions.Resume(tx, id) })
	w.log("resume %x: %v", id, err)
	w.expect(func(m *model) { want = m.resume(id) })
	w.same("whether a transaction resumes", err == nil, want)
}

func (w *world) toggleProducer() {
	w.log("producer connects: %t", w.producer == nil)
	if w.producer != nil {
		w.core.Clients.Remove(w.producer)
		w.producer = nil
		return
	}
	w.producer, w.asked = w.core.Clients.Connect(w, netip.AddrPort{}), nil
	w.core.Clients.NoteProducer(w.producer, []byte(producerGroup))
	w.core.Transactions.AskWaiting()
	var want []int64
	w.expect(func(m *model) { want = m.askWaiting() })
	w.same("the checks for a producer that connects", w.asked, want)
}

func (w *world) bounds(of queue) (low, high int64) {
	low, high, err := w.core.Store.Queue(of.topic, of.id).Bounds()
	w.noError(err)
	return low, high
}

func (w *world) sendBack() {
	const maxRetries = 2
	from := pick(w, append([]queue{{topics.RetryPrefix + pullGroup, 0}}, userQueues...))
	low, high := w.bounds(from)
	if low == high {
		return
	}
	failed, level := w.read(from, low+w.dice.Int64N(high-low)), pick(w, []int32{0, 1, 1, -1})
	_, err := w.core.Producers.SendBack(&failed.Record, produce.Failure{Group: pullGroup, Level: level, MaxReconsumeTimes: maxRetries,
		Host: netip.MustParseAddrPort("127.0.0.1:10911")})
	w.log("send back %s at level %d: %v", failed.Body, level, err)
	w.noError(err)
	if level == 0 {
		level = min(3+failed.ReconsumeTimes, int32(len(levels)))
	}
	origin := cmp.Or(string(failed.Properties.Get(message.RetryTopic)), from.topic)
	again := content{string(failed.Body), failed.ReconsumeTimes + 1}
	w.expect(func(m *model) {
		if level < 0 || again.reconsumes > maxRetries {
			m.publishToOwnTopic(topics.DeadLetterPrefix+pullGroup, again, 0)
		} else {
			m.publishToOwnTopic(topics.RetryPrefix+pullGroup, again, levels[level-1])
			m.timers[len(m.timers)-1].retryOf = origin
		}
	})
}

func (w *world) commitOffset() {
	of, offset := pick(w, userQueues), w.dice.Int64N(10)
	place := groups.Place{Group: pullGroup, Topic: of.topic, Queue: of.id}
	_, err := w.core.Consumers.Commit(place, offset)
	w.log("commit offset %d at %v: %v", offset, place, err)
	if w.same("whether an offset is taken", err == nil, w.model.topics[of.topic]); err == nil {
		w.expect(func(m *model) { m.offsets[place] = offset })
	}
}

func (w *world) receive() {
	from, limit, invisible := pick(w, userQueues), 1+w.dice.IntN(3), pick(w, levels)
	if !w.model.topics[from.topic] {
		return
	}
	// A receive is up to three moves, and the model takes it as one: they must not straddle two segments.
	if all := w.core.Store.Segments(); len(all) > 0 && all[len(all)-1].Bytes > w.options.SegmentSize-2<<10 {
		w.move((*store.Tx).Roll)
	}
	low, high := w.bounds(from)
	batch, err := w.core.Pops.Receive(background,
		pop.Request{Group: popGroup, Topic: from.topic, Queue: from.id, MaxMessages: limit, Invisible: invisible, FromFirst: true})
	w.log("receive %d from %v: %v, %v", limit, from, batch.Deliveries, err)
	var got, want []int64
	w.expect(func(m *model) { want = m.receive(from, low, high, limit, invisible) })
	if w.diskError(err) {
		return
	}
	for _, d := range batch.Deliveries {
		var r message.Record
		batch.Records, err = r.Decode(batch.Records)
		w.noError(err)
		w.same("a received message", string(r.Body), w.model.queues[from][d.Offset].body)
		got = append(got, d.Offset)
		w.seen["redelivery"] += int(d.Redeliveries)
		w.receipts = append(w.receipts, pop.Receipt{Place: groups.Place{Group: popGroup, Topic: from.topic, Queue: from.id}, Offset: d.Offset, PopTime: batch.PopTime})
	}
	w.same("the offsets received", got, want)
}

func (w *world) ack() {
	if len(w.receipts) == 0 {
		return
	}
	r := recent(w, w.receipts)
	var outcome pop.Outcome
	var want bool
	w.move(func(tx *store.Tx) { outcome = w.core.Pops.Ack(tx, r) })
	w.log("ack %v: %d", r, outcome)
	w.expect(func(m *model) { want = m.ack(queue{r.Topic, r.Queue}, r.Offset, r.PopTime) })
	if w.same("whether an ack counts", outcome == pop.Done, want); want {
		w.seen["ack"]++
	}
}

func (w *world) setPopRetries() {
	group := groups.Default(popGroup)
	group.RetryMaxTimes = w.dice.Int32N(2)
	w.log("allow %d retries", group.RetryMaxTimes)
	w.diskError(w.core.PutGroup(background, group))
	w.expect(func(m *model) { m.popRetries, m.topics[group.RetryTopic()] = group.RetryMaxTimes, true })
}

func (w *world) deleteTopic() { w.delete(pick(w, userQueues).topic) }

func (w *world) delete(topic string) {
	w.log("delete %s", topic)
	w.diskError(w.core.DeleteTopic(background, topic))
	w.expect(func(m *model) { m.deleteTopic(topic) })
}

func (w *world) fastForward() {
	topic, by := pick(w, userQueues).topic, pick(w, levels)
	w.log("fast-forward %s by %v", topic, by)
	// Cancelled, it only moves the deadlines. Firing them is another operation.
	ctx, cancel := context.WithCancel(background)
	cancel()
	w.same("the end of a fast-forward", w.core.Scheduler.FastForward(ctx, by, topic), ctx.Err())
	w.expect(func(m *model) { m.fastForward(by, topic) })
}
