package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	chartWidth  = 880
	plotLeft    = 390
	plotWidth   = 430
	barHeight   = 14
	curveHeight = 110
)

// The chart paints its own background: a page's theme need not be the system's, which is all that an image can see.
const chartStyle = `<style>
svg{font:13px system-ui,sans-serif}
.paper{fill:#fff} text{fill:#1f2328} .title{font-weight:600;font-size:15px} .rule{stroke:#59636e} .target{stroke:#1f2328;stroke-width:2}
.ASYNC_FLUSH{fill:#0969da} .SYNC_FLUSH{fill:#bc4c00} .defaults{fill:#8250df} .curve{fill:none;stroke:#0969da;stroke-width:2}
@media (prefers-color-scheme:dark){
.paper{fill:#0d1117} text{fill:#e6edf3} .rule{stroke:#9198a1} .target{stroke:#e6edf3}
.ASYNC_FLUSH{fill:#58a6ff} .SYNC_FLUSH{fill:#f0883e} .defaults{fill:#bc8cff} .curve{stroke:#58a6ff}}
</style>
`

// canvas is drawn from the top down.
type canvas struct {
	strings.Builder
	y float64
}

func (c *canvas) text(x, y float64, attributes, text string) {
	fmt.Fprintf(&c.Builder, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes, html.EscapeString(text))
}

func (c *canvas) line(x1, y1, x2, y2 float64, attributes string) {
	fmt.Fprintf(&c.Builder, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n", x1, y1, x2, y2, attributes)
}

func (c *canvas) bar(x, y, width float64, flush Flush) {
	fmt.Fprintf(&c.Builder, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" class=\"%s\"/>\n", x, y, width, barHeight-2, html.EscapeString(string(flush)))
}

// Chart draws, as SVG, the ratios per CPU-second of the core and stock rows, and the course of each long run.
func Chart(results []Result) string {
	var c canvas
	c.ratios(results)
	for _, r := range results {
		if len(r.Seconds) > 1 && r.Error == "" {
			c.course(r)
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" role="img">`+
		"\n%s<rect class=\"paper\" width=\"100%%\" height=\"100%%\" rx=\"6\"/>\n%s</svg>\n", chartWidth, c.y+16, chartStyle, c.String())
}

func (c *canvas) ratios(results []Result) {
	largest := 1.0
	var drawn []Result
	for _, r := range results {
		if ratio, ok := r.Ratio(PerCPUSecond, Apache); ok && (r.Section == Core || r.Section == Stock) {
			drawn, largest = append(drawn, r), max(largest, ratio, r.cpuTarget())
		}
	}
	x := func(ratio float64) float64 { return plotLeft + plotWidth*ratio/largest }
	c.text(16, 28, `class="title"`, "Work per broker CPU-second, as a multiple of Apache RocketMQ's")
	for i, flush := range []Flush{Async, Sync} {
		c.bar(plotLeft+140*float64(i), 44, barHeight, flush)
		c.text(plotLeft+140*float64(i)+20, 55, "", string(flush))
	}
	c.line(plotLeft+286, 43, plotLeft+286, 57, `class="target"`)
	c.text(plotLeft+296, 55, "", "target")
	c.y = 62
	for i, r := range drawn {
		if i == 0 || drawn[i-1].Row != r.Row {
			c.y += 10
			c.text(16, c.y+11, "", r.Title)
		}
		ratio, _ := r.Ratio(PerCPUSecond, Apache)
		c.bar(plotLeft, c.y, x(ratio)-plotLeft, r.Flush)
		if target := r.cpuTarget(); target > 0 {
			c.line(x(target), c.y-1, x(target), c.y+barHeight-1, `class="target"`)
		}
		c.text(plotLeft-8, c.y+11, `text-anchor="end"`, Number(ratio)+"x")
		c.y += barHeight
	}
	c.line(x(1), 66, x(1), c.y+6, `class="rule" stroke-dasharray="3 3"`)
	c.y += 20
	c.text(x(1), c.y, `text-anchor="middle"`, "Apache")
}

func (r *Result) cpuTarget() float64 {
	for _, goal := range r.Goals {
		if goal.Metric == PerCPUSecond && goal.Ratio {
			return goal.Bound
		}
	}
	return 0
}

func (c *canvas) course(r Result) {
	const left, right = 110, plotLeft + plotWidth
	c.text(16, c.y+36, `class="title"`, r.Title+": messages in each second")
	c.y += 54 + curveHeight
	peak, median := max(slices.Max(r.Seconds), 1), Median(r.Seconds)
	y := func(rate float64) float64 { return c.y - curveHeight*rate/peak }
	for _, level := range []float64{0, median / 2, median} {
		c.line(left, y(level), right, y(level), `class="rule" stroke-dasharray="3 3"`)
		c.text(left-8, y(level)+4, `text-anchor="end"`, Number(level))
	}
	c.text(right+4, y(median)+4, "", "median")
	c.text(right+4, y(median/2)+4, "", "half")
	c.WriteString(`<polyline class="curve" points="`)
	for i, rate := range r.Seconds {
		fmt.Fprintf(&c.Builder, "%.1f,%.1f ", left+float64((right-left)*i)/float64(len(r.Seconds)-1), y(rate))
	}
	c.WriteString("\"/>\n")
	c.y += 18
	c.text(left, c.y, "", "1 s")
	c.text(right, c.y, `text-anchor="end"`, fmt.Sprintf("%d s", len(r.Seconds)))
}
