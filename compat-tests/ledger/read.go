package ledger

import (
	"context"
	"fmt"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// ReadQueue returns what a broker's queue holds from a place on. Each message is dated by its store time.
func ReadQueue(ctx context.Context, broker *remoting.Client, from Place) ([]Sighting, error) {
	const carriesSubscription = 4
	var contents []Sighting
	for place := from; ; {
		response, err := broker.Call(ctx, remoting.NewRequest(remoting.PullMessage).
			With("consumerGroup", "auditors").With("topic", place.Topic).WithInt("queueId", int64(place.Queue)).
			WithInt("queueOffset", place.Offset).WithInt("maxMsgNums", 32).WithInt("sysFlag", carriesSubscription).
			WithInt("commitOffset", 0).WithInt("suspendTimeoutMillis", 0).With("subscription", "*").WithInt("subVersion", 0))
		if err == nil && response.ResponseCode() == remoting.PullNotFound {
			return contents, nil
		} else if err == nil {
			err = response.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("pulling from %v: %w", place, err)
		}
		for rest := response.Body; len(rest) > 0; {
			var r message.Record
			if rest, err = r.Decode(rest); err != nil {
				return nil, fmt.Errorf("pulling from %v: %w", place, err)
			}
			contents = append(contents, Sight(Place{string(r.Topic), r.QueueID, r.QueueOffset}, r.Body, r.StoreTime))
		}
		fields := response.Reader()
		if place.Offset = fields.Int64("nextBeginOffset"); fields.Err() != nil {
			return nil, fields.Err()
		}
	}
}
