package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/internal/mqpb/mqclient"
)

// neverReadsOverGRPC has each client open many receives of large messages. Being cut off is a fair outcome.
func neverReadsOverGRPC(r *run) (string, error) {
	large := send{topic: loadTopic, body: make([]byte, 1<<20)}
	if err := r.pipeline(min(largeMessages, 16*r.size), func(dst []byte, _ int) []byte { return large.append(dst) }, nil); err != nil {
		return "", err
	}
	poll := func(i int, receive func(*mqclient.Client, *mqpb.ReceiveMessageRequest) error) error {
		client, err := mqclient.Dial(r.server.GRPC, grpc.WithStaticStreamWindowSize(64<<10))
		if err != nil {
			return err
		}
		context.AfterFunc(r.ctx, func() { _ = client.Conn.Close() })
		return receive(client, mqclient.Poll(fmt.Sprint("receivers-", i), loadTopic, time.Hour, 20*time.Second))
	}
	err := poll(r.size, func(client *mqclient.Client, request *mqpb.ReceiveMessageRequest) error {
		messages, err := client.Receive(r.ctx, request)
		if err == nil && (len(messages) == 0 || len(messages[0].Body) < len(large.body)) {
			err = errors.New("the answer is not large")
		}
		return err
	})
	if err != nil {
		return "", err
	}
	err = each(r.size, func(i int) error {
		return poll(i, func(client *mqclient.Client, request *mqpb.ReceiveMessageRequest) error {
			for range largeMessages {
				_, _ = client.ReceiveMessage(client.Context(r.ctx), request)
			}
			return nil
		})
	})
	r.linger()
	return fmt.Sprintf("At least %d cut off", strings.Count(r.server.Logs(), "connection cut off")), err
}
