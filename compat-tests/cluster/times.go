package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/soak/traffic"
)

// routeTarget is how soon the nameserver should route to a new leader.
const routeTarget = 2 * time.Second

// timesTable gives a line to each kind of fault, and one to all. The times are in seconds.
func timesTable(recoveries map[string][]recovery) string {
	var table strings.Builder
	fmt.Fprintf(&table, "| The leader's fault | Failovers | New route: least | median | 90%% | most | Within %s | Java sends: median | most | Go sends: median | most |\n|---%s|\n",
		routeTarget, strings.Repeat("|--:", 10))
	var all []recovery
	for _, f := range allFaults {
		table.WriteString(timesLine(f.title, recoveries[f.name]))
		all = append(all, recoveries[f.name]...)
	}
	return table.String() + timesLine("All", all)
}

func timesLine(title string, recoveries []recovery) string {
	if len(recoveries) == 0 {
		return ""
	}
	var routes, java, golang []time.Duration
	inTime := 0
	for _, r := range recoveries {
		routes, java, golang = append(routes, r.route), append(java, r.clients[traffic.Java]), append(golang, r.clients[traffic.Go])
		if r.route <= routeTarget {
			inTime++
		}
	}
	return fmt.Sprintf("| %s | %d |%s %d |%s%s\n", title, len(recoveries), quantiles(routes, 0, 0.5, 0.9, 1), inTime, quantiles(java, 0.5, 1), quantiles(golang, 0.5, 1))
}

// quantiles gives a cell for each share, by nearest rank.
func quantiles(times []time.Duration, shares ...float64) (cells string) {
	slices.Sort(times)
	for _, share := range shares {
		rank := max(1, int(math.Ceil(share*float64(len(times)))))
		cells += fmt.Sprintf(" %.2f |", times[rank-1].Seconds())
	}
	return cells
}
