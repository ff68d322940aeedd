package ledger

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// LookUp asks a broker for the offset id of every receipt, and returns a fault for each that does not find its message.
func (l *Ledger) LookUp(ctx context.Context, broker *remoting.Client) ([]Fault, error) {
	const inFlight = 32
	l.mu.Lock()
	entries := slices.Clone(l.entries)
	l.mu.Unlock()
	var found [inFlight][]Fault
	lookups, ctx := errgroup.WithContext(ctx)
	for lane := range inFlight {
		lookups.Go(func() error {
			for i := lane; i < len(entries); i += inFlight {
				offsetID := entries[i].receipt.OffsetID
				if offsetID == "" {
					continue
				}
				if wrong, err := lookUp(ctx, broker, offsetID, ID(i+1)); err != nil {
					return fmt.Errorf("looking up %s: %w", offsetID, err)
				} else if wrong != "" {
					found[lane] = append(found[lane], Fault{Unfindable, ID(i + 1), offsetID + ": " + wrong})
				}
			}
			return nil
		})
	}
	err := lookups.Wait()
	return slices.Concat(found[:]...), err
}

// lookUp says what is wrong with an offset id, if anything.
func lookUp(ctx context.Context, broker *remoting.Client, offsetID string, want ID) (string, error) {
	position, ok := message.ParseOffsetID(offsetID)
	if !ok {
		return "it is no offset id", nil
	}
	response, err := broker.Call(ctx, remoting.NewRequest(remoting.ViewMessageByID).WithInt("offset", position))
	if err != nil {
		return "", err
	}
	if refusal := response.Err(); refusal != nil {
		return refusal.Error(), nil
	}
	var r message.Record
	if _, err := r.Decode(response.Body); err != nil {
		return "", err
	}
	if s := Sight(Place{}, r.Body, 0); s.ID != want || !s.Intact {
		return fmt.Sprintf("it finds message %d (intact: %t)", s.ID, s.Intact), nil
	}
	return "", nil
}
