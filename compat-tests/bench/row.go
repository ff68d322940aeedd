package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
)

// Row is one kind of work, measured on each of its sides in turn.
type Row struct {
	Name, Title string
	Section     report.Section
	// Flush lists the modes that it runs in. None means ASYNC_FLUSH, Apache's default and its faster mode.
	Flush []report.Flush
	// Window is how long a trial applies load. Zero means shortWindow.
	Window time.Duration
	Goals  []report.Goal
	// Sides are the servers. None means rocketlet and apache.
	Sides []Side
	// Late rows run after the others, since they leave work or state behind in a shared server. Last rows follow those.
	Late, Last bool
	// Unwarmed rows get no warm-up trial; Once rows are not repeated.
	Unwarmed, Once bool
	// Prepare runs once for each side, outside the measurement.
	Prepare Prepare
}

// Prepare makes a target ready for a row.
type Prepare func(ctx context.Context, t *Target) (Trial, error)

// Trial applies load for about window, usually inside Target.measure, and then verifies the work.
type Trial func(ctx context.Context, window time.Duration) (Sample, error)

// Sample holds one trial's figures.
type Sample map[report.Metric]float64

const (
	shortWindow = 500 * time.Millisecond
	coreWindow  = 1200 * time.Millisecond
)

var (
	bothFlushes = []report.Flush{report.Async, report.Sync}
	ownDefaults = []report.Flush{report.Defaults}
	notSlower   = []report.Goal{
		{Metric: report.PerCPUSecond, Bound: 1, Ratio: true},
		{Metric: report.PerSecond, Bound: 1, Ratio: true},
	}
)

// timesApache is the goal of so many times Apache's work per CPU-second.
func timesApache(async, sync float64) []report.Goal {
	return []report.Goal{
		{Metric: report.PerCPUSecond, Bound: async, Ratio: true, Flush: report.Async},
		{Metric: report.PerCPUSecond, Bound: sync, Ratio: true, Flush: report.Sync},
	}
}

var registered []Row

func register(section report.Section, rows ...Row) {
	for _, row := range rows {
		row.Section = section
		registered = append(registered, row)
	}
}

// job is a row under one flush mode, with the command line applied.
type job struct {
	row     Row
	flush   report.Flush
	rank    int
	repeats int
}

// plan orders the work by flush mode, so that one Apache serves all the rows of a mode.
func plan(rows []Row, o options) []job {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b Row) int {
		return slices.Index(report.Sections, a.Section) - slices.Index(report.Sections, b.Section)
	})
	var jobs []job
	for rank, row := range rows {
		if row.Sides == nil {
			row.Sides = []Side{rocketlet, apache}
		}
		row.Sides = slices.DeleteFunc(slices.Clone(row.Sides), func(s Side) bool { return o.server != "" && s.Name != o.server })
		if len(row.Sides) == 0 || !o.rows.MatchString(row.Name) && !o.rows.MatchString(string(row.Section)) {
			continue
		}
		switch {
		case o.flush != nil && !slices.Equal(row.Flush, ownDefaults):
			row.Flush = o.flush
		case row.Flush == nil:
			row.Flush = []report.Flush{report.Async}
		}
		row.Window = cmp.Or(o.duration, row.Window, shortWindow)
		for _, flush := range row.Flush {
			j := job{row: row, flush: flush, rank: rank, repeats: o.repeats}
			if row.Once {
				j.repeats = 1
			}
			jobs = append(jobs, j)
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int {
		return cmp.Or(slices.Index(report.Flushes, a.flush)-slices.Index(report.Flushes, b.flush), a.phase()-b.phase())
	})
	return jobs
}

func (j job) phase() int {
	switch {
	case j.row.Section == report.Setups:
		return 3 // its servers displace the shared Apache
	case j.row.Last:
		return 2
	case j.row.Late:
		return 1
	}
	return 0
}
