package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
	"github.com/rocketlet/rocketlet/remoting"
)

// The calls are those of the official clients: one message to a send, and one to an ack.
const (
	grpcClients  = 4
	grpcSenders  = 64 // for each client
	grpcPolls    = 2  // for each client
	grpcBodySize = 1 << 10
)

// startGRPCClients makes each client's Settings exchange. The clients last until the function returned is called.
func startGRPCClients(ctx context.Context, t *Target, settings func() *mqpb.Settings) (clients []*mqclient.Client, stop func(), err error) {
	stop = func() {
		for _, client := range clients {
			_ = client.Conn.Close()
		}
	}
	for range grpcClients {
		// Fixed windows of 1 MiB, which is where Java's begin.
		client, err := mqclient.Dial(t.Server.GRPC, grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<20))
		if err == nil {
			clients = append(clients, client)
			_, _, err = client.Start(ctx, settings())
		}
		if err != nil {
			stop()
			return nil, nil, err
		}
	}
	return clients, stop, nil
}

func prepareGRPCSends(ctx context.Context, t *Target) (Trial, error) {
	g, err := createTopics(ctx, t, grpcBodySize, queuesPerTopic, t.newName())
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		clients, stop, err := startGRPCClients(ctx, t, func() *mqpb.Settings { return mqclient.Producer(g.topic()) })
		if err != nil {
			return nil, err
		}
		defer stop()
		var acked tally
		sample, err := t.measure(func() (_ int, err error) {
			acked, err = sendByGRPC(ctx, clients, g.topic(), time.Now().Add(window))
			return acked.count, err
		})
		if err != nil {
			return nil, err
		}
		return sample, g.readBackAnyQueue(ctx, acked)
	}, err
}

func sendByGRPC(ctx context.Context, clients []*mqclient.Client, topic string, end time.Time) (acked tally, err error) {
	var senders errgroup.Group
	tallies := make([]tally, len(clients)*grpcSenders)
	for i := range tallies {
		senders.Go(func() error {
			for client := clients[i%len(clients)]; time.Now().Before(end); {
				id := rand.Uint64()
				m := mqclient.NewMessage(topic, newBody(id, grpcBodySize))
				m.SystemProperties.Tag, m.SystemProperties.Keys = new("TagA"), []string{keyOf(id)}
				if _, err := client.Send(ctx, m); err == nil {
					tallies[i].add(tally{1, id})
				} else if mqclient.CodeOf(err) != mqpb.Code_TOO_MANY_REQUESTS {
					return err
				}
			}
			return nil
		})
	}
	err = senders.Wait()
	for _, one := range tallies {
		acked.add(one)
	}
	return acked, err
}

// readBackAnyQueue is readBack for sends whose answers do not name the queue.
func (g *ledger) readBackAnyQueue(ctx context.Context, acked tally) error {
	var all tally
	for began := time.Now(); all.count < acked.count && time.Since(began) < stallLimit; {
		found, err := g.readAll(ctx, nil)
		if err != nil {
			return fmt.Errorf("reading back: %w", err)
		}
		for i, q := range g.queues {
			q.verified += int64(found[i].count)
			all.add(found[i])
		}
	}
	return all.mustEqual(acked)
}

// prepareGRPCReceives has a new group take a backlog, and counts the acknowledged acks.
func prepareGRPCReceives(ctx context.Context, t *Target) (Trial, error) {
	b, err := t.backlog(ctx, backlogMessages)
	return func(ctx context.Context, window time.Duration) (Sample, error) {
		r := &grpcReceiver{group: t.newName(), topic: b.topic(), awaited: map[uint64]bool{}}
		for _, entries := range b.entries {
			for _, e := range entries {
				r.awaited[e.id] = true
			}
		}
		config := asJSON(map[string]any{"groupName": r.group})
		if _, err := t.call(ctx, remoting.NewRequest(remoting.UpdateAndCreateSubscriptionGroup).WithBody(config)); err != nil {
			return nil, err
		}
		clients, stop, err := startGRPCClients(ctx, t, func() *mqpb.Settings {
			return mqclient.Consumer(mqpb.ClientType_SIMPLE_CONSUMER, r.group, r.topic)
		})
		if err != nil {
			return nil, err
		}
		defer stop()
		return t.measure(func() (int, error) {
			err := r.run(ctx, clients, time.Now().Add(window))
			return b.all.count - len(r.awaited), err
		})
	}, err
}

type grpcReceiver struct {
	group, topic string

	mu      sync.Mutex
	awaited map[uint64]bool
}

func (r *grpcReceiver) run(ctx context.Context, clients []*mqclient.Client, end time.Time) error {
	// Apache needs a deadline on each poll.
	polling, drained := context.WithTimeout(ctx, time.Until(end)+stallLimit)
	defer drained()
	var polls errgroup.Group
	for i := range len(clients) * grpcPolls {
		polls.Go(func() error {
			for client := clients[i%len(clients)]; time.Now().Before(end); {
				messages, err := client.Receive(polling, mqclient.Poll(r.group, r.topic, invisibleMillis*time.Millisecond, 5*time.Second))
				if errors.Is(polling.Err(), context.Canceled) {
					return nil
				}
				var acks errgroup.Group
				for _, m := range messages {
					acks.Go(func() error { return r.ack(ctx, client, m, drained) })
				}
				if err := cmp.Or(err, acks.Wait()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return polls.Wait()
}

func (r *grpcReceiver) ack(ctx context.Context, client *mqclient.Client, m *mqpb.Message, drained func()) error {
	id, err := bodyID(m.Body, grpcBodySize)
	if err := cmp.Or(err, client.Ack(ctx, r.group, m)); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.awaited[id] {
		return fmt.Errorf("message %s was delivered twice, or never sent", keyOf(id))
	}
	if delete(r.awaited, id); len(r.awaited) == 0 {
		drained()
	}
	return nil
}
