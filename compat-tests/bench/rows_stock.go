package main

import (
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
)

// stockThreads is how many threads or goroutines share a stock producer.
const stockThreads = 32

func init() {
	const size = 1 << 10
	rows := []Row{
		{Name: "java-send", Title: "Java client, send 1 KiB from 32 threads", Flush: bothFlushes, Prepare: javaLoad{mode: "send", size: size}.prepareSends},
		{Name: "java-transaction", Title: "Java client, transactions", Flush: bothFlushes, Late: true, Prepare: javaLoad{mode: "transaction", size: size}.prepareSends},
		{Name: "java-consume", Title: "Java client, push consumer", Prepare: prepareJavaConsumer},
		{Name: "go-send", Title: "Go client, send 1 KiB from 32 goroutines", Flush: bothFlushes, Prepare: goLoad{size: size}.prepareSends},
		{Name: "go-transaction", Title: "Go client, transactions", Flush: bothFlushes, Late: true, Prepare: goLoad{size: size, transactional: true}.prepareSends},
		{Name: "go-consume", Title: "Go client, push consumer", Prepare: prepareGoConsumer},
	}
	for _, row := range rows {
		row.Window = 750 * time.Millisecond
		register(report.Stock, row)
	}
}
