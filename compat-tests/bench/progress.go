package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// progress prints a line for each finished row and, on a terminal, keeps a bar under them.
type progress struct {
	out             *os.File
	terminal        bool
	done, total     int
	began, rowBegan time.Time
	row             string
}

func newProgress(out *os.File, total int) *progress {
	info, err := out.Stat()
	return &progress{out: out, terminal: err == nil && info.Mode()&os.ModeCharDevice != 0, total: total, began: time.Now()}
}

const eraseLine = "\r\x1b[K"

func (p *progress) begin(row string) { p.row, p.rowBegan = row, time.Now() }

func (p *progress) step(step string) {
	if !p.terminal {
		return
	}
	const width = 12
	filled := width * p.done / p.total
	line := fmt.Sprintf("[%s%s] %s %s, %s", strings.Repeat("#", filled), strings.Repeat(".", width-filled), p.elapsed(), p.row, step)
	_, _ = fmt.Fprintf(p.out, "%s%.79s", eraseLine, line)
}

func (p *progress) end(summary string) {
	p.done++
	p.note(fmt.Sprintf("%d/%d %s %s (%.0f s): %s", p.done, p.total, p.elapsed(), p.row, time.Since(p.rowBegan).Seconds(), summary))
}

func (p *progress) note(text string) {
	if p.terminal {
		text = eraseLine + text
	}
	_, _ = fmt.Fprintln(p.out, text)
}

func (p *progress) elapsed() time.Duration { return time.Since(p.began).Round(time.Second) }
