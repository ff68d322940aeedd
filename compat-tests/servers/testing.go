package servers

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// RequireJava skips the test when the JDK or Maven is missing. Under CI that is a failure.
func RequireJava(t testing.TB) {
	t.Helper()
	RequireTools(t, "java", "javac", "mvn")
}

// RequireTools skips the test when a program is not on the PATH. Under CI that is a failure.
func RequireTools(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		if os.Getenv("CI") != "" {
			t.Fatalf("%s is not on the PATH, and CI may skip nothing", program)
		}
		// A skip's reason is shown only under -v.
		fmt.Fprintf(os.Stderr, "SKIPPED %s: %s is not on the PATH\n", t.Name(), program)
		t.Skipf("%s is not on the PATH", program)
	}
}

// Pair is StartPair for a test: it stops the server at the end, and shows its output if the test failed.
func Pair(t testing.TB, options Options) *Server {
	t.Helper()
	return forTest(t, options, StartPair)
}

// Nameserver is StartNameserver for a test.
func Nameserver(t testing.TB, options Options) *Server {
	t.Helper()
	return forTest(t, options, StartNameserver)
}

// Broker is StartBroker for a test.
func Broker(t testing.TB, options Options) *Server {
	t.Helper()
	return forTest(t, options, StartBroker)
}

// Replicated is StartGroup for a test. It skips the test if that asks for a network which cannot be made.
func Replicated(t testing.TB, options GroupOptions) *Group {
	t.Helper()
	requireKind(t, options.Options)
	if options.Networked && !Confined() {
		fmt.Fprintf(os.Stderr, "SKIPPED %s: %v\n", t.Name(), errNotConfined)
		t.Skip(errNotConfined)
	}
	g, err := StartGroup(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(g.Logs())
		}
		if err := g.Stop(); err != nil {
			t.Error(err)
		}
	})
	return g
}

func forTest(t testing.TB, options Options, start func(Options) (*Server, error)) *Server {
	t.Helper()
	requireKind(t, options)
	s, err := start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s printed:\n%s", s.Kind, tail(s.Logs()))
		}
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func requireKind(t testing.TB, options Options) {
	t.Helper()
	if cmp.Or(options.Kind, Target()) == Apache {
		RequireJava(t)
	}
	if err := defeatTestCache(); err != nil {
		t.Fatal(err)
	}
}

// defeatTestCache keeps go test from repeating an old result: it cannot see that a test depends on the server's
// source. It never caches a run that read a file of the module dated in the future.
var defeatTestCache = sync.OnceValue(func() error {
	path := filepath.Join(RepoRoot(), "compat-tests", ".uncached")
	future := time.Now().AddDate(1, 0, 0)
	return errors.Join(os.WriteFile(path, nil, 0o644), os.Chtimes(path, future, future))
})
