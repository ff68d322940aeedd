package store

import "slices"

// fewWatchers is as many as are searched one by one.
const fewWatchers = 32

// watchSet is a waitList that wakers can leave in constant time, however many wait. Its owner locks it.
type watchSet struct {
	few  waitList
	many map[Waker]int64
}

func (s *watchSet) add(waker Waker, mark int64) {
	if len(s.few) < fewWatchers {
		s.few = append(s.few, waiter{mark, waker})
		return
	}
	if s.many == nil {
		s.many = map[Waker]int64{}
	}
	s.many[waker] = mark
}

func (s *watchSet) remove(waker Waker) {
	s.few = slices.DeleteFunc(s.few, func(w waiter) bool { return w.waker == waker })
	if delete(s.many, waker); len(s.many) == 0 {
		s.many = nil // a map never shrinks
	}
}

func (s *watchSet) release(reached int64) {
	if s.few.release(reached); s.many == nil {
		return
	}
	for waker, mark := range s.many {
		if mark <= reached {
			waker.Wake()
			delete(s.many, waker)
		}
	}
	if len(s.many) == 0 {
		s.many = nil
	}
}
