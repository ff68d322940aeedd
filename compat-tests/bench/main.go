// Command bench measures Rocketlet beside Apache RocketMQ. docs/performance.md gives the method.
//
// To add a row, call register from an init function in a new file: see Row, and Side for other servers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

type options struct {
	rows             *regexp.Regexp
	server           string
	flush            []report.Flush
	repeats          int
	duration, warmup time.Duration
	profiles         string
	json             string
	update           bool
	list, report     bool
	complete         bool // no flag narrows or alters the run
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 && os.Args[1] == floorCommand {
		return serveFloor(os.Args[2:])
	}
	o, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	if o.report {
		return publish(o.json)
	}
	jobs := plan(registered, o)
	if len(jobs) == 0 {
		return errors.New("no row matches; -list shows them all")
	}
	if o.list {
		for _, j := range jobs {
			fmt.Printf("%-20s %-12s %s\n", j.row.Name, j.flush, j.row.Title)
		}
		return nil
	}
	return measureAll(jobs, o)
}

func parseFlags(args []string) (options, error) {
	o := options{rows: regexp.MustCompile("")}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.Func("rows", "run the rows whose whole name, or section, matches this `regexp`", func(text string) (err error) {
		o.rows, err = regexp.Compile("^(?:" + text + ")$")
		return err
	})
	flags.Func("server", "run one `side` only: rocketlet, apache or floor", func(text string) error {
		if o.server = text; text != report.Rocketlet && text != report.Apache && text != report.Floor {
			return errors.New("want rocketlet, apache or floor")
		}
		return nil
	})
	flags.Func("flush", "run every row in this `mode`: sync, async or both (default: each row's own)", func(text string) error {
		o.flush = map[string][]report.Flush{"sync": {report.Sync}, "async": {report.Async}, "both": bothFlushes}[text]
		if o.flush == nil {
			return errors.New("want sync, async or both")
		}
		return nil
	})
	flags.IntVar(&o.repeats, "repeats", 3, "measured windows for each row and side")
	flags.DurationVar(&o.duration, "duration", 0, "length of a window (default: each row's own)")
	flags.DurationVar(&o.warmup, "warmup", 30*time.Second, "Apache's warm-up after it starts")
	flags.Func("profile", "write Rocketlet's CPU and mutex profiles for each row to this `folder`", func(text string) (err error) {
		o.profiles, err = filepath.Abs(text)
		return err
	})
	flags.StringVar(&o.json, "json", filepath.Join(servers.CacheDir(), "bench.json"), "the results `file`")
	flags.BoolVar(&o.update, "update", false, "let a partial run replace its rows in the results file")
	flags.BoolVar(&o.list, "list", false, "list the rows and stop")
	flags.BoolVar(&o.report, "report", false, "measure nothing: rewrite docs/performance.md and its chart from the results file")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.complete = true
	flags.Visit(func(f *flag.Flag) { o.complete = o.complete && (f.Name == "json" || f.Name == "update") })
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; pick rows with -rows", flags.Arg(0))
	case o.repeats < 1 || o.duration < 0:
		return o, errors.New("-repeats and -duration must be positive")
	}
	return o, nil
}

func measureAll(jobs []job, o options) error {
	var saved []report.Result
	if o.update {
		var err error
		if saved, err = report.Load(o.json); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s, err := newSession(o, len(jobs))
	if err != nil {
		return err
	}
	defer s.close()
	var results []report.Result
	failures := 0
	for _, j := range jobs {
		result := s.measure(ctx, j)
		if ctx.Err() != nil {
			break
		}
		if results = append(results, result); result.Error != "" {
			failures++
		}
		// Saving after each row keeps what an interrupted run has measured.
		if o.complete || o.update {
			if err := report.Save(o.json, report.Merge(saved, results)); err != nil {
				return err
			}
		}
	}
	if err := report.Print(os.Stdout, report.Merge(nil, results)); err != nil {
		return err
	}
	if o.complete || o.update {
		fmt.Println("\nResults are in", o.json)
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d rows failed", failures, len(results))
	}
	return ctx.Err()
}

// publish writes the manual's tables, its chart and the data behind them.
func publish(path string) error {
	results, err := report.Load(path)
	if err != nil {
		return err
	}
	base := filepath.Join(servers.RepoRoot(), "docs", "performance")
	page, err := os.ReadFile(base + ".md")
	if err != nil {
		return err
	}
	rewritten, err := report.Rewrite(string(page), results, "performance.svg")
	if err != nil {
		return fmt.Errorf("%s.md: %w", base, err)
	}
	return errors.Join(os.WriteFile(base+".md", []byte(rewritten), 0o644),
		os.WriteFile(base+".svg", []byte(report.Chart(results)), 0o644), report.Save(base+".json", results))
}
