// Package slots bounds how much work of one kind runs at once.
package slots

import "context"

// Occupy waits for room in a buffered channel and takes it. The caller frees it by receiving.
func Occupy(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil // the usual case, and much cheaper than the select below
	default:
	}
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
