// Package processtest builds the rocketlet binary and watches its processes, for tests.
package processtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const patience = time.Minute

// Main builds the binary, stores its path in binary, and runs the tests.
func Main(m *testing.M, binary *string) int {
	dir, err := os.MkdirTemp("", "rocketlet-test")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()
	*binary = filepath.Join(dir, "rocketlet")
	if runtime.GOOS == "windows" {
		*binary += ".exe"
	}
	build := exec.Command("go", "build", "-ldflags", "-s -w -X main.version=v0.0.0-test", "-o", *binary, "github.com/rocketlet/rocketlet/cmd/rocketlet")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building rocketlet: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// Command prepares a program that runs in an empty folder, without the caller's Rocketlet and RocketMQ variables.
func Command(t *testing.T, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = t.TempDir()
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "ROCKETLET_") || strings.HasPrefix(variable, "NAMESRV_ADDR=") || strings.HasPrefix(variable, "JAVA_OPT")
	})
	return command
}

// Output is what a process has written so far.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Process is a running program that ends with its test.
type Process struct {
	Stdout, Stderr Output
	*exec.Cmd
	exited chan struct{}
}

// Start starts command. It may be called from any goroutine: a failure shows in the first wait.
func Start(t *testing.T, command *exec.Cmd) *Process {
	p := &Process{Cmd: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr = &p.Stdout, &p.Stderr
	if err := command.Start(); err != nil {
		t.Error(err)
		close(p.exited)
		return p
	}
	go func() {
		_ = command.Wait() // ExitCode reports the outcome
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-p.exited
		if t.Failed() && p.Stdout.String()+p.Stderr.String() != "" {
			t.Logf("%s printed:\n%s%s", command, &p.Stdout, &p.Stderr)
		}
	})
	return p
}

// Await waits until the process has printed text on either stream.
func (p *Process) Await(t *testing.T, text string) {
	t.Helper()
	printed := func() bool { return strings.Contains(p.Stdout.String()+p.Stderr.String(), text) }
	timeout := time.After(patience)
	for !printed() {
		select {
		case <-p.exited:
			if !printed() {
				t.Fatalf("the process ended without printing %q", text)
			}
		case <-timeout:
			t.Fatalf("the process has not printed %q", text)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// ExitCode waits for the process to end.
func (p *Process) ExitCode(t *testing.T) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Fatal("the process has not ended")
	}
	return p.ProcessState.ExitCode()
}
