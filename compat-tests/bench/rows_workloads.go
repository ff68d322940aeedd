package main

import (
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/remoting"
)

func registerNotSlower(section report.Section, rows ...Row) {
	for _, row := range rows {
		row.Goals = notSlower
		register(section, row)
	}
}

func init() {
	const kib = 1 << 10
	registerNotSlower(report.Workloads,
		Row{Name: "send-4m", Title: "Send 4 MiB", Prepare: sendLoad{size: 4 << 20, links: 2, lanes: 2, limit: 120}.prepare},
		Row{Name: "batch", Title: "Send batches of 32 x 1 KiB, in messages", Prepare: sendLoad{size: kib, links: 4, lanes: 4, batch: 32}.prepare},
		Row{
			Name: "filter-tag", Title: "Tag filter that matches 1%, in matches",
			Prepare: pullLoad{consumer: consumer{flags: pushConsumer.flags, expression: rareTag}, groups: 4}.prepare,
		},
		Row{
			Name: "filter-sql", Title: "SQL92 filter that matches 1%, in matches",
			Prepare: pullLoad{consumer: consumer{flags: pushConsumer.flags, expression: gradeProperty + " > 5 AND TAGS IS NOT NULL", sql: true}, groups: 4}.prepare,
		},
		Row{Name: "pop", Title: "POP, with an ack for each message", Late: true, Prepare: popLoad{}.prepare},
		Row{Name: "orderly", Title: "Orderly pulls under queue locks", Prepare: pullLoad{consumer: pushConsumer, groups: 8, orderly: true}.prepare},
		Row{Name: "connections-1000", Title: "Send on 1,000 connections", Prepare: sendLoad{size: kib, links: 1000, lanes: 1}.prepare},
		Row{Name: "groups-50", Title: "50 groups follow one topic, in deliveries", Prepare: fanOut(pushConsumer, 50)},
		Row{Name: "cold-read", Title: "Read a cold backlog beside 5,000 sends a second", Last: true, Unwarmed: true, Prepare: prepareColdReads},
		Row{Name: "topics-1000", Title: "Send to 1,000 topics", Last: true, Prepare: sendLoad{size: kib, links: 4, lanes: 64, topics: 1000}.prepare},
		Row{Name: "tls", Title: "Send over TLS", Prepare: sendLoad{size: kib, links: 4, lanes: 64, tls: true}.prepare},
		Row{Name: "lookup-key", Title: "Lookup by key", Prepare: query(byKey).prepare},
		Row{Name: "routes", Title: "Route queries", Prepare: prepareRoutes},
	)
	registerNotSlower(report.Features,
		Row{Name: "lite-pull", Title: "Lite pull", Prepare: pullLoad{consumer: consumer{flags: pullLite | pullSubscribes | pullWaits}, groups: 8}.prepare},
		Row{Name: "broadcast", Title: "Broadcast to 8 consumers, in deliveries", Prepare: fanOut(consumer{flags: pullWaits, broadcasting: true}, 8)},
		Row{Name: "offset-search", Title: "Offset search by time", Prepare: query(byTime).prepare},
		Row{Name: "offset-commit", Title: "Commit an offset and query it", Prepare: offsetChange(commitOffset).prepare},
		Row{Name: "offset-reset", Title: "Reset an offset and query it", Prepare: offsetChange(resetOffset).prepare},
		Row{Name: "pop-batch-ack", Title: "POP, with batch acks", Late: true, Prepare: popLoad{batchAcks: true}.prepare},
		Row{Name: "pop-orderly", Title: "Orderly POP", Late: true, Prepare: popLoad{orderly: true}.prepare},
		Row{Name: "request-reply", Title: "Request and reply, 8 in flight", Prepare: prepareRequestReply},
		Row{Name: "compressed", Title: "Java client, 8 KiB bodies that it compresses", Window: time.Second, Prepare: javaLoad{mode: "send", size: 8 * kib}.prepareSends},
		Row{Name: "trace", Title: "Java client, sends with trace on", Window: time.Second, Prepare: javaLoad{mode: "trace", size: kib}.prepareSends},
		Row{Name: "recall", Title: "Send a timer and recall it", Prepare: prepareRecalls},
		Row{Name: "retry", Title: "Retry at level 1, from send-back until consumable", Prepare: sendBacks("%RETRY%", 1)},
		Row{Name: "dead-letter", Title: "Dead-letter, from send-back until consumable", Prepare: sendBacks("%DLQ%", -1)},
		Row{Name: "lookup-unique-id", Title: "Lookup by unique id", Prepare: query(byUniqueID).prepare},
		Row{Name: "lookup-offset-id", Title: "Lookup by offset id", Prepare: query(byOffsetID).prepare},
		Row{Name: "topic-stats", Title: "Topic statistics", Prepare: query(topicStatistics).prepare},
		Row{Name: "namespace", Title: "Send in a namespace", Prepare: sendLoad{size: kib, links: 4, lanes: 64, namespace: "tenant%"}.prepare},
		Row{Name: "binary-header", Title: "Send with binary headers", Prepare: sendLoad{size: kib, links: 4, lanes: 64, header: remoting.Binary}.prepare},
		Row{Name: "vip", Title: "Send to the VIP port", Prepare: sendLoad{size: kib, links: 4, lanes: 64, vip: true}.prepare},
	)
}
