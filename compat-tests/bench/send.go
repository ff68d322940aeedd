package main

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// trialBytes bounds what one trial stores.
const trialBytes = 2 << 30

// sendLoad describes sends from the generator.
type sendLoad struct {
	size         int
	links, lanes int // connections, and sends in flight on each
	writeEach    bool
	batch        int
	topics       int // with one queue each, instead of one topic with eight
	namespace    string
	header       remoting.Serialization
	tls, vip     bool

	properties message.Properties
	sysFlag    int64
	graded     bool          // one message in a hundred gets the rare tag and grade
	delay      time.Duration // the least time until a message is due
	scatter    time.Duration // makes timers, due at random within this span after the delay

	limit int // most messages; trialBytes' worth by default
	pace  int // messages a second; as many as possible by default
	// then queues a second request, whose success completes the work.
	then func(l *link, q *queue, id uint64, reply *remoting.Command) error
}

// The loads that several rows use.
var (
	pipelinedSends = sendLoad{size: 1 << 10, links: 4, lanes: 64}
	smallSends     = sendLoad{size: 128, links: 4, lanes: 64}
	singleWrites   = sendLoad{size: 1 << 10, links: 4, lanes: 64, writeEach: true}
	loneSends      = sendLoad{size: 1 << 10, links: 1, lanes: 1}
	delayedSends   = sendLoad{size: 1 << 10, links: 4, lanes: 64, delay: time.Second, properties: message.Properties{}.With(message.DelayLevel, "1")}
	timedSends     = sendLoad{size: 1 << 10, links: 4, lanes: 64, delay: 2 * time.Second, scatter: time.Second}
	transactions   = sendLoad{
		size: 1 << 10, links: 4, lanes: 16, sysFlag: message.FlagPrepared, then: commit,
		properties: message.Properties{}.With(message.Transactional, "true").With(message.ProducerGroup, producerGroup),
	}
)

// commit waits for an answer, as the Go client's request gets one, so that only acknowledged commits count.
func commit(l *link, q *queue, id uint64, half *remoting.Command) error {
	position, ok := message.ParseOffsetID(string(half.Field("msgId")))
	if !ok {
		return fmt.Errorf("a half message got the id %q", half.Field("msgId"))
	}
	f := l.begin(remoting.EndTransaction)
	f.String("producerGroup", producerGroup)
	f.String("topic", q.topic)
	f.Bytes("tranStateTableOffset", half.Field("queueOffset"))
	f.Int("commitLogOffset", position)
	f.Int("commitOrRollback", message.FlagCommitted)
	f.Bool("fromTransactionCheck", false)
	f.String("msgId", uniqueIDPrefix+keyOf(id))
	f.Bytes("transactionId", half.Field("transactionId"))
	l.finish(&f, nil)
	return nil
}

// prepare measures the load until its messages can be consumed, and reads them all back.
func (load sendLoad) prepare(ctx context.Context, t *Target) (Trial, error) {
	if t.Side == report.Floor {
		return load.floorTrial(t), nil
	}
	ledger, err := load.createTopics(ctx, t)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		s, err := load.dial(ctx, t, ledger)
		if err != nil {
			return nil, err
		}
		defer s.close()
		sample, err := t.measure(func() (int, error) {
			count, err := s.send(ctx, window)
			if err != nil || load.delay == 0 && load.then == nil {
				return count, err
			}
			if err := sleep(ctx, load.delay); err != nil {
				return 0, err
			}
			return count, ledger.awaitConsumable(ctx)
		})
		if err != nil {
			return nil, err
		}
		return sample, ledger.readBack(ctx, nil)
	}, nil
}

func (load *sendLoad) createTopics(ctx context.Context, t *Target) (*ledger, error) {
	if load.topics == 0 {
		return createTopics(ctx, t, load.size, queuesPerTopic, load.namespace+t.newName())
	}
	names := make([]string, load.topics)
	for i := range names {
		names[i] = t.newName()
	}
	return createTopics(ctx, t, load.size, 1, names...)
}

// sender is a load that is connected and ready for one run.
type sender struct {
	fleet
	load     *sendLoad
	template *template
	ledger   *ledger
	stopped  atomic.Bool // ends the run before its window does
}

func (load *sendLoad) dial(ctx context.Context, t *Target, ledger *ledger) (*sender, error) {
	address, err := netip.ParseAddrPort(t.Server.Broker)
	if err != nil {
		return nil, err
	}
	if load.vip {
		address = netip.AddrPortFrom(address.Addr(), address.Port()-2)
	}
	f, err := dialFleet(ctx, address.String(), load.links, load.tls)
	return &sender{fleet: f.signedBy(t.Sign), load: load, template: newTemplate(load, ledger.topic()), ledger: ledger}, err
}

// fill sends for the window, or up to the limit, outside any measurement of its own.
func (load *sendLoad) fill(ctx context.Context, t *Target, ledger *ledger, window time.Duration) (int, error) {
	s, err := load.dial(ctx, t, ledger)
	if err != nil {
		return 0, err
	}
	defer s.close()
	return s.send(ctx, window)
}

// send enters what was acknowledged in the ledger, and returns its count.
func (s *sender) send(ctx context.Context, window time.Duration) (int, error) {
	limit := cmp.Or(s.load.limit, trialBytes*len(s.template.messages)/len(s.template.frame))
	shares := make([]*sendShare, len(s.fleet))
	for i, l := range s.fleet {
		shares[i] = &sendShare{sender: s, quota: limit / len(s.fleet), turn: i, acked: make([]tally, len(s.ledger.queues))}
		l.writeEach = s.load.writeEach
		for range s.load.lanes {
			l.lanes = append(l.lanes, shares[i].lane())
		}
	}
	count, err := s.run(ctx, window)
	for _, share := range shares {
		for i, acked := range share.acked {
			s.ledger.queues[i].acked.add(acked)
		}
	}
	return count, err
}

// sendShare is what the lanes of one link have in common.
type sendShare struct {
	*sender
	quota, sent, turn int
	acked             []tally // by queue
}

func (s *sendShare) lane() lane {
	var at int
	var sent tally
	var followedUp bool
	return func(l *link, reply *remoting.Command) error {
		switch {
		case reply == nil:
		case reply.ResponseCode() == remoting.SystemBusy && !followedUp:
			s.sent -= sent.count // refused, so neither stored nor counted
		case reply.ResponseCode() != remoting.Success:
			return reply.Err()
		case s.load.then != nil && !followedUp:
			followedUp = true
			return s.load.then(l, s.ledger.queues[at], sent.sum, reply)
		default:
			s.acked[at].add(sent)
			l.count(sent.count)
		}
		if s.load.pace > 0 {
			s.keepPace(l)
		}
		if !l.open() || s.sent >= s.quota || s.stopped.Load() {
			return nil
		}
		var due int64
		if s.load.scatter > 0 {
			due = l.now.Add(s.load.delay + time.Duration(l.random.Int64N(int64(s.load.scatter)))).UnixMilli()
		}
		s.turn++
		at, followedUp = s.turn%len(s.acked), false
		sent = s.template.send(l, s.ledger.queues[at], due)
		s.sent += sent.count
		return nil
	}
}

func (s *sendShare) keepPace(l *link) {
	slot := l.began.Add(time.Duration(s.sent*len(s.fleet)) * time.Second / time.Duration(s.load.pace))
	if l.now = time.Now(); l.now.Before(slot) {
		l.flush()
		time.Sleep(max(slot.Sub(l.now), time.Millisecond))
		l.now = time.Now()
	}
}
