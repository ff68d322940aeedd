package broker

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// lifetime is things that end together, newest first.
type lifetime struct{ cleanups []func() error }

// begin runs steps until one fails, and then ends what they have started.
func (l *lifetime) begin(steps ...func() error) error {
	err := inTurn(steps...)
	if err != nil {
		_ = l.end() // the first error is the one to show
	}
	return err
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lifetime) onEnd(cleanup func() error) { l.cleanups = append(l.cleanups, cleanup) }

// background runs work until the end.
func (l *lifetime) background(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	l.onEnd(func() error {
		stop()
		running.Wait()
		return nil
	})
}

func (l *lifetime) end() (err error) {
	for _, cleanup := range slices.Backward(l.cleanups) {
		err = errors.Join(err, cleanup())
	}
	l.cleanups = nil
	return err
}
