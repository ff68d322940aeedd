package remotingapi

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/filter"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/slots"
	"github.com/rocketlet/rocketlet/remoting"
)

const (
	maxHeldPerConnection = 32768
	// maxUnsentForPulls puts off a connection's pulls until it has read what it was sent.
	maxUnsentForPulls = 256 << 10
	// maxGatheredPulls is how many bytes of answers share one write.
	maxGatheredPulls = 192 << 10
	maxStrayGroups   = 1024
)

// pull is a request that may outlive its Handle: waiting for a message, for the disk, or
// for its peer to read. One goroutine at a time advances it.
type pull struct {
	consume.Pull
	session  *session
	envelope remoting.Envelope
	hold     time.Duration
	timer    *time.Timer
	kept     bool

	expired atomic.Bool
	asleep  atomic.Bool // the next Wake hands it to the event loop
}

// pullSet is a connection's unanswered pulls.
type pullSet struct {
	lastOwn clients.Subscription
	strays  map[string]bool // groups that pull here without being in a heartbeat
	stalled []*pull         // until the peer reads

	mu    sync.Mutex
	kept  map[*pull]struct{}
	woken []*pull
	// filters counts the kept pulls that use each. Pulls share them as a rule, but need not.
	filters map[*filter.Filter]int
	bytes   atomic.Int64
}

func (set *pullSet) footprint() int {
	return int(set.bytes.Load()) + len(set.lastOwn.Expression) + set.lastOwn.Filter.Footprint() + strayCost*len(set.strays)
}

// count adds a kept pull to the footprint, or with a change of -1 takes it off. It needs the lock.
func (set *pullSet) count(p *pull, change int) {
	size := heldPullCost
	if f := p.Filter(); f != nil {
		before := set.filters[f]
		if set.filters[f] += change; before == 0 {
			size += f.Footprint()
		} else if before+change == 0 {
			size += f.Footprint()
			delete(set.filters, f)
		}
		size += 4 * len(f.Tags())
	}
	set.bytes.Add(int64(change * size))
}

func (set *pullSet) noteStray(group string) {
	if set.strays == nil {
		set.strays = map[string]bool{}
	}
	if len(set.strays) < maxStrayGroups {
		set.strays[group] = true
	}
}

// step advances the pull on the event loop.
func (p *pull) step() {
	s := p.session
	if s.conn.Unsent() > maxUnsentForPulls {
		if p.keep() {
			s.pulls.stalled = append(s.pulls.stalled, p)
		}
		return
	}
	w := s.workspace()
	switch status, answered := p.answer(w, false); {
	case answered:
		p.finish()
		if len(w.pulled) >= maxGatheredPulls {
			s.writePulled()
		}
	case !p.keep():
	case status == consume.Cold:
		s.conn.Account().Keep(diskReadCost)
		s.spawn(p.readFromDisk)
	default:
		p.sleep()
	}
}

func (s *session) writePulled() {
	if w := s.work; w != nil {
		s.conn.Write(w.pulled)
		w.pulled = w.pulled[:0]
	}
}

func (p *pull) readFromDisk() {
	s := p.session
	defer s.conn.Account().Keep(-diskReadCost)
	if slots.Occupy(s.ctx, s.door.diskReads) != nil {
		return
	}
	defer func() { <-s.door.diskReads }()
	if s.conn.Unsent() > maxUnsentForPulls {
		p.asleep.Store(true)
		p.Wake()
		return
	}
	w := s.door.workspaces.Get().(*workspace)
	defer s.door.recycle(w)
	if _, answered := p.answer(w, true); !answered {
		p.sleep()
		return
	}
	p.finish()
	s.conn.Send(w.pulled)
}

// keep counts the pull against the cap and starts its time, or refuses it.
func (p *pull) keep() bool {
	if p.kept {
		return true
	}
	s := p.session
	s.pulls.mu.Lock()
	if p.kept = len(s.pulls.kept) < maxHeldPerConnection; p.kept {
		if s.pulls.kept == nil {
			s.pulls.kept, s.pulls.filters = map[*pull]struct{}{}, map[*filter.Filter]int{}
		}
		s.pulls.kept[p] = struct{}{}
		s.pulls.count(p, 1)
	}
	s.pulls.mu.Unlock()
	if !p.kept {
		s.conn.Write(p.envelope.Append(nil, failure(refusal.Busy.Errorf("too many pulls are being held"))))
	} else if p.hold > 0 {
		p.timer = time.AfterFunc(p.hold, p.expire)
	}
	return p.kept
}

func (p *pull) sleep() {
	next := p.Next // once it is asleep, the loop may take the pull over
	p.asleep.Store(true)
	if p.Queue.Watch(next, p); p.expired.Load() {
		p.expire()
	}
}

func (p *pull) expire() {
	p.expired.Store(true)
	p.Queue.Unwatch(p)
	p.Wake()
}

// Wake implements store.Waker.
func (p *pull) Wake() {
	if !p.asleep.Swap(false) {
		return
	}
	set := &p.session.pulls
	set.mu.Lock()
	set.woken = append(set.woken, p)
	set.mu.Unlock()
	p.session.conn.Wake()
}

func (p *pull) finish() {
	if !p.kept {
		return
	}
	if p.timer != nil {
		p.timer.Stop()
	}
	set := &p.session.pulls
	set.mu.Lock()
	defer set.mu.Unlock()
	if _, counted := set.kept[p]; counted {
		delete(set.kept, p)
		set.count(p, -1)
	}
}

func (s *session) runWokenPulls() {
	set := &s.pulls
	set.mu.Lock()
	ready := set.woken
	set.woken = nil
	set.mu.Unlock()
	if len(set.stalled) > 0 && s.conn.Unsent() <= maxUnsentForPulls {
		ready, set.stalled = append(set.stalled, ready...), nil
	}
	for _, p := range ready {
		p.step()
	}
}

func (s *session) dropPulls() {
	s.pulls.mu.Lock()
	kept := slices.Collect(maps.Keys(s.pulls.kept))
	s.pulls.mu.Unlock()
	for _, p := range kept {
		p.expired.Store(true)
		p.Queue.Unwatch(p)
		p.finish()
	}
}
