package report

import (
	"encoding/xml"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestMedianAndPercentile(t *testing.T) {
	values := []float64{9, 1, 5}
	if got := Median(values); got != 5 || values[0] != 9 {
		t.Errorf("median %v, and the values are now %v", got, values)
	}
	if got := Median([]float64{4, 1, 2, 100}); got != 3 {
		t.Errorf("median of an even number: %v", got)
	}
	var descending []float64
	for i := 200; i > 0; i-- {
		descending = append(descending, float64(i))
	}
	for p, want := range map[int]float64{0: 1, 50: 100, 99: 198, 100: 200} {
		if got := Percentile(descending, p); got != want {
			t.Errorf("percentile %d: got %v, want %v", p, got, want)
		}
	}
	if got := Percentile(values, 99); got != 9 {
		t.Errorf("the 99th percentile of three: %v", got)
	}
}

func TestNumber(t *testing.T) {
	for value, want := range map[float64]string{
		0: "0", 0.012345: "0.0123", 0.25: "0.25", 1.5: "1.5", 128: "128", 999.6: "1k", 66_049: "66k", 123_456: "123k", 999_999: "1M", 2_170_000: "2.17M",
	} {
		if got := Number(value); got != want {
			t.Errorf("%v: got %s, want %s", value, got, want)
		}
	}
}

func sendResult() Result {
	return Result{
		Row: "send", Title: "Send <a|b>", Section: Core, Flush: Async, Machine: "2 cores", Date: time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC),
		Goals: []Goal{{Metric: PerCPUSecond, Bound: 10, Ratio: true}},
		Samples: map[string]map[Metric][]float64{
			Rocketlet: {PerSecond: {300e3, 100e3, 200e3}, PerCPUSecond: {400e3}, "p99, ms": {2}},
			Apache:    {PerSecond: {50e3}, PerCPUSecond: {40e3}, "p99, ms": {4}},
			Floor:     {PerSecond: {400e3}, PerCPUSecond: {1600e3}},
		},
	}
}

func TestJudge(t *testing.T) {
	met, missed := Goal{Metric: PerCPUSecond, Bound: 10, Ratio: true}, Goal{Metric: PerSecond, Bound: 4.1, Ratio: true}
	unmeasured := Goal{Metric: "other", Bound: 1}
	r := sendResult()
	for _, c := range []struct {
		goals []Goal
		want  Verdict
	}{
		{nil, Unjudged},
		{[]Goal{met}, Met},
		{[]Goal{met, missed}, Missed},
		{[]Goal{unmeasured, met}, Unjudged},
		{[]Goal{unmeasured, missed}, Missed},
		{[]Goal{{Metric: "p99, ms", Bound: 0.25, Ratio: true, AtMost: true}}, Missed},
		{[]Goal{{Metric: "p99, ms", Bound: 2, AtMost: true}}, Met},
		{[]Goal{{Metric: "p99, ms", Bound: 1, AtMost: true}}, Missed},
	} {
		if got := r.Judge(c.goals...); got != c.want {
			t.Errorf("%v: got %s, want %s", c.goals, got, c.want)
		}
	}
	delete(r.Samples, Apache)
	if got := r.Judge(met); got != Unjudged {
		t.Errorf("without Apache: %s", got)
	}
}

func TestAFailedRowHasNoRatioAndIsNotDrawn(t *testing.T) {
	r := sendResult()
	r.Error = "a message was lost"
	var text strings.Builder
	if err := Print(&text, []Result{r, {Row: "unstarted", Section: Core, Error: "no java"}}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"FAILED send, ASYNC_FLUSH: a message was lost", "\nunstarted "} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &text)
		}
	}
	if strings.Contains(text.String(), "yes") || strings.Contains(text.String(), " 4x") || strings.Contains(Chart([]Result{r}), "Send") {
		t.Errorf("the failed row was judged or drawn:\n%s", &text)
	}
}

func TestMergeReplacesOnlyTheRowsThatRan(t *testing.T) {
	old := []Result{{Row: "a", Flush: Async}, {Row: "a", Flush: Sync}, {Row: "c", Rank: 2, Flush: Async}}
	fresh := []Result{{Row: "b", Rank: 1, Flush: Sync}, {Row: "a", Flush: Async, Title: "new"}}
	if got, want := Merge(old, fresh), []Result{fresh[1], old[1], fresh[0], old[2]}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSaveAndLoad(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "new", "results.json"), []Result{sendResult()}
	if err := Save(path, want); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRewrite(t *testing.T) {
	page := "Method.\n"
	for _, name := range []string{"machine", "chart", "core", "stock", "floor"} {
		page += "<!-- bench:" + name + " -->\nstale\n<!-- /bench -->\nAfter " + name + ".\n"
	}
	results := []Result{sendResult()}
	got, err := Rewrite(page, results, "chart.svg")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"Method.\n", "After core.\n", "Measured on 2027-01-02: 2 cores.", "](chart.svg)",
		`| Send <a\|b> | ASYNC_FLUSH | 200k (100k-300k) | 50k | 4x | 400k | 40k | 10x | ≥ 10x | yes |`,
		"| p99, ms | 2 | 4 | 0.5x | - | - |", "| 400k | 0.5x | 1.6M | 0.25x |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
	if again, _ := Rewrite(got, results, "chart.svg"); again != got || strings.Contains(got, "stale") {
		t.Errorf("old text survives:\n%s", again)
	}
	for _, broken := range []string{
		strings.Replace(page, "bench:core", "core", 1),
		strings.Replace(page, "<!-- /bench -->\nAfter core", "After core", 1),
	} {
		if _, err := Rewrite(broken, results, ""); err == nil || !strings.Contains(err.Error(), "bench:core") {
			t.Errorf("got %v, want an error that names the block", err)
		}
	}
}

func TestChartIsToScale(t *testing.T) {
	half := sendResult()
	half.Flush, half.Seconds = Sync, []float64{10, 5, 10}
	half.Samples[Rocketlet][PerCPUSecond] = []float64{200e3}
	var svg struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
		Curve struct {
			Points string `xml:"points,attr"`
		} `xml:"polyline"`
	}
	if err := xml.Unmarshal([]byte(Chart([]Result{sendResult(), half})), &svg); err != nil {
		t.Fatal(err)
	}
	if bars := svg.Rects[len(svg.Rects)-2:]; bars[0].Width != "430.0" || bars[1].Width != "215.0" {
		t.Errorf("bars for 10x and 5x: %v", bars)
	}
	if texts := strings.Join(svg.Texts, ";"); !strings.Contains(texts, "Send <a|b>;10x;5x") {
		t.Errorf("labels: %s", texts)
	}
	if points := strings.Fields(svg.Curve.Points); len(points) != 3 {
		t.Errorf("points for three seconds: %v", points)
	}
}
