package settings

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// field builds the value of a setting from the two conversions of its type.
func field[T any](p *T, kind string, parse func(string) (T, error), format func(T) string) value {
	return value{
		kind: kind,
		parse: func(text string) error {
			parsed, err := parse(text)
			if err == nil {
				*p = parsed
			}
			return err
		},
		format: func() string { return format(*p) },
	}
}

func trim(text string) string { return strings.TrimSpace(text) }

// checkedText is text that check accepts.
func checkedText(p *string, kind string, check func(string) error) value {
	parse := func(s string) (string, error) { return s, check(s) }
	return field(p, kind, parse, func(s string) string { return s })
}

func anyText(p *string) value {
	return checkedText(p, "text", func(string) error { return nil })
}

func requiredText(p *string) value {
	return checkedText(p, "text", func(s string) error {
		if s == "" {
			return errors.New("must not be empty")
		}
		return nil
	})
}

// name is text that clients embed in space-separated receipts and handles.
func name(p *string) value {
	return checkedText(p, "name", func(s string) error {
		if s == "" || len(s) > 255 || strings.ContainsFunc(s, isBlankOrControl) {
			return errors.New("want a name of 1 to 255 bytes without spaces")
		}
		return nil
	})
}

func isBlankOrControl(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r)
}

func boolean(p *bool) value {
	return field(p, "bool", parseBool, strconv.FormatBool)
}

// parseBool takes no "yes" or "1": Apache RocketMQ reads those as false, so
// either reading would surprise somebody.
func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, errors.New("want true or false")
}

func integer[T int | int64](p *T, lowest, highest T) value {
	parse := func(text string) (T, error) { return parseInteger(text, lowest, highest) }
	return field(p, "number", parse, formatInteger)
}

func parseInteger[T int | int64](text string, lowest, highest T) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < int64(lowest) || n > int64(highest) {
		return 0, fmt.Errorf("want a whole number from %d to %d", lowest, highest)
	}
	return T(n), nil
}

func formatInteger[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

var sizeUnits = map[string]int64{"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}

func size[T int | int64](p *T, lowest, highest T) value {
	parse := func(text string) (T, error) { return parseSize(text, lowest, highest) }
	return field(p, "bytes", parse, formatInteger)
}

func parseSize[T int | int64](text string, lowest, highest T) (T, error) {
	n, ok := parseScaled(text, sizeUnits)
	switch {
	case !ok:
		return 0, errors.New("want a whole number of bytes, or one that ends in KiB, MiB, GiB or TiB")
	case n < int64(lowest):
		return 0, fmt.Errorf("want at least %d bytes", lowest)
	case n > int64(highest):
		return 0, fmt.Errorf("want at most %d bytes", highest)
	}
	return T(n), nil
}

// parseScaled reads digits followed by one of units, and multiplies the two.
func parseScaled(text string, units map[string]int64) (int64, bool) {
	suffix := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, suffix), 10, 64)
	scale, known := units[trim(suffix)]
	if err != nil || !known || n > math.MaxInt64/scale {
		return 0, false
	}
	return n * scale, true
}

const (
	day = 24 * time.Hour
	// longestDuration keeps sums of times and durations far from overflowing.
	longestDuration = 100 * 365 * day
)

var timeUnits = map[string]int64{
	"ms": int64(time.Millisecond),
	"s":  int64(time.Second),
	"m":  int64(time.Minute),
	"h":  int64(time.Hour),
	"d":  int64(day),
}

// duration reads a bare number in unit, as Apache RocketMQ does, or a number with its own unit.
func duration(p *time.Duration, unit string, shortest time.Duration) value {
	parse := func(text string) (time.Duration, error) {
		if strings.TrimLeft(text, "0123456789") == "" {
			text += unit
		}
		d, ok := parseDuration(text)
		if !ok || d < shortest {
			return 0, fmt.Errorf("want a whole number (of %s, unless it ends in ms, s, m, h or d) from %s to 100 years",
				unit, formatDuration(shortest))
		}
		return d, nil
	}
	format := func(d time.Duration) string {
		if scale := timeUnits[unit]; int64(d)%scale == 0 {
			return formatInteger(int64(d) / scale)
		}
		return formatDuration(d)
	}
	return field(p, unit, parse, format)
}

func parseDuration(text string) (time.Duration, bool) {
	n, ok := parseScaled(text, timeUnits)
	return time.Duration(n), ok && time.Duration(n) <= longestDuration
}

func formatDuration(d time.Duration) string {
	for _, unit := range []string{"d", "h", "m", "s"} {
		if scale := timeUnits[unit]; d != 0 && int64(d)%scale == 0 {
			return formatInteger(int64(d)/scale) + unit
		}
	}
	return formatInteger(d.Milliseconds()) + "ms"
}

func oneOf[T ~string](p *T, choices ...T) value {
	parse := func(text string) (T, error) { return parseChoice(text, choices...) }
	return field(p, "choice", parse, func(choice T) string { return string(choice) })
}

func parseChoice[T ~string](text string, choices ...T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice, nil
		}
		names[i] = string(choice)
	}
	return "", fmt.Errorf("want one of %s", strings.Join(names, ", "))
}

// list reads items separated by semicolons, commas or spaces, and writes them with separator.
func list[T any](p *[]T, separator string, parseItem func(string) (T, error), formatItem func(T) string) value {
	parse := func(text string) ([]T, error) {
		var items []T
		for word := range strings.FieldsFuncSeq(text, isListSeparator) {
			item, err := parseItem(word)
			if err != nil {
				return nil, fmt.Errorf("%q: %w", word, err)
			}
			items = append(items, item)
		}
		return items, nil
	}
	format := func(items []T) string {
		words := make([]string, len(items))
		for i, item := range items {
			words[i] = formatItem(item)
		}
		return strings.Join(words, separator)
	}
	return field(p, "list", parse, format)
}

func isListSeparator(r rune) bool { return r == ';' || r == ',' || unicode.IsSpace(r) }
