package main

import "github.com/rocketlet/rocketlet/compat-tests/bench/report"

func init() {
	withFloor := []Side{rocketlet, apache, floor}
	rows := []Row{
		{Name: "send-1k", Title: "Send 1 KiB, many frames to a write", Goals: timesApache(10, 10), Sides: withFloor, Prepare: pipelinedSends.prepare},
		{Name: "send-128", Title: "Send 128 B, many frames to a write", Goals: timesApache(10, 10), Sides: withFloor, Prepare: smallSends.prepare},
		{Name: "send-each", Title: "Send 1 KiB, a write each", Goals: timesApache(3, 5), Sides: withFloor, Prepare: singleWrites.prepare},
		{Name: "send-one", Title: "Send 1 KiB, one in flight", Goals: timesApache(3, 1.5), Sides: withFloor, Prepare: loneSends.prepare},
		{Name: "pull", Title: "Pull 1 KiB, 32 at a time", Goals: timesApache(4, 4), Prepare: pushPulls.prepare},
		{Name: "transaction", Title: "Transaction, half and commit", Goals: timesApache(3, 6), Late: true, Prepare: transactions.prepare},
		{Name: "delay", Title: "Delay level 1, from send until consumable", Goals: timesApache(8, 10), Prepare: delayedSends.prepare},
		{Name: "timer", Title: "Timer of 2 to 3 s, from send until consumable", Goals: timesApache(10, 10), Prepare: timedSends.prepare},
		{
			Name: "held-pull", Title: "Send to held pull, one at a time", Prepare: prepareWakeUps,
			Goals: []report.Goal{{Metric: tailMillis, Bound: 0.25, Ratio: true, AtMost: true}},
		},
	}
	for _, row := range rows {
		row.Flush, row.Window = bothFlushes, coreWindow
		register(report.Core, row)
	}
}
