// Command soak kills Rocketlet again and again under real clients, and accounts for every message.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/compat-tests/soak/traffic"
)

const (
	// patience bounds each wait for the clients.
	patience = 2 * time.Minute
	// longestLife is the most that a broker lives once every sender has reached it.
	longestLife = 500 * time.Millisecond
)

var flushModes = []string{"SYNC_FLUSH", "ASYNC_FLUSH"}

var tuning = traffic.Tuning{Java: map[string]time.Duration{
	"pollNameServerInterval": time.Second, "heartbeatBrokerInterval": 500 * time.Millisecond,
}}

func main() {
	kills := flag.Int("kills", 200, "how many times to kill the broker while it serves")
	pause := flag.Duration("pause", 10*time.Millisecond, "the mean rest of each sender between sends")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "rocketlet-soak-")
	if err == nil {
		err = soak(ctx, dir, *kills, *pause)
	}
	if err == nil {
		err = os.RemoveAll(dir)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "soak: %v\nThe store and the logs are in %s\n", err, dir)
		os.Exit(1)
	}
}

func soak(ctx context.Context, dir string, kills int, pause time.Duration) (err error) {
	settings := traffic.Settings()
	settings["mappedFileSizeCommitLog"] = "1MiB"
	server, err := servers.StartPair(servers.Options{Kind: servers.Rocketlet, Settings: settings, Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	clients, err := traffic.Start(traffic.Options{Namesrv: server.Namesrv, Dir: dir, Pause: pause, Tuning: tuning})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, clients.Close()) }()

	began := time.Now()
	for done := 0; ; done++ {
		waiting, cancel := context.WithTimeout(ctx, patience)
		_, err := clients.AwaitProgress(waiting)
		if cancel(); err != nil {
			return fmt.Errorf("after %d kills: %w", done, err)
		}
		if done >= kills {
			break
		}
		if done%20 == 0 {
			fmt.Fprintf(os.Stderr, "%d of %d kills after %s\n", done, kills, time.Since(began).Round(time.Second))
		}
		time.Sleep(rand.N(longestLife))
		if err := crash(server, done%4 == 3); err != nil {
			return fmt.Errorf("kill %d: %w", done+1, err)
		}
	}
	report, err := clients.Settle(ctx, server.Broker, patience)
	if err != nil {
		return err
	}
	fmt.Printf("%d kills in %s\n\n", kills, time.Since(began).Round(time.Second))
	return traffic.Judge(os.Stdout, report)
}

// crash kills the server and starts it in either flush mode. If asked, a start in between is killed while it recovers.
func crash(server *servers.Server, alsoInRecovery bool) error {
	server.Kill()
	if alsoInRecovery {
		program, err := servers.Binary()
		if err != nil {
			return err
		}
		doomed, err := servers.Spawn(filepath.Join(server.Dir, "doomed.out"), nil, program, "-c", filepath.Join(server.Dir, "rocketlet.conf"))
		if err != nil {
			return err
		}
		time.Sleep(rand.N(server.Startup))
		doomed.Kill()
	}
	server.Settings["flushDiskType"] = flushModes[rand.IntN(len(flushModes))]
	return server.Restart()
}
