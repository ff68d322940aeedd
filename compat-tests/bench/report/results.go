// Package report keeps the benchmark's results, judges them against their targets, and draws them.
package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The sides of a row.
const (
	Rocketlet = "rocketlet"
	Apache    = "apache"
	Floor     = "floor"
)

// Metric names what a figure measures. Apart from the two rates, it ends with its unit.
type Metric string

// The two rates.
const (
	PerSecond    Metric = "per second"
	PerCPUSecond Metric = "per CPU-second"
)

// Flush is a flushDiskType, or Defaults.
type Flush string

// The flush modes, in the order in which they run.
const (
	Defaults Flush = "defaults" // each server's own
	Async    Flush = "ASYNC_FLUSH"
	Sync     Flush = "SYNC_FLUSH"
)

// Flushes lists the modes in order.
var Flushes = []Flush{Defaults, Async, Sync}

// Section names a block of tables.
type Section string

// The sections.
const (
	Footprint Section = "footprint"
	Core      Section = "core"
	Stock     Section = "stock"
	Sustained Section = "sustained"
	Workloads Section = "workloads"
	Features  Section = "features"
	Setups    Section = "setups" // rows with servers of their own
)

// Sections lists the sections in order.
var Sections = []Section{Footprint, Core, Stock, Sustained, Workloads, Features, Setups}

// Result is one row under one flush mode. All its sides were measured in one run.
type Result struct {
	Row     string    `json:"row"`
	Title   string    `json:"title"`
	Section Section   `json:"section"`
	Flush   Flush     `json:"flush"`
	Rank    int       `json:"rank"` // its place in the tables
	Date    time.Time `json:"date"`
	Machine string    `json:"machine"`
	Goals   []Goal    `json:"goals,omitempty"`
	// Samples holds, by side and metric, a value for each repeat.
	Samples map[string]map[Metric][]float64 `json:"samples"`
	// Seconds is Rocketlet's work in each second of a long run.
	Seconds []float64 `json:"seconds,omitempty"`
	Error   string    `json:"error,omitempty"`
}

// Add records one repeat's value.
func (r *Result) Add(side string, metric Metric, value float64) {
	if r.Samples == nil {
		r.Samples = map[string]map[Metric][]float64{}
	}
	if r.Samples[side] == nil {
		r.Samples[side] = map[Metric][]float64{}
	}
	r.Samples[side][metric] = append(r.Samples[side][metric], value)
}

// Ratio is Rocketlet's median over another side's. A failed row has none.
func (r *Result) Ratio(metric Metric, side string) (ratio float64, ok bool) {
	ours, theirs := r.Samples[Rocketlet][metric], r.Samples[side][metric]
	if r.Error != "" || len(ours) == 0 || len(theirs) == 0 || Median(theirs) == 0 {
		return 0, false
	}
	return Median(ours) / Median(theirs), true
}

// Merge returns old with its rows replaced or joined by those of fresh, in table order.
func Merge(old, fresh []Result) []Result {
	merged := slices.DeleteFunc(slices.Clone(old), func(o Result) bool {
		return slices.ContainsFunc(fresh, func(f Result) bool { return f.Row == o.Row && f.Flush == o.Flush })
	})
	merged = append(merged, fresh...)
	for i := range merged {
		// A row keeps its flush modes together even if they were measured when it had another rank.
		if at := slices.IndexFunc(fresh, func(f Result) bool { return f.Row == merged[i].Row }); at >= 0 {
			merged[i].Rank = fresh[at].Rank
		}
	}
	slices.SortStableFunc(merged, func(a, b Result) int {
		if a.Rank != b.Rank {
			return a.Rank - b.Rank
		}
		return slices.Index(Flushes, a.Flush) - slices.Index(Flushes, b.Flush)
	})
	return merged
}

// Load reads what Save wrote.
func Load(path string) ([]Result, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var results []Result
	if err := json.Unmarshal(text, &results); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return results, nil
}

// Save writes results as JSON.
func Save(path string, results []Result) error {
	text, err := json.MarshalIndent(results, "", " ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
