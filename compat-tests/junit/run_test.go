package junit

import (
	"strings"
	"testing"
)

func TestOutcomesReachGo(t *testing.T) {
	build := MustCompile(t, Project{Dir: "testdata/sample"})
	cases, output, err := build.execute(Run{Home: t.TempDir(), Properties: map[string]string{"sample": "handed over"}})
	if err != nil || len(cases) != 3 {
		t.Fatalf("got %d cases, error %v, output %s", len(cases), err, output)
	}
	if got := cases[0].problem(); !strings.Contains(got, "expected: <right> but was: <wrong>") || !strings.Contains(got, "SampleTest.java:") {
		t.Errorf("the failure lacks its assertion or its line: %s", got)
	}
	if c := cases[1]; c.title() != "SampleTest.passes" || c.problem() != "" || c.Skipped != nil {
		t.Errorf("want a pass, got %+v", c)
	}
	if c := cases[2]; c.Skipped == nil || !strings.Contains(*c.Skipped, "not today") {
		t.Errorf("want a skip, got %+v", c)
	}
}

func TestSelectingNothingFails(t *testing.T) {
	build := MustCompile(t, Project{Dir: "testdata/sample"})
	if _, _, err := build.execute(Run{Home: t.TempDir(), Tags: "absent"}); err == nil {
		t.Error("a run without tests passed")
	}
}

func TestUnchangedProjectNeedsNoTools(t *testing.T) {
	project := Project{Dir: "testdata/sample"}
	first := MustCompile(t, project)
	t.Setenv("PATH", "")
	second, err := Compile(t.Context(), project)
	if err != nil || second.Classes != first.Classes {
		t.Errorf("got %+v, error %v", second, err)
	}
}
