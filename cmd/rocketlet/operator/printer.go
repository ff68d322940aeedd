package operator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"
)

// printer writes rows as a table, or items as JSON lines. It remembers the first failure.
type printer struct {
	out   io.Writer
	json  bool
	table *tabwriter.Writer
	err   error
}

func (p *printer) note(_ int, err error) { p.err = cmp.Or(p.err, err) }

func (p *printer) header(titles ...any) {
	if !p.json {
		p.cells(titles...)
	}
}

// row prints one item of a broker, whose name is the first column.
func (p *printer) row(b broker, item any, cells ...any) {
	if !p.json {
		p.cells(append([]any{b.Name}, cells...)...)
		return
	}
	var fields map[string]json.RawMessage
	text, err := json.Marshal(item)
	if err = cmp.Or(err, json.Unmarshal(text, &fields)); err == nil {
		fields["broker"], _ = json.Marshal(b.Name) // a string always encodes
		err = json.NewEncoder(p.out).Encode(fields)
	}
	p.note(0, err)
}

// done reports a change.
func (p *printer) done(b broker, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if p.json {
		p.row(b, map[string]string{"done": text})
	} else {
		p.note(fmt.Fprintf(p.out, "%s: %s\n", cell(b.Name), cell(text)))
	}
}

func (p *printer) cells(values ...any) {
	if p.table == nil {
		p.table = tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = cell(value)
	}
	p.note(fmt.Fprintln(p.table, strings.Join(texts, "\t")))
}

// cell quotes text that could move the cursor or break the table.
func cell(value any) string {
	text := fmt.Sprint(value)
	switch value := value.(type) {
	case time.Time:
		if text = ""; !value.IsZero() {
			text = value.Local().Format("2006-01-02T15:04:05.000")
		}
	case []string:
		text = strings.Join(value, ",")
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return cmp.Or(text, "-")
}

func (p *printer) flush() error {
	if p.table != nil {
		p.note(0, p.table.Flush())
	}
	return p.err
}
