package settings

import (
	"errors"
	"time"
)

// GRPC holds the limits that Apache RocketMQ's proxy reads from rmq-proxy.json.
type GRPC struct {
	GRPCMaxDelay     time.Duration
	GRPCMinInvisible time.Duration
	GRPCMinPoll      time.Duration
	GRPCMaxPoll      time.Duration
}

func (g *GRPC) declare() (string, []Setting) {
	return "gRPC clients", []Setting{
		declare("maxDelayTimeMills", duration(&g.GRPCMaxDelay, "ms", time.Millisecond), "86400000",
			"How far ahead a delivery time may be. timerMaxDelaySec applies too.").live(),
		declare("minInvisibleTimeMillsForRecv", duration(&g.GRPCMinInvisible, "ms", 0), "10000",
			"Shortest invisibility that a receive may ask for.").live(),
		declare("grpcClientConsumerMinLongPollingTimeoutMillis", duration(&g.GRPCMinPoll, "ms", 0), "5000",
			"Shortest time that an empty receive is held. One whose deadline is nearer is refused.").live(),
		declare("grpcClientConsumerMaxLongPollingTimeoutMillis", duration(&g.GRPCMaxPoll, "ms", time.Millisecond), "20000",
			"Longest time that an empty receive is held, which is what push consumers ask for.").live(),
	}
}

func (g *GRPC) validate() error {
	if g.GRPCMinPoll > g.GRPCMaxPoll {
		return errors.New("grpcClientConsumerMinLongPollingTimeoutMillis is above grpcClientConsumerMaxLongPollingTimeoutMillis")
	}
	return nil
}
