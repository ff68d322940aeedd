package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// table is a heading and the lines under it.
type table [][]string

// labeller names a result: by its row on a terminal, by its title in the manual.
type labeller func(*Result) string

func ratioText(r *Result, metric Metric, side string) string {
	if ratio, ok := r.Ratio(metric, side); ok {
		return Number(ratio) + "x"
	}
	return "-"
}

func (r *Result) comparison(metric Metric, side string) []string {
	return []string{Spread(r.Samples[Rocketlet][metric]), Spread(r.Samples[side][metric]), ratioText(r, metric, side)}
}

// judgement gives the target and verdict cells for the goals on some metrics.
func (r *Result) judgement(metrics ...Metric) []string {
	goals := slices.DeleteFunc(slices.Clone(r.Goals), func(g Goal) bool { return !slices.Contains(metrics, g.Metric) })
	var texts []string
	for _, goal := range goals {
		if goal.Metric == PerSecond {
			texts = append(texts, goal.String()+" wall")
		} else {
			texts = append(texts, goal.String())
		}
	}
	if len(texts) == 0 {
		texts = []string{"-"}
	}
	return []string{strings.Join(texts, ", "), string(r.Judge(goals...))}
}

func (r *Result) metrics() []Metric {
	var metrics []Metric
	for _, side := range r.Samples {
		metrics = slices.AppendSeq(metrics, maps.Keys(side))
	}
	slices.Sort(metrics)
	return slices.Compact(metrics)
}

func sectionTables(results []Result, section Section, label labeller) []table {
	rates := table{{"Work", "Flush", "Rocketlet /s", "Apache /s", "Ratio", "Rocketlet /CPU-s", "Apache /CPU-s", "Ratio", "Target", "Met"}}
	figures := table{{"Work", "Flush", "Measure", "Rocketlet", "Apache", "Ratio", "Target", "Met"}}
	for i := range results {
		r := &results[i]
		if r.Section != section {
			continue
		}
		name, metrics := []string{label(r), string(r.Flush)}, r.metrics()
		if len(metrics) == 0 || slices.Contains(metrics, PerSecond) {
			rates = append(rates, slices.Concat(name, r.comparison(PerSecond, Apache), r.comparison(PerCPUSecond, Apache),
				r.judgement(PerSecond, PerCPUSecond)))
		}
		for _, metric := range metrics {
			if metric != PerSecond && metric != PerCPUSecond {
				figures = append(figures, slices.Concat(name, []string{string(metric)}, r.comparison(metric, Apache), r.judgement(metric)))
			}
		}
	}
	return filled(rates, figures)
}

func floorTables(results []Result, label labeller) []table {
	floor := table{{"Work", "Flush", "Floor /s", "Rocketlet's share", "Floor /CPU-s", "Rocketlet's share"}}
	for i := range results {
		if r := &results[i]; r.Samples[Floor] != nil {
			floor = append(floor, slices.Concat([]string{label(r), string(r.Flush)},
				r.comparison(PerSecond, Floor)[1:], r.comparison(PerCPUSecond, Floor)[1:]))
		}
	}
	return filled(floor)
}

func filled(tables ...table) []table {
	return slices.DeleteFunc(tables, func(t table) bool { return len(t) == 1 })
}

// Summary gives a result's medians in one line.
func (r *Result) Summary() string {
	if r.Error != "" {
		return "FAILED: " + r.Error
	}
	var parts []string
	for _, metric := range r.metrics() {
		var sides []string
		for _, side := range []string{Rocketlet, Apache, Floor} {
			if values := r.Samples[side][metric]; len(values) > 0 {
				sides = append(sides, side+" "+Number(Median(values)))
			}
		}
		parts = append(parts, fmt.Sprintf("%s: %s", metric, strings.Join(sides, ", ")))
	}
	return strings.Join(parts, "; ")
}

// Print writes the results for a terminal.
func Print(w io.Writer, results []Result) error {
	label := func(r *Result) string { return r.Row }
	var text strings.Builder
	block := func(name string, tables []table) {
		for _, t := range tables {
			fmt.Fprintf(&text, "\n== %s\n", name)
			for _, line := range t {
				text.WriteString(strings.Join(line, "\t") + "\n")
			}
		}
	}
	for _, section := range Sections {
		block(string(section), sectionTables(results, section, label))
	}
	block(Floor, floorTables(results, label))
	for _, r := range results {
		if r.Error != "" {
			fmt.Fprintf(&text, "\nFAILED %s, %s: %s\n", r.Row, r.Flush, r.Error)
		}
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}
