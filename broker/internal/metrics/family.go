package metrics

import (
	"math"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// overflow is every label of the series that stands for all those past the limit.
const overflow = "*"

// scrape gathers one reading of every metric.
type scrape struct {
	Sources
	node     prometheus.Labels
	limit    int
	families map[string]*family
}

// family is the series of one metric. Their number is capped, since clients choose the names in the labels.
type family struct {
	desc   *prometheus.Desc
	kind   prometheus.ValueType
	limit  int
	values map[string]float64 // by the labels, each with a zero byte after it
}

func (s *scrape) gauge(name, help string, labels ...string) *family {
	return s.family(prometheus.GaugeValue, name, help, labels)
}

func (s *scrape) counter(name, help string, labels ...string) *family {
	return s.family(prometheus.CounterValue, name, help, labels)
}

func (s *scrape) family(kind prometheus.ValueType, name, help string, labels []string) *family {
	if s.families[name] == nil {
		s.families[name] = &family{prometheus.NewDesc(name, help, labels, s.node), kind, s.limit, map[string]float64{}}
	}
	return s.families[name]
}

// fixed lifts the cap, for labels that the broker chooses.
func (f *family) fixed() *family {
	f.limit = math.MaxInt
	return f
}

func (f *family) key(labels []string) string {
	key := strings.Join(append(slices.Clip(labels), ""), "\x00")
	if _, known := f.values[key]; !known && len(f.values) >= f.limit {
		return strings.Repeat(overflow+"\x00", len(labels))
	}
	return key
}

func (f *family) add(value int64, labels ...string) { f.addFloat(float64(value), labels...) }

func (f *family) addFloat(value float64, labels ...string) { f.values[f.key(labels)] += value }

func (f *family) raise(value int64, labels ...string) {
	key := f.key(labels)
	f.values[key] = max(f.values[key], float64(value))
}

func (s *scrape) send(out chan<- prometheus.Metric) {
	for _, f := range s.families {
		for key, value := range f.values {
			labels := strings.Split(key, "\x00")
			metric, err := prometheus.NewConstMetric(f.desc, f.kind, value, labels[:len(labels)-1]...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(f.desc, err)
			}
			out <- metric
		}
	}
}
