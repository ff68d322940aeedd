package main

import (
	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func init() {
	sides := []Side{rocketlet, apacheWith("apache with its proxy", servers.Options{Proxy: servers.LocalProxy}, prepareGRPCSends, prepareGRPCReceives)}
	register(report.Setups,
		Row{Name: "grpc-send", Title: "gRPC send 1 KiB, beside the in-broker proxy",
			Window: coreWindow, Goals: timesApache(3, 3), Sides: sides, Prepare: prepareGRPCSends},
		Row{Name: "grpc-receive", Title: "gRPC receive 32 and ack each, beside the in-broker proxy",
			Window: coreWindow, Goals: timesApache(3, 3), Sides: sides, Prepare: prepareGRPCReceives},
	)
}
