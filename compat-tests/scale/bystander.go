package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

const bystanderTopic = "bystander"

// bystander is the well-behaved client beside a case. Any answer but success, "busy" included, is a miss.
type bystander struct {
	ctx             context.Context
	namesrv, broker *remoting.Client
	rounds          int
	slowest         time.Duration
}

func newBystander(ctx context.Context, server *servers.Server) (b *bystander, err error) {
	b = &bystander{ctx: ctx}
	if b.namesrv, err = dialClient(ctx, server.Namesrv); err != nil {
		return nil, err
	}
	if b.broker, err = dialClient(ctx, server.Broker); err != nil {
		return nil, err
	}
	return b, b.round()
}

func dialClient(ctx context.Context, address string) (*remoting.Client, error) {
	c, err := remoting.Dial(ctx, address, remoting.ClientOptions{})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = c.Close() })
	}
	return c, err
}

// round asks for a route, sends a message, and gets it back by a pull and by a pop. Every fifth message is 1 MiB.
func (b *bystander) round() error {
	body := fmt.Appendf(nil, "round %10d", b.rounds)
	if b.rounds++; b.rounds%5 == 2 {
		body = bytes.Repeat(body, 1<<20/len(body))
	}
	if _, err := b.call(b.namesrv, remoting.NewRequest(remoting.GetRouteInfoByTopic).With("topic", bystanderTopic)); err != nil {
		return err
	}
	receipt, err := b.call(b.broker, command(send{topic: bystanderTopic, body: body}.append(nil)))
	if err != nil {
		return err
	}
	fields := receipt.Reader()
	for _, request := range [][]byte{
		pull{topic: bystanderTopic, offset: fields.Int64("queueOffset")}.append(nil),
		pop{group: "bystanders", topic: bystanderTopic}.append(nil),
	} {
		response, err := b.call(b.broker, command(request))
		if err != nil {
			return err
		}
		var r message.Record
		if _, err := r.Decode(response.Body); err != nil || !bytes.Equal(r.Body, body) {
			return fmt.Errorf("a well-behaved client sent %.16q and got back %.16q", body, r.Body)
		}
	}
	return nil
}

func (b *bystander) call(c *remoting.Client, request *remoting.Command) (*remoting.Command, error) {
	began := time.Now()
	response, err := c.Call(b.ctx, request)
	b.slowest = max(b.slowest, time.Since(began))
	if err == nil {
		err = response.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("a well-behaved client's %s: %w", request.RequestCode(), err)
	}
	return response, nil
}
