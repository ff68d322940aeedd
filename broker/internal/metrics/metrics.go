// Package metrics shows the core's counters to Prometheus. It reads them at each scrape, and keeps none of its own.
package metrics

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/settings"
)

const maxScrapes = 4

// Door is the connections of one protocol.
type Door struct {
	Protocol    string
	Connections int
	CutOffs     map[string]uint64 // by reason
}

// Sources is what a scrape reads.
type Sources struct {
	Settings    func() *settings.Settings
	Replication func() *api.Replication
	// Core and Inspector are nil on a member of a replica group that does not lead it.
	Core      *core.Core
	Inspector *inspect.Inspector
	Doors     func() []Door
}

// Handler serves the metrics. It is built by the first scrape, so that it costs a start nothing.
func Handler(sources Sources) http.Handler {
	handler := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(sources, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		// A damaged record must not hide the other figures.
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError, Registry: registry})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

// Describe declares nothing, which lets Collect choose its series.
func (Sources) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (sources Sources) Collect(out chan<- prometheus.Metric) {
	current := sources.Settings()
	s := &scrape{Sources: sources, limit: current.MaxMetricSeries, families: map[string]*family{},
		node: prometheus.Labels{"cluster": current.BrokerClusterName, "node_type": "broker", "node_id": current.BrokerName}}
	s.doors()
	s.replication(sources.Replication())
	if sources.Core != nil {
		s.topics()
		s.clients()
		if err := errors.Join(s.broker(), s.groups()); err != nil {
			out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		}
		out <- s.lateness()
	}
	s.send(out)
}

func (s *scrape) broker() error {
	c := s.Core
	overview, err := s.Inspector.Overview()
	s.gauge("rocketmq_broker_permission", "4 to read, 2 to write, 6 both.").add(int64(c.Settings().BrokerPermission))
	s.gauge("rocketmq_topic_number", "Topics, without system and retry topics.").add(int64(overview.Topics))
	s.gauge("rocketmq_consumer_group_number", "Consumer groups.").add(int64(overview.Groups))
	s.gauge("rocketmq_storage_size_bytes", "The size of the log.").add(overview.StoredBytes)
	s.gauge("rocketmq_storage_message_reserve_time_milliseconds", "The age of the oldest segment.").add(s.age(c.OldestStored()).Milliseconds())
	if overview.FreeBytes >= 0 {
		s.gauge("rocketlet_disk_free_bytes", "Room on the store's disk.").add(overview.FreeBytes)
	}

	totals := &c.Transactions.Totals
	s.gauge("rocketmq_half_messages", "Open transactions.").add(overview.OpenTransactions)
	s.counter("rocketmq_commit_messages_total", "Transactions committed.").add(totals.Commits.Load())
	s.counter("rocketmq_rollback_messages_total", "Transactions rolled back.").add(totals.Rollbacks.Load())
	s.gauge("rocketlet_transactions_parked", "Transactions whose checks ran out.").add(overview.ParkedTransactions)
	s.gauge("rocketlet_transactions_doubted", "Transactions that a check rolled back, and their producer can still commit.").add(c.Transactions.Count(txn.Doubted))
	s.gauge("rocketlet_transaction_oldest_open_seconds", "The age of the oldest open transaction.").addFloat(s.age(overview.OldestOpen).Seconds())
	s.counter("rocketlet_transaction_checks_total", "Check-backs sent.").add(totals.Checks.Load())
	s.counter("rocketlet_transaction_conflicts_total", "Verdicts that contradicted an earlier one.").add(totals.Conflicts.Load())

	overdue, overdueErr := c.Scheduler.Overdue()
	s.gauge("rocketmq_timing_messages", "Delayed messages and retries that are pending.").add(overview.PendingTimers)
	s.gauge("rocketlet_deadline_overdue_seconds", "How long the first timer, check or redelivery has been due.").addFloat(overdue.Seconds())

	denied := s.counter("rocketlet_access_denied_total", "Requests that access control refused.", "reason").fixed()
	denied.add(c.Access.Unauthenticated.Load(), "authentication")
	denied.add(c.Access.Unauthorized.Load(), "authorization")
	return errors.Join(err, overdueErr)
}

func (s *scrape) age(since time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return max(s.Core.Now().Sub(since), 0)
}

func (s *scrape) lateness() prometheus.Metric {
	late, buckets, count := &s.Core.Scheduler.Lateness, map[float64]uint64{}, uint64(0)
	for i := range late.Buckets {
		if count += late.Buckets[i].Load(); i < len(schedule.LatenessBounds) {
			buckets[float64(schedule.LatenessBounds[i])/1000] = count
		}
	}
	s.counter("rocketmq_timer_dequeue_total", "Delayed messages and retries published.").add(int64(count))
	desc := prometheus.NewDesc("rocketlet_timer_lateness_seconds", "How long after its due time a delayed message was published.", nil, s.node)
	return prometheus.MustNewConstHistogram(desc, count, float64(late.Millis.Load())/1000, buckets)
}

func (s *scrape) clients() {
	producers := s.gauge("rocketmq_producer_connections", "Connected producers.", "language")
	consumers := s.gauge("rocketmq_consumer_connections", "Connected consumers.", "consumer_group")
	for _, client := range s.Core.Clients.All() {
		if len(client.Producers) > 0 {
			producers.add(1, strings.ToLower(cmp.Or(client.Language, "other")))
		}
		for _, group := range client.Consumers {
			consumers.add(1, group)
		}
	}
}

func (s *scrape) doors() {
	for _, door := range s.Doors() {
		s.gauge("rocketlet_connections", "Open connections.", "protocol").fixed().add(int64(door.Connections), door.Protocol)
		for reason, count := range door.CutOffs {
			s.counter("rocketlet_connections_cut_total", "Connections that the broker ended.", "protocol", "reason").fixed().add(int64(count), door.Protocol, reason)
		}
	}
}
