package junit

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// MustCompile compiles the project or ends the test. Without a JDK or Maven it skips the test, or fails it under CI.
func MustCompile(t testing.TB, p Project) *Build {
	t.Helper()
	servers.RequireJava(t)
	build, err := Compile(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	return build
}

// JVM says how to start Java.
type JVM struct {
	Home       string            // working folder and user.home, under which RocketMQ clients keep logs and offsets
	Flags      []string          // nil means those of servers.LightJVM
	Properties map[string]string // set rocketmq.namesrv.addr, or a client without an address looks up an outside host
}

// Start runs a main class on the build's classpath. The JVM dies with this process.
func (b *Build) Start(jvm JVM, mainClass string, args ...string) (*servers.Process, error) {
	flags := slices.Clone(jvm.Flags)
	if flags == nil {
		flags = servers.LightJVM.Flags()
	}
	flags = append(flags, "-Dfile.encoding=UTF-8", "-Duser.home="+jvm.Home)
	for name, value := range jvm.Properties {
		flags = append(flags, "-D"+name+"="+value)
	}
	flags = append(flags, "-cp", strings.Join(b.Classpath, string(os.PathListSeparator)), mainClass)
	return servers.Spawn(filepath.Join(jvm.Home, mainClass+".out"), nil, "java", append(flags, args...)...)
}

// Run selects tests for one JVM.
type Run struct {
	Home       string            // as in JVM; empty means a temporary folder
	Flags      []string          // as in JVM
	Properties map[string]string // system properties, JUnit's own included
	Classes    string            // a regular expression for full class names; empty means those that end in Test
	Tags       string            // a JUnit tag expression; empty means any
	Parallel   int               // how many tests run at once; 0 means one
}

// Test runs JUnit and reports each Java test as a subtest, with its assertion and stack if it failed.
// It fails if no test was selected. What the JVM printed is logged.
func (b *Build) Test(t *testing.T, run Run) {
	t.Helper()
	if run.Home == "" {
		run.Home = t.TempDir()
	}
	cases, output, err := b.execute(run)
	if output != "" {
		t.Logf("Java printed:\n%s", output)
	}
	if err != nil {
		t.Error(err)
	}
	for _, c := range cases {
		t.Run(c.title(), func(t *testing.T) {
			if problem := c.problem(); problem != "" {
				t.Fatalf("after %.1f s: %s", c.Seconds, problem)
			}
			if c.Skipped != nil {
				reason, _, _ := strings.Cut(strings.TrimSpace(*c.Skipped), "\n")
				t.Skip(reason)
			}
			t.Logf("took %.1f s", c.Seconds)
		})
	}
}

// execute returns an error for any failure that the cases do not show.
func (b *Build) execute(run Run) (cases []testCase, output string, err error) {
	reports, err := os.MkdirTemp(run.Home, "reports")
	if err != nil {
		return nil, "", err
	}
	args := []string{
		"execute", "--disable-banner", "--disable-ansi-colors", "--details=none", "--fail-if-no-tests",
		"--scan-classpath=" + b.Classes, "--reports-dir=" + reports,
	}
	if run.Classes != "" {
		args = append(args, "--include-classname="+run.Classes)
	}
	if run.Tags != "" {
		args = append(args, "--include-tag="+run.Tags)
	}
	if run.Parallel > 1 {
		const parallel = "--config=junit.jupiter.execution.parallel."
		args = append(args, parallel+"enabled=true", parallel+"mode.default=concurrent", parallel+"config.strategy=fixed",
			fmt.Sprint(parallel, "config.fixed.parallelism=", run.Parallel))
	}
	jvm := JVM{Home: run.Home, Flags: run.Flags, Properties: run.Properties}
	process, err := b.Start(jvm, "org.junit.platform.console.ConsoleLauncher", args...)
	if err != nil {
		return nil, "", err
	}
	exit := process.Wait()
	printed := process.Output()
	cases, err = readReport(filepath.Join(reports, "TEST-junit-jupiter.xml"))
	if slices.ContainsFunc(cases, func(c testCase) bool { return c.problem() != "" }) {
		// JUnit's summary would repeat the failures.
		output, _, _ = strings.Cut(printed, "\nFailures (")
		return cases, strings.TrimSpace(output), nil
	}
	if exit != nil {
		err = fmt.Errorf("JUnit found no test or ended early: %w", exit)
	}
	return cases, strings.TrimSpace(printed), err
}

type testCase struct {
	Class   string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Seconds float64 `xml:"time,attr"`
	Skipped *string `xml:"skipped"`
	Failure string  `xml:"failure"`
	Error   string  `xml:"error"`
}

func readReport(file string) ([]testCase, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var report struct {
		Cases []testCase `xml:"testcase"`
	}
	if err := xml.Unmarshal(text, &report); err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	slices.SortFunc(report.Cases, func(a, b testCase) int { return strings.Compare(a.title(), b.title()) })
	return report.Cases, nil
}

func (c testCase) title() string {
	return c.Class[strings.LastIndex(c.Class, ".")+1:] + "." + strings.TrimSuffix(c.Name, "()")
}

// problem is the exception that failed the test, without the frames of JUnit and the JDK.
func (c testCase) problem() string {
	var kept strings.Builder
	for line := range strings.Lines(c.Failure + c.Error) {
		if !strings.HasPrefix(line, "\tat org.junit.") && !strings.HasPrefix(line, "\tat java.base/") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}
