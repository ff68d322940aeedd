package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/bench/report"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAPatchedFrameIsTheSendThatWasMeant(t *testing.T) {
	for _, header := range []remoting.Serialization{remoting.JSON, remoting.Binary} {
		template := newTemplate(&sendLoad{size: 64, header: header, graded: true, scatter: time.Second}, "topic-a")
		l := &link{random: rand.New(rand.NewPCG(1, 2)), opaque: firstOpaque + 77}
		rare := 0
		for range 1000 {
			l.out = l.out[:0]
			sent := template.send(l, &queue{topic: "topic-b", id: 5}, 1798888888123)
			var c remoting.Command
			if err := c.Decode(l.out); err != nil {
				t.Fatal(err)
			}
			p, key, class := message.Properties(c.Field("i")).Map(), fmt.Sprintf("%016X", sent.sum), "TagA 1"
			if isRare(sent.sum) {
				rare, class = rare+1, "TagB 9"
			}
			got := fmt.Sprintf("%d %s %s %s %s %s %s %s %d", c.Opaque, c.Field("b"), c.Field("e"), p["KEYS"], p["UNIQ_KEY"][16:],
				p["TAGS"], p["grade"], p["TIMER_DELIVER_MS"], must(bodyID(c.Body, 64)))
			if want := fmt.Sprintf("1000000077 topic-b 5 %s %s %s 1798888888123 %d", key, key, class, sent.sum); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
		if rare < 3 || rare > 25 {
			t.Errorf("%d of 1000 are rare", rare)
		}
	}
}

func TestTheGeneratorStaysOnLoopback(t *testing.T) {
	// With no links to open, nothing is dialled even if the guard is broken.
	if _, err := dialFleet(t.Context(), "192.0.2.1:10911", 0, false); err == nil {
		t.Error("another host was accepted")
	}
}

func TestPlan(t *testing.T) {
	rows := []Row{
		{Name: "extra", Section: report.Features},
		{Name: "late", Section: report.Core, Flush: bothFlushes, Late: true},
		{Name: "send", Section: report.Core, Flush: bothFlushes},
		{Name: "start", Section: report.Footprint, Flush: ownDefaults, Sides: []Side{rocketlet}},
	}
	for args, want := range map[string]string{
		"":                         "start/d send/A extra/A late/A send/S late/S",
		"-rows core -flush async":  "send/A late/A",
		"-rows s.*|ext":            "start/d send/A send/S",
		"-flush sync":              "start/d send/S extra/S late/S",
		"-rows s.* -server apache": "send/A send/S",
	} {
		var got []string
		o := must(parseFlags(strings.Fields(args)))
		for _, j := range plan(rows, o) {
			got = append(got, fmt.Sprintf("%s/%.1s", j.row.Name, j.flush))
		}
		if strings.Join(got, " ") != want || o.complete != (args == "") {
			t.Errorf("%q: got %v, complete %v; want %s", args, got, o.complete, want)
		}
	}
}

func TestSidesAlternateAndOneFailureSparesTheOther(t *testing.T) {
	var order []string
	row := Row{Sides: []Side{{Name: report.Rocketlet}, {Name: report.Apache}}, Unwarmed: true}
	row.Prepare = func(_ context.Context, target *Target) (Trial, error) {
		return func(context.Context, time.Duration) (Sample, error) {
			if order = append(order, target.Side[:1]); len(order) == 4 {
				return nil, errors.New("lost")
			}
			return Sample{report.PerSecond: float64(len(order))}, nil
		}, nil
	}
	var result report.Result
	err := (&session{progress: &progress{}}).alternate(t.Context(), job{row: row, repeats: 3}, &result)
	if got := strings.Join(order, ""); got != "rarar" || fmt.Sprint(err) != "apache, repeat 2 of 3: lost" {
		t.Errorf("order %s, error %v", got, err)
	}
	if got := result.Samples[report.Rocketlet][report.PerSecond]; !slices.Equal(got, []float64{1, 3, 5}) {
		t.Errorf("samples %v", got)
	}
}

func TestTheManualHasABlockForEveryRow(t *testing.T) {
	var results []report.Result
	for i, row := range registered {
		if slices.ContainsFunc(registered[:i], func(r Row) bool { return r.Name == row.Name }) {
			t.Errorf("two rows are named %s", row.Name)
		}
		results = append(results, report.Result{Section: row.Section})
	}
	page := must(os.ReadFile(filepath.Join(servers.RepoRoot(), "docs", "performance.md")))
	if _, err := report.Rewrite(string(page), results, ""); err != nil {
		t.Error(err)
	}
}

func TestReadingBackCatchesWhatWasNotAcknowledged(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark runs on Linux only")
	}
	target := &Target{session: &session{}, Instance: must(startPair(servers.Options{Kind: servers.Rocketlet}, report.Async, nil))}
	target.onRelease(target.Stop)
	t.Cleanup(func() {
		if err := target.release(); err != nil {
			t.Error(err)
		}
	})
	load := sendLoad{size: 64, links: 2, lanes: 4, batch: 4, limit: 400}
	for want, falsify := range map[string]func(g *ledger){
		"<nil>":              func(*ledger) {},
		"came back are not":  func(g *ledger) { g.queues[3].acked.sum++ },
		"were acknowledged,": func(g *ledger) { g.queues[3].acked.count-- },
		"came back changed":  func(g *ledger) { g.size++ },
	} {
		g := must(load.createTopics(t.Context(), target))
		if count := must(load.fill(t.Context(), target, g, untilDone)); count != load.limit {
			t.Fatalf("sent %d, want %d", count, load.limit)
		}
		falsify(g)
		if err := g.readBack(t.Context(), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
