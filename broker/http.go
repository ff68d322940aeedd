package broker

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/console"
	"github.com/rocketlet/rocketlet/broker/internal/httpapi"
	"github.com/rocketlet/rocketlet/broker/internal/metrics"
	"github.com/rocketlet/rocketlet/internal/descriptors"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

func (b *Broker) httpOptions(users *access.Control) httpapi.Options {
	return httpapi.Options{Settings: b.settings.Load, Access: users, Budget: b.options.Budget, Replication: b.Replication}
}

// serveHTTP serves the API, the console, the metrics and the two probes.
func (b *Broker) serveHTTP(until *lifetime, options httpapi.Options, sources metrics.Sources, alive, ready func() error) (err error) {
	sources.Settings, sources.Replication = options.Settings, options.Replication
	options.Pages = map[string]http.Handler{
		"GET " + httpapi.MetricsPath: metrics.Handler(sources),
		"GET " + httpapi.LivePath:    probe(alive),
		"GET " + httpapi.ReadyPath:   probe(ready),
	}
	// This is the port that scrape configurations written for Apache RocketMQ expect. It has no messages on it, and no TLS.
	if b.ports.exporter != nil {
		handler, only := httpapi.NewHandler(options), http.NewServeMux()
		for pattern := range options.Pages {
			only.Handle(pattern, handler)
		}
		until.onEnd(httpapi.Serve(lend(b.ports.exporter), nil, only, b.options.Logger))
	}
	if b.ports.http == nil {
		return nil
	}
	// Where clients must use TLS, and perhaps show a certificate, so must whoever reads their messages.
	var config *tls.Config
	if b.options.Settings.TLSMode == settings.TLSEnforcing {
		if config, err = b.tls.Load(); err != nil {
			return err
		}
	}
	maps.Copy(options.Pages, console.Pages())
	until.onEnd(httpapi.Serve(descriptors.Guard(lend(b.ports.http)), config, httpapi.NewHandler(options), b.options.Logger))
	return nil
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

func doorStats(protocol string, stats remoting.Stats) metrics.Door {
	cutOffs := map[string]uint64{}
	for reason, count := range stats.CutOffs {
		cutOffs[reason.String()] = count
	}
	return metrics.Door{Protocol: protocol, Connections: stats.Connections, CutOffs: cutOffs}
}
