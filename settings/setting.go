package settings

import (
	"strings"
	"unicode"
)

// Setting describes one setting.
type Setting struct {
	Key     string
	Group   string // the title of its group
	Default string
	Help    string
	Kind    string // what a value looks like: "bool", "port", "ms", "bytes", ...

	Secret bool // must stay out of logs and config dumps
	Path   bool // names a file or folder, so no request may set it
	Live   bool // may change while the broker runs

	value
}

// value ties a setting to its field. parse leaves the field alone when it fails.
type value struct {
	kind   string
	parse  func(text string) error
	format func() string
}

func declare(key string, v value, defaultText, help string) Setting {
	return Setting{Key: key, Default: defaultText, Help: help, Kind: v.kind, value: v}
}

func (s Setting) live() Setting {
	s.Live = true
	return s
}

func (s Setting) path() Setting {
	s.Path = true
	s.Kind = "path"
	return s
}

// EnvPrefix starts the name of every setting's environment variable.
const EnvPrefix = "ROCKETLET_"

// EnvName is the environment variable that holds the setting: ROCKETLET_LISTEN_PORT for listenPort.
func (s Setting) EnvName() string {
	var name strings.Builder
	name.WriteString(EnvPrefix)
	var previous rune
	for _, r := range s.Key {
		if r == '.' || unicode.IsUpper(r) && unicode.IsLower(previous) {
			name.WriteByte('_')
		}
		if r != '.' {
			name.WriteRune(unicode.ToUpper(r))
		}
		previous = r
	}
	return name.String()
}
