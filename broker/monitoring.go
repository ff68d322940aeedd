package broker

import (
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/rocketlet/rocketlet/broker/internal/httpapi"
	"github.com/rocketlet/rocketlet/broker/internal/metrics"
	"github.com/rocketlet/rocketlet/internal/listen"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

// monitoringPages are the metrics and the two probes.
func (b *Broker) monitoringPages() map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + httpapi.MetricsPath: metrics.Handler(metrics.Sources{Core: b.core, Inspector: b.inspector, Doors: b.doorStats}),
		"GET " + httpapi.LivePath:    probe(b.core.Alive),
		"GET " + httpapi.ReadyPath:   probe(host{b}.Ready),
	}
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
}

func (b *Broker) doorStats() []metrics.Door {
	door := func(protocol string, stats remoting.Stats) metrics.Door {
		cutOffs := map[string]uint64{}
		for reason, count := range stats.CutOffs {
			cutOffs[reason.String()] = count
		}
		return metrics.Door{Protocol: protocol, Connections: stats.Connections, CutOffs: cutOffs}
	}
	doors := []metrics.Door{door("remoting", b.remoting.Stats())}
	if b.grpcStats != nil {
		doors = append(doors, door("grpc", b.grpcStats()))
	}
	return doors
}

// serveExporter opens the port that scrape configurations written for Apache RocketMQ expect. It has no messages on it, and no TLS.
func (b *Broker) serveExporter() error {
	s := &b.options.Settings
	if s.MetricsExporter != settings.Prometheus {
		if s.MetricsExporter != settings.NoExporter {
			b.options.Logger.Warn().Str("metricsExporterType", string(s.MetricsExporter)).Msg("metrics are served only for Prometheus to scrape, at /metrics")
		}
		return nil
	}
	listener, err := listen.TCP("metricsPromExporterPort", net.JoinHostPort(s.BindHost(), strconv.Itoa(s.MetricsPort)))
	if err != nil {
		return err
	}
	pages := b.monitoringPages()
	handler, only := httpapi.NewHandler(httpapi.Options{Settings: b.core.Settings, Access: b.core.Access, Budget: b.options.Budget, Pages: pages}), http.NewServeMux()
	for pattern := range pages {
		only.Handle(pattern, handler)
	}
	b.onClose(httpapi.Serve(listener, nil, only, b.options.Logger))
	return nil
}
