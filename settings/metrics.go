package settings

import "math"

// Exporter is a way to hand out metrics, besides /metrics on the HTTP port.
type Exporter string

// The exporters that Rocketlet has.
const (
	NoExporter Exporter = "DISABLE"
	Prometheus Exporter = "PROM"
)

// Metrics says where metrics are served, and how many.
type Metrics struct {
	MetricsExporter Exporter
	MetricsPort     int
	MaxMetricSeries int
}

func (m *Metrics) declare() (string, []Setting) {
	port := integer(&m.MetricsPort, 0, math.MaxUint16)
	port.kind = "port"
	return "Metrics", []Setting{
		declare("metricsExporterType", oneOf(&m.MetricsExporter, NoExporter, Prometheus, "OTLP_GRPC", "LOG"), string(NoExporter),
			"PROM serves /metrics on a port of its own, as well as on the HTTP port. OTLP_GRPC and LOG only bring a warning."),
		declare("metricsPromExporterPort", port, "5557", "That port."),
		declare("metricsOtelCardinalityLimit", integer(&m.MaxMetricSeries, 0, math.MaxInt32), "2000",
			"The most series of one metric. Topics and groups past it are added up under the name *.").live(),
	}
}
