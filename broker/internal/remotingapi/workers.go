package remotingapi

import (
	"sync"
	"sync/atomic"
)

const maxIdleWorkers = 16

// workers runs each piece of work at once. It keeps a few goroutines, because growing a new one's stack takes a twelfth of a pop.
type workers struct {
	next    chan func()
	closing chan struct{}
	closed  sync.Once
	idle    atomic.Int32
	running sync.WaitGroup
}

func (w *workers) init() { w.next, w.closing = make(chan func()), make(chan struct{}) }

func (w *workers) run(work func()) {
	select {
	case w.next <- work:
	default:
		w.running.Go(func() {
			for ; work != nil; work = w.awaitMore() {
				work()
			}
		})
	}
}

func (w *workers) awaitMore() (work func()) {
	defer w.idle.Add(-1)
	if w.idle.Add(1) <= maxIdleWorkers {
		select {
		case work = <-w.next:
		case <-w.closing:
		}
	}
	return work
}

func (w *workers) close() {
	w.closed.Do(func() { close(w.closing) })
	w.running.Wait()
}
