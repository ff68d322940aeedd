package remoting

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrClosed is returned for a connection that has ended.
var ErrClosed = errors.New("connection closed")

// calls matches responses to the requests that wait for them. Clients and server connections both use it.
type calls struct {
	mu      sync.Mutex
	opaque  int32
	waiting map[int32]chan *Command
	err     error
}

// do numbers a request, has send write it, and waits for the response.
func (cs *calls) do(ctx context.Context, code RequestCode, send func(opaque int32) error) (*Command, error) {
	answer := make(chan *Command, 1)
	cs.mu.Lock()
	if cs.err != nil {
		cs.mu.Unlock()
		return nil, fmt.Errorf("%s: %w", code, cs.err)
	}
	if cs.waiting == nil {
		cs.waiting = map[int32]chan *Command{}
	}
	cs.opaque++
	opaque := cs.opaque
	cs.waiting[opaque] = answer
	cs.mu.Unlock()
	defer cs.take(opaque)

	if err := send(opaque); err != nil {
		return nil, fmt.Errorf("%s: %w", code, err)
	}
	select {
	case response, ok := <-answer:
		if !ok {
			return nil, fmt.Errorf("%s: %w", code, cs.failure())
		}
		return response, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", code, ctx.Err())
	}
}

// nextOpaque numbers a request that nobody waits for.
func (cs *calls) nextOpaque() int32 {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.opaque++
	return cs.opaque
}

// take returns where the response to a request goes, or nil if nobody waits for it.
func (cs *calls) take(opaque int32) chan<- *Command {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	answer := cs.waiting[opaque]
	delete(cs.waiting, opaque)
	return answer
}

// fail ends all calls, present and future. The first reason stays.
func (cs *calls) fail(err error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.err == nil {
		cs.err = err
	}
	for _, answer := range cs.waiting {
		close(answer)
	}
	cs.waiting = nil
}

func (cs *calls) failure() error {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.err
}
