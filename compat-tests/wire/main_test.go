// Package wire holds scenarios in raw requests. Each runs against Rocketlet or Apache, as ROCKETLET_TARGET says.
package wire

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

type (
	fields  = raw.Fields
	props   = raw.Props
	message = raw.Message
)

const (
	firstCheck    = 2 * time.Second
	checkInterval = time.Second
	checkMax      = 4
)

// quick returns settings that shorten the waits, with changes.
func quick(changes map[string]string) map[string]string {
	settings := map[string]string{
		"transactionTimeOut":         fmt.Sprint(firstCheck.Milliseconds()),
		"transactionCheckInterval":   fmt.Sprint(checkInterval.Milliseconds()),
		"transactionCheckMax":        fmt.Sprint(checkMax),
		"transactionOpBatchInterval": "100",
		"messageDelayLevel":          "1s 2s 1s 2s 3s",
		"enablePropertyFilter":       "true",
		"recallMessageEnable":        "true",
	}
	maps.Copy(settings, changes)
	return settings
}

var (
	shared = &servers.Shared{Options: servers.Options{Settings: quick(nil)}}
	// untouched has the default settings.
	untouched = &servers.Shared{}
)

func TestMain(m *testing.M) { servers.Main(m, 64) }

// begin makes the test parallel and connects it to the shared broker.
func begin(t *testing.T) (*servers.Server, *raw.Conn) {
	t.Helper()
	t.Parallel()
	s := shared.Get(t)
	return s, raw.Dial(t, s.Broker)
}

// expect picks the target's side of a declared difference.
func expect[T any](d differences.Difference, apache, rocketlet T) T {
	return differences.Expect(d, servers.Target(), apache, rocketlet)
}

// apacheSide is expect for outcomes that need code of their own.
func apacheSide(d differences.Difference) bool { return expect(d, true, false) }

func millis(at time.Time) string { return fmt.Sprint(at.UnixMilli()) }

// fromNow is a time that survives being written in milliseconds.
func fromNow(d time.Duration) time.Time { return time.UnixMilli(time.Now().Add(d).UnixMilli()) }
