// Command bench fills a broker, opens each view of the console in Chromium, and times every request that it makes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/console/browser"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

const limit = 200 * time.Millisecond

func main() {
	var s size
	flag.IntVar(&s.messages, "messages", 10_000_000, "how many messages to store")
	flag.IntVar(&s.topics, "topics", 10_000, "how many topics to spread them over")
	dir := flag.String("dir", "", "keep the data in this folder, and use what an earlier run of the same size left there")
	rounds := flag.Int("rounds", 5, "how often to open each view")
	flag.Parse()
	if s.messages < deadLetterShare || s.topics < 2 || *rounds < 1 {
		fmt.Fprintf(os.Stderr, "want at least %d messages, 2 topics and 1 round\n", deadLetterShare)
		os.Exit(2)
	}
	if err := run(s, *dir, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(s size, dir string, rounds int) (err error) {
	server, err := servers.StartPair(servers.Options{Kind: servers.Rocketlet, Dir: dir, Settings: map[string]string{"flushDiskType": "ASYNC_FLUSH"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	filled := filepath.Join(server.Dir, fmt.Sprintf("filled-%d-%d", s.messages, s.topics))
	if _, missing := os.Stat(filled); missing != nil {
		if err := s.fill(context.Background(), server.Broker); err != nil {
			return err
		}
		// The restart empties the broker's own caches, so the first round is a cold one.
		if err := errors.Join(os.WriteFile(filled, nil, 0o644), server.Restart()); err != nil {
			return err
		}
	}
	stamp, err := os.Stat(filled)
	if err != nil {
		return err
	}
	return measure(server.HTTP, s.views(stamp.ModTime()), rounds)
}

// views includes the worst cases: the oldest message, and searches that match nothing.
func (s size) views(filled time.Time) []string {
	last, earlier := topicName(s.topics-1), url.QueryEscape(filled.Add(-3*time.Second).Format(time.RFC3339))
	return []string{
		"overview", "clients",
		"messages", "messages?topic=" + bigTopic, "messages?topic=" + last, "messages?key=" + key(0), "messages?id=" + messageID(s.messages/2),
		"messages?to=" + earlier, "messages?topic=" + bigTopic + "&to=" + earlier, "messages?topic=" + bigTopic + "&tag=paid",
		"messages?topic=" + bigTopic + "&tag=absent", "messages?tag=absent", "messages?bodyContains=absent",
		"messages/" + messageID(0), "messages/" + messageID(1<<32), "messages/" + messageID(2<<32), "messages/" + messageID(3<<32),
		"topics", "topics?contains=" + last, "topics?kind=system", "topics/" + bigTopic, "topics/" + last,
		"groups", "groups/" + groupName(0), "transactions", "transactions?topic=" + last, "timers", "timers?topic=" + last,
		"dead-letters", "dead-letters?group=" + groupName(0),
	}
}

func measure(broker string, views []string, rounds int) error {
	watch := newStopwatch(broker)
	proxy := httptest.NewServer(watch)
	defer proxy.Close()
	chromium, err := browser.Start()
	if err != nil {
		return err
	}
	defer chromium.Stop()
	tab, err := chromium.NewTab(browser.Reader{})
	if err != nil {
		return err
	}
	for range rounds {
		for _, view := range views {
			watch.begin(view)
			if err := tab.Open(proxy.URL + "/#/" + view); err != nil {
				return err
			}
		}
	}
	times, err := watch.results()
	if err != nil {
		return err
	}
	return report(views, times)
}

func report(views []string, times map[string][]time.Duration) error {
	table, slow := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), 0
	_, _ = fmt.Fprintln(table, "view\trequests\tfastest ms\tmedian ms\tslowest ms\t")
	for _, view := range views {
		sorted, verdict := slices.Sorted(slices.Values(times[view])), ""
		if len(sorted) == 0 {
			return fmt.Errorf("the view %s made no request", view)
		}
		slowest := sorted[len(sorted)-1]
		if slowest > limit {
			slow, verdict = slow+1, "too slow"
		}
		_, _ = fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f\t%.1f\t%s\n", view, len(sorted), millis(sorted[0]), millis(sorted[len(sorted)/2]), millis(slowest), verdict)
	}
	if err := table.Flush(); err != nil || slow == 0 {
		return err
	}
	return fmt.Errorf("%d of %d views made a request that took over %v", slow, len(views), limit)
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }
