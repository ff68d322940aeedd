// Package goclient tests rocketmq-client-go against Rocketlet or Apache, as ROCKETLET_TARGET says.
// It is compiled with the client's release, and runs itself again with the client's newest commit.
package goclient

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/rlog"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// waits are a broker's settings for time, and the times that the scenarios use with them.
type waits struct {
	settings                  map[string]string
	firstCheck, checkInterval time.Duration
	slow, slower              time.Duration // local transactions that outlast the first check
	level3, timer             time.Duration
}

const shortCheckMax = 6

var (
	shortWaits = waits{
		settings: map[string]string{
			"transactionTimeOut": "3000", "transactionCheckInterval": "1000", "transactionCheckMax": fmt.Sprint(shortCheckMax),
			"transactionOpBatchInterval": "100", "messageDelayLevel": "1s 1s 2s 1s 1s 1s",
			"enablePropertyFilter": "true", "traceTopicEnable": "true",
		},
		firstCheck: 3 * time.Second, checkInterval: time.Second, slow: 5 * time.Second, slower: 8 * time.Second,
		level3: 2 * time.Second, timer: 3 * time.Second,
	}
	defaultWaits = waits{
		firstCheck: 6 * time.Second, checkInterval: 30 * time.Second, slow: 7 * time.Second, slower: 20 * time.Second,
		level3: 10 * time.Second, timer: 13 * time.Second,
	}

	quickServer   = &servers.Shared{Options: servers.Options{Settings: shortWaits.settings}}
	defaultServer = &servers.Shared{}
)

func chosenWaits() (waits, *servers.Shared) {
	if os.Getenv("ROCKETLET_DEFAULT_WAITS") == "1" {
		return defaultWaits, defaultServer
	}
	return shortWaits, quickServer
}

func TestMain(m *testing.M) {
	if os.Getenv("ROCKETMQ_GO_LOG_LEVEL") == "" {
		rlog.SetLogLevel("fatal")
	}
	// A crowd on a cold JVM runs into the client's fixed timeout of 3 s.
	servers.Main(m, map[servers.Kind]int{servers.Rocketlet: 32, servers.Apache: 6}[servers.Target()])
}

// begin makes the test parallel on the shared server with short waits.
func begin(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return newScene(t, quickServer.Get(t))
}

// beginTimed is begin for the scenarios that ROCKETLET_DEFAULT_WAITS=1 runs on a broker's default settings.
func beginTimed(t *testing.T) (*scene, waits) {
	t.Helper()
	t.Parallel()
	w, server := chosenWaits()
	return newScene(t, server.Get(t)), w
}

func expect[T any](d differences.Difference, apache, rocketlet T) T {
	return differences.Expect(d, servers.Target(), apache, rocketlet)
}

func numbered(prefix string, n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = fmt.Sprintf("%s%03d", prefix, i)
	}
	return bodies
}

// patience allows for the client's own 30 s timers on top of a broker's default waits.
const patience = 2 * raw.Patience
