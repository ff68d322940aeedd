// Package faults holds the failures that a test has asked for. With none armed, asking costs one atomic load.
//
// A door calls [Set.On] before it handles a send or a receive, and core.FaultOnEnd before a verdict.
// It then does what the [Effect] says, in the order of its fields. Delivering twice needs nothing of a door.
package faults

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
)

const (
	maxFaults = 1000
	maxDelay  = 5 * time.Minute
	// defaultCode is SYSTEM_ERROR.
	defaultCode = 1
	// maxCode is the most that a binary header can carry.
	maxCode = 32767
)

// RefusalText goes with [Effect.RefuseCode].
const RefusalText = "the send was refused by an injected fault"

// Effect is what is to go wrong with one request. The zero value is nothing.
type Effect struct {
	Delay      time.Duration // wait this long first
	Cut        bool          // close the connection, and do not handle the request
	RefuseCode int32         // answer with this remoting code, and do not handle the request
	Drop       bool          // answer as after a success, and do not handle the request
	LoseReply  bool          // handle the request, and never answer
}

// Set is the injected faults. The zero value is ready, and it is safe for concurrent use.
type Set struct {
	armed atomic.Bool

	mu     sync.Mutex
	lastID int
	faults []*api.ActiveFault
}

// Armed reports whether any fault may hit. A door asks first if it costs something to learn a request's topic or group.
func (s *Set) Armed() bool { return s.armed.Load() }

// On returns what goes wrong with a request, and counts the hits.
func (s *Set) On(request api.Request, topic, group string) Effect {
	if !s.Armed() {
		return Effect{}
	}
	return s.effect(request, topic, group, true)
}

// OnCheckAnswer is On for a verdict that answers a check. That is never dropped, since dropping is there to force one.
func (s *Set) OnCheckAnswer(topic, group string) Effect {
	return s.effect(api.EndTransaction, topic, group, false)
}

// effect lets a request be delayed, and meet at most one other fault, so that those play out in the order given.
func (s *Set) effect(request api.Request, topic, group string, mayDrop bool) (e Effect) {
	if f := s.take(request, topic, group, api.Latency); f != nil {
		e.Delay = time.Duration(f.Delay)
	}
	kinds := []api.FaultKind{api.CutConnection, api.RefuseSend, api.LoseReply}
	if mayDrop {
		kinds = append(kinds, api.DropEndTransaction)
	}
	if f := s.take(request, topic, group, kinds...); f != nil {
		e.Cut, e.RefuseCode, e.Drop, e.LoseReply = f.Kind == api.CutConnection, f.Code, f.Kind == api.DropEndTransaction, f.Kind == api.LoseReply
	}
	return e
}

// Twice reports whether a group is to get one message of a topic twice, and counts the hit.
func (s *Set) Twice(topic, group string) bool {
	return s.Armed() && s.take(api.Receive, topic, group, api.DeliverTwice) != nil
}

// take counts a hit on the oldest fault that matches.
func (s *Set) take(request api.Request, topic, group string, kinds ...api.FaultKind) *api.Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		// A container's health check must not use up what a test meant for its own next sends.
		if group == api.HealthGroup && f.Times > 0 && f.Topic+f.Group == "" {
			continue
		}
		if live(f) && slices.Contains(kinds, f.Kind) && cmp.Or(f.On, request) == request &&
			cmp.Or(f.Topic, topic) == topic && cmp.Or(f.Group, group) == group {
			f.Hits++
			s.rearm()
			return &f.Fault
		}
	}
	return nil
}

func live(f *api.ActiveFault) bool { return f.Times == 0 || f.Hits < f.Times }

func (s *Set) rearm() { s.armed.Store(slices.ContainsFunc(s.faults, live)) }

// Add injects a fault.
func (s *Set) Add(fault api.Fault) (api.ActiveFault, error) {
	if err := complete(&fault); err != nil {
		return api.ActiveFault{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.faults) >= maxFaults {
		return api.ActiveFault{}, refusal.IllegalOperation.Errorf("there are %d faults already: clear some", maxFaults)
	}
	s.lastID++
	added := api.ActiveFault{ID: s.lastID, Fault: fault}
	s.faults = append(s.faults, new(added))
	s.rearm()
	return added, nil
}

// targets has the request that each kind hits, or "" if a test may choose.
var targets = map[api.FaultKind]api.Request{
	api.RefuseSend: api.Send, api.LoseReply: api.Send, api.DropEndTransaction: api.EndTransaction,
	api.DeliverTwice: api.Receive, api.Latency: "", api.CutConnection: "",
}

// complete checks a fault and fills in its defaults.
func complete(f *api.Fault) error {
	target, known := targets[f.Kind]
	switch {
	case !known:
		return refusal.Invalid.Errorf("kind is %.40q: want refuse-send, lose-reply, drop-end-transaction, latency, deliver-twice or cut-connection", f.Kind)
	case !slices.Contains([]api.Request{"", api.Send, api.EndTransaction, api.Receive}, f.On):
		return refusal.Invalid.Errorf("on is %.40q: want send, end-transaction or receive", f.On)
	case target != "" && cmp.Or(f.On, target) != target:
		return refusal.Invalid.Errorf("on is %s, but %s always hits %s", f.On, f.Kind, target)
	case f.Times < 0:
		return refusal.Invalid.Errorf("times is %d: want a count, or 0 for until it is cleared", f.Times)
	case f.Code != 0 && f.Kind != api.RefuseSend || f.Code < 0 || f.Code > maxCode:
		return refusal.Invalid.Errorf("code is for refuse-send only, and runs from 1 to %d", maxCode)
	case (f.Delay != 0) != (f.Kind == api.Latency) || f.Delay < 0 || time.Duration(f.Delay) > maxDelay:
		return refusal.Invalid.Errorf("delay is for latency only, which needs one of up to %v", maxDelay)
	}
	if f.On = cmp.Or(f.On, target); f.On == "" && f.Group == "" {
		f.On = api.Send
	}
	if f.Kind == api.RefuseSend {
		f.Code = cmp.Or(f.Code, defaultCode)
	}
	if f.Topic != "" {
		return topics.CheckName(f.Topic)
	}
	return nil
}

// All returns the faults, oldest first.
func (s *Set) All() []api.ActiveFault {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]api.ActiveFault, len(s.faults))
	for i, f := range s.faults {
		all[i] = *f
	}
	return all
}

// Remove clears one fault.
func (s *Set) Remove(id int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.faults, func(f *api.ActiveFault) bool { return f.ID == id })
	if at < 0 {
		return refusal.NotFound.Errorf("no fault has the id %d", id)
	}
	s.faults = slices.Delete(s.faults, at, at+1)
	s.rearm()
	return nil
}

// Clear removes every fault.
func (s *Set) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
	s.rearm()
}
