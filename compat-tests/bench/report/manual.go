package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const blockEnd = "<!-- /bench -->"

// Rewrite fills each block of a Markdown page, from <!-- bench:NAME --> to <!-- /bench -->.
// The names are the sections, floor, machine and chart, which links to chartPath.
func Rewrite(page string, results []Result, chartPath string) (string, error) {
	label := func(r *Result) string { return r.Title }
	blocks := map[string]string{
		"machine": provenance(results),
		"chart":   fmt.Sprintf("![Rocketlet's work per CPU-second as a multiple of Apache RocketMQ's](%s)\n", chartPath),
		Floor:     markdown(floorTables(results, label)),
	}
	for _, section := range Sections {
		blocks[string(section)] = markdown(sectionTables(results, section, label))
	}
	for name, content := range blocks {
		start := "<!-- bench:" + name + " -->"
		before, rest, found := strings.Cut(page, start)
		if !found && content == "" {
			continue
		}
		inside, after, closed := strings.Cut(rest, blockEnd)
		if !closed || strings.Contains(inside, "<!-- bench:") {
			return "", fmt.Errorf("the page needs %s and then %s", start, blockEnd)
		}
		page = before + start + "\n" + content + blockEnd + after
	}
	return page, nil
}

func markdown(tables []table) string {
	var text strings.Builder
	for _, t := range tables {
		text.WriteString("\n")
		for i, line := range t {
			text.WriteString("|")
			for _, cell := range line {
				text.WriteString(" " + strings.ReplaceAll(cell, "|", `\|`) + " |")
			}
			text.WriteString("\n")
			if i == 0 {
				text.WriteString(strings.Repeat("|---", len(line)) + "|\n")
			}
		}
	}
	if len(tables) > 0 {
		text.WriteString("\n")
	}
	return text.String()
}

func provenance(results []Result) string {
	var lines []string
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("Measured on %s: %s.\n", r.Date.Format(time.DateOnly), r.Machine))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}
