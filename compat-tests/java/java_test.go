// Package java runs the JUnit scenarios in this folder with each Java client, against the server that
// ROCKETLET_TARGET names.
//
//	go test ./java -run 'TestJava/client-5.5.1' -classes 'Pop|Recall' -v
//
// The server's waits are shortened unless ROCKETLET_DEFAULT_WAITS=1.
package java

import (
	"flag"
	"maps"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/rocketlet/rocketlet/compat-tests/junit"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

var classes = flag.String("classes", "", "run only the Java test classes whose names match this regular expression")

// profiles are those of pom.xml.
var profiles = []string{"client-4.5.2", "client-4.9.8", "client-5.3.1", "client-5.5.1", "spring-2.3.2"}

var defaultWaits = os.Getenv("ROCKETLET_DEFAULT_WAITS") == "1"

// waits are what the scenarios expect of the server. On the defaults, the server is not told them.
func waits() map[string]string {
	if defaultWaits {
		return map[string]string{
			"transactionTimeOut": "6000", "transactionCheckInterval": "30000", "transactionCheckMax": "15",
			"messageDelayLevel": "1s 5s 10s 30s",
		}
	}
	return map[string]string{
		"transactionTimeOut": "2000", "transactionCheckInterval": "1000", "transactionCheckMax": "8",
		"messageDelayLevel": "1s 2s 3s 8s",
	}
}

func serverOptions() servers.Options {
	settings := map[string]string{}
	if !defaultWaits {
		settings = waits()
	}
	if servers.Target() == servers.Apache {
		maps.Copy(settings, map[string]string{"enablePropertyFilter": "true", "recallMessageEnable": "true", "traceTopicEnable": "true"})
		if !defaultWaits {
			// Otherwise the shortened check comes before a prompt commit has been noted.
			settings["transactionOpBatchInterval"] = "100"
		}
	}
	return servers.Options{Settings: settings}
}

func TestJava(t *testing.T) {
	servers.RequireJava(t)
	shared := servers.Pair(t, serverOptions())
	// Scenarios mostly wait, so all clients run at once, which t.Parallel would cap at the number of cores.
	var clients sync.WaitGroup
	for _, profile := range profiles {
		clients.Go(func() { t.Run(profile, func(t *testing.T) { runClient(t, profile, shared) }) })
		if shared.Kind == servers.Apache {
			clients.Wait() // each client has ten more of Apache's JVMs started for it
		}
	}
	clients.Wait()
}

func runClient(t *testing.T, profile string, shared *servers.Server) {
	build := junit.MustCompile(t, junit.Project{Dir: ".", Profile: profile})
	run := junit.Run{Parallel: 100, Properties: map[string]string{
		"rocketmq.namesrv.addr":                        shared.Namesrv,
		"rocketmq.client.logLevel":                     "WARN",
		"rocketmq.log.level":                           "WARN",
		"com.rocketmq.remoting.client.connect.timeout": "20000",
		"rocketlet.driver":                             startDriver(t, shared),
		"rocketlet.defaultWaits":                       strconv.FormatBool(defaultWaits),
	}}
	if profile == "client-4.5.2" {
		// Its Netty predates Java's modules.
		run.Flags = append(servers.LightJVM.Flags(), "--add-opens=java.base/java.nio=ALL-UNNAMED")
	}
	for key, value := range waits() {
		run.Properties["rocketlet."+key] = value
	}
	if *classes != "" {
		run.Classes = ".*(" + *classes + ").*"
	} else if shared.Kind == servers.Apache && profile != "spring-2.3.2" {
		// Apache's start takes so much of the machine that it would upset scenarios that watch the clock.
		run.Tags = "!own-servers"
		build.Test(t, run)
		run.Tags, run.Parallel = "own-servers", 1
	}
	build.Test(t, run)
}
