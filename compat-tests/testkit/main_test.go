// Package testkit holds the test controls to their promises, with real clients and raw requests.
package testkit

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/rlog"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func TestMain(m *testing.M) {
	if servers.Target() == servers.Apache {
		return // it has no such controls
	}
	rlog.SetLogLevel("fatal")
	servers.Main(m, 8)
}
