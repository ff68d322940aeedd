package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rocketlet/rocketlet/settings"
)

const maxConfigBytes = 1 << 20

type assignment struct{ key, text string }

var (
	line            = regexp.MustCompile(`[^\r\n]+`)
	trailingComment = regexp.MustCompile(`[\s\p{Zs}]#.*`)
	leadingKey      = regexp.MustCompile(`^\s*([\w.]*)`)
	// javaEscape shows that a line was written for Java, which escapes every backslash.
	javaEscape   = regexp.MustCompile(`.\\\\|\\:|\\u[[:xdigit:]]{4}`)
	plausibleKey = regexp.MustCompile(`^[\w.-]+$`)
	placeholder  = regexp.MustCompile(`\$\{.*\}|^~/`)
)

// readConfigFile reads a Java properties file, and forgives what people add to
// one: a byte order mark, comments after values, quotes and Windows paths.
func readConfigFile(path string) ([]assignment, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("config file: %w", err)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	file, err := loader.LoadBytes(line.ReplaceAllFunc(text, asProperties))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var assignments []assignment
	for _, key := range file.Keys() {
		a, err := tidy(key, file.GetString(key, ""))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		assignments = append(assignments, a)
	}
	return assignments, nil
}

// asProperties rewrites what the properties format would misread in a line.
func asProperties(typed []byte) []byte {
	if bytes.IndexAny(typed, `#\`) <= 0 {
		return typed
	}
	setting, _ := settings.Lookup(string(leadingKey.FindSubmatch(typed)[1]))
	if !setting.Secret {
		typed = trailingComment.ReplaceAll(typed, nil)
	}
	if setting.Path && !javaEscape.Match(typed) {
		typed = bytes.ReplaceAll(typed, []byte(`\`), []byte(`\\`))
	}
	return typed
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxConfigBytes+1))
	if len(text) > maxConfigBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return text, err
}

func tidy(key, text string) (assignment, error) {
	key, text = strings.TrimSpace(key), unquote(strings.TrimSpace(text))
	setting, known := settings.Lookup(key)
	switch {
	// A damaged line may hide a setting that matters.
	case !plausibleKey.MatchString(key) || key == "export" || key == "set":
		return assignment{}, fmt.Errorf("the line that starts %.40q is not key=value (comments start with #, and the file must be UTF-8)", key)
	case known && strings.ContainsRune(text, utf8.RuneError):
		return assignment{}, fmt.Errorf("%s: the value is not UTF-8", key)
	case known && !setting.Secret && placeholder.MatchString(text):
		return assignment{}, fmt.Errorf("%s=%q: %s is not expanded: write the value out, or set it in the environment", key, text, placeholder.FindString(text))
	}
	return assignment{key, text}, nil
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}
