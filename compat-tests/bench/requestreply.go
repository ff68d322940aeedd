package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// exchange is a requester and a responder, with one request in flight on each queue.
type exchange struct {
	*ledger
	requester, responder *remoting.Client
	requesterID          string
	replies              [queuesPerTopic]chan []byte
}

// prepareRequestReply counts round trips: a send, a pull, the reply, and its push to the requester.
func prepareRequestReply(ctx context.Context, t *Target) (Trial, error) {
	g, err := loneSends.createTopics(ctx, t)
	if err != nil {
		return nil, err
	}
	x := &exchange{ledger: g, requesterID: "127.0.0.1@" + t.newName()}
	for i := range x.replies {
		x.replies[i] = make(chan []byte, 1)
	}
	if x.requester, err = remoting.Dial(ctx, t.Server.Broker, remoting.ClientOptions{Handle: x.takeReply}); err != nil {
		return nil, err
	}
	t.onRelease(x.requester.Close)
	if x.responder, err = remoting.Dial(ctx, t.Server.Broker, remoting.ClientOptions{}); err != nil {
		return nil, err
	}
	t.onRelease(x.responder.Close)
	_, err = mustCall(ctx, x.requester, heartbeat(x.requesterID, nil))
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		return t.measure(func() (int, error) {
			var count atomic.Int64
			err := repeatFor(window, len(g.queues), func(worker int) error {
				count.Add(1)
				return x.roundTrip(ctx, g.queues[worker])
			})
			return int(count.Load()), err
		})
	}, err
}

func (x *exchange) takeReply(push *remoting.Command) *remoting.Command {
	queue, err := strconv.ParseUint(string(message.Properties(push.Field("properties")).Get("CORRELATION_ID")), 10, 8)
	if err == nil && queue < queuesPerTopic {
		select {
		case x.replies[queue] <- push.Body:
			return remoting.NewResponse(remoting.Success, "")
		default:
		}
	}
	return remoting.NewResponse(remoting.SystemError, "nobody waits for this reply")
}

func (x *exchange) roundTrip(ctx context.Context, q *queue) error {
	id := rand.Uint64()
	properties := message.Properties{}.With(message.Keys, keyOf(id)).With(message.UniqueKey, uniqueIDPrefix+keyOf(id)).With(message.Tags, commonTag).
		WithInt("CORRELATION_ID", int64(q.id)).With(message.ReplyToClient, x.requesterID).With("TTL", "3000")
	send := sendRequest(remoting.SendMessageV2, q.topic, strconv.Itoa(q.id), 0, properties).WithBody(newBody(id, x.size))
	if _, err := mustCall(ctx, x.requester, send); err != nil {
		return err
	}
	pulled, err := mustCall(ctx, x.responder, remoting.NewRequest(remoting.PullMessage).With("consumerGroup", auditGroup).With("topic", q.topic).
		WithInt("queueId", int64(q.id)).WithInt("queueOffset", q.verified).With("maxMsgNums", "1").WithInt("sysFlag", pullWaits|pullSubscribes).
		With("commitOffset", "0").With("suspendTimeoutMillis", "15000").With("subVersion", "0").With("subscription", "*"))
	if err != nil {
		return err
	}
	q.verified++
	var request message.Record
	if _, err := request.Decode(pulled.Body); err != nil {
		return err
	}
	replyTopic := string(request.Properties.Get(message.Cluster)) + "_REPLY_TOPIC"
	reply := sendRequest(remoting.SendReplyMessageV2, replyTopic, "0", 0, properties.With("MSG_TYPE", "reply")).WithBody(request.Body)
	if _, err := mustCall(ctx, x.responder, reply); err != nil {
		return err
	}
	select {
	case body := <-x.replies[q.id]:
		got, err := bodyID(body, x.size)
		if err == nil && got != id {
			err = fmt.Errorf("request %s got the reply to %s", keyOf(id), keyOf(got))
		}
		return err
	case <-time.After(stallLimit):
		return errors.New("an acknowledged reply was not pushed to the requester")
	}
}

// repeatFor has some workers each repeat a step until the window ends or the step fails.
func repeatFor(window time.Duration, workers int, step func(worker int) error) (first error) {
	end, ended := time.Now().Add(window), make(chan error)
	for worker := range workers {
		go func() {
			err := step(worker)
			for err == nil && time.Now().Before(end) {
				err = step(worker)
			}
			ended <- err
		}()
	}
	for range workers {
		first = cmp.Or(first, <-ended)
	}
	return first
}
