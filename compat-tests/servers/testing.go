package servers

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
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

func forTest(t testing.TB, options Options, start func(Options) (*Server, error)) *Server {
	t.Helper()
	if options.Kind == Apache || options.Kind == "" && Target() == Apache {
		RequireJava(t)
	}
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
