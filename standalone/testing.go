package standalone

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/settings"
)

// TB is the part of [testing.TB] that [ForTest] needs.
type TB interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// ForTest starts a pair in test mode on free ports, and closes it when the test ends.
// Each assignment is a line of a config file, such as "transactionTimeOut=100ms".
// The pair's log is shown only if the test fails.
func ForTest(t TB, assignments ...string) *Pair {
	t.Helper()
	options, err := DevOptions(assignments...)
	if err != nil {
		t.Fatalf("rocketlet: %v", err)
	}
	log := &heldLog{}
	level, _ := zerolog.ParseLevel(options.Settings.LogLevel) // the setting admits only zerolog's names
	options.Logger = zerolog.New(log).Level(level).Hook(zerolog.HookFunc(stampMilliseconds))
	pair, err := Start(options)
	if err != nil {
		t.Fatalf("rocketlet: %v", err)
	}
	t.Cleanup(func() {
		if err := pair.Close(); err != nil {
			t.Errorf("rocketlet: %v", err)
		}
		if t.Failed() {
			t.Logf("rocketlet's log:\n%s", log)
		}
	})
	return pair
}

// DevOptions describes the pair that [ForTest] starts, for use without a test, as in TestMain.
func DevOptions(assignments ...string) (Options, error) {
	s := settings.DevDefaults()
	s.UseFreePorts()
	for _, assignment := range assignments {
		key, text, ok := strings.Cut(assignment, "=")
		if !ok {
			return Options{}, fmt.Errorf("the setting %q is not key=value", assignment)
		}
		if err := s.Set(strings.TrimSpace(key), text); err != nil {
			return Options{}, err
		}
	}
	return Options{Settings: s, Logger: zerolog.Nop(), Dev: true}, nil
}

// stampMilliseconds avoids zerolog's own time format, which is global and so belongs to the test.
func stampMilliseconds(event *zerolog.Event, _ zerolog.Level, _ string) {
	event.Str("time", time.Now().Format("15:04:05.000"))
}

// heldLog keeps the end of a log.
type heldLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *heldLog) Write(line []byte) (int, error) {
	const limit = 256 << 10
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.text.Len() > limit {
		_, _ = l.text.ReadBytes('\n') // without a newline it empties the buffer, which also makes room
	}
	return l.text.Write(line)
}

func (l *heldLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
