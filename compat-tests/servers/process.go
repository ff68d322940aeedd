package servers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/rocketlet/rocketlet/internal/netns"
)

const (
	startLimit = 5 * time.Minute
	stopLimit  = time.Minute
)

// ErrHung says that a process ignored SIGTERM and was killed.
var ErrHung = errors.New("did not stop on SIGTERM")

// Process is a child that dies with this process (except on Windows).
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
	exitErr error
}

// Spawn starts a program in logPath's folder, with its output in logPath and env added to its environment.
func Spawn(logPath string, env []string, program string, args ...string) (*Process, error) {
	return spawnIn(nil, logPath, env, program, args...)
}

func spawnIn(namespace *netns.Namespace, logPath string, env []string, program string, args ...string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	p := &Process{cmd: exec.Command(program, args...), logPath: logPath, done: make(chan struct{})}
	p.cmd.Dir = filepath.Dir(logPath)
	p.cmd.Env = append(os.Environ(), env...)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	started := make(chan error)
	go func() {
		// Linux ties the child to the thread that started it, so that thread must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var untie func()
		var err error
		namespace.Do(func() { untie, err = startTied(p.cmd) })
		started <- err
		if err == nil {
			p.exitErr = p.cmd.Wait()
			untie()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid is the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Output returns what the process has printed.
func (p *Process) Output() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end and returns its exit status as an error.
func (p *Process) Wait() error {
	<-p.done
	return p.exitErr
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Terminate sends SIGTERM and waits. Where there is no such signal it kills.
func (p *Process) Terminate() error {
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		p.Kill()
		return nil
	}
	select {
	case <-p.done:
		if p.exitErr != nil {
			return p.failure(p.exitErr)
		}
		return nil
	case <-time.After(stopLimit):
		p.Kill()
		return p.failure(ErrHung)
	}
}

// AwaitOutput waits until the process has printed text.
func (p *Process) AwaitOutput(text string) error {
	return p.Await(fmt.Sprintf("print %q", text), 10*time.Millisecond, func() bool {
		return strings.Contains(p.Output(), text)
	})
}

// Await polls until ready is true. It fails, naming the goal, if the process exits or takes too long.
func (p *Process) Await(goal string, interval time.Duration, ready func() bool) error {
	for deadline := time.Now().Add(startLimit); ; time.Sleep(interval) {
		exited := p.Exited()
		switch {
		case ready():
			return nil
		case exited:
			return p.failure(fmt.Errorf("ended (%s) and did not %s", p.cmd.ProcessState, goal))
		case time.Now().After(deadline):
			return p.failure(fmt.Errorf("did not %s within %s", goal, startLimit))
		}
	}
}

func (p *Process) failure(cause error) error {
	return fmt.Errorf("%s: %w; it printed:\n%s", filepath.Base(p.logPath), cause, tail(p.Output()))
}

func tail(text string) string { return text[max(0, len(text)-8<<10):] }
