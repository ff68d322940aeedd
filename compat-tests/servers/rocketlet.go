package servers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

// Binary returns ROCKETLET_BINARY, or else builds cmd/rocketlet, once per process.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("ROCKETLET_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(CacheDir(), "rocketlet")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	return path, WithLock("build", func() error {
		build := exec.Command("go", "build", "-o", path, "./cmd/rocketlet")
		build.Dir = RepoRoot()
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build rocketlet: %w\n%s", err, output)
		}
		return nil
	})
})

func (s *Server) launchRocketlet() error {
	program, err := Binary()
	if err != nil {
		return err
	}
	config, err := s.writeConfig("rocketlet.conf", s.Settings)
	if err != nil {
		return err
	}
	addressesFile := filepath.Join(s.Dir, "addresses.json")
	if err := os.RemoveAll(addressesFile); err != nil {
		return err
	}
	var args []string
	switch s.role {
	case nameserverRole:
		args = []string{"nameserver"}
	case brokerRole, memberRole:
		args = []string{"broker", "-n", strings.Join(s.options.Namesrvs, ";")}
	case pairRole:
		args = []string{"--addresses-file", addressesFile}
		if s.options.Dev {
			args = append(args, "--dev")
		}
	}
	args = append(args, s.options.Args...)
	if s.role == memberRole {
		if err := s.keepOutput(); err != nil {
			return err
		}
	}
	began := time.Now()
	p, err := s.spawn("rocketlet", program, append(args, "-c", config)...)
	if err != nil {
		return err
	}
	defer func() { s.Startup = time.Since(began) }()
	if s.role == pairRole {
		return p.Await("write its addresses", time.Millisecond, func() bool { return s.readAddresses(addressesFile) })
	}
	if s.role == memberRole {
		return p.Await("listen", 5*time.Millisecond, s.listening)
	}
	if err := p.AwaitOutput(bootLine); err != nil || s.role == nameserverRole {
		return err
	}
	return p.Await("register", 10*time.Millisecond, s.registered)
}

// keepOutput adds what the last run printed to earlier.out, since a fault in a group may show many restarts later.
func (s *Server) keepOutput() error {
	text, err := os.ReadFile(filepath.Join(s.Dir, "rocketlet.out"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	earlier, err := os.OpenFile(filepath.Join(s.Dir, "earlier.out"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = earlier.Write(text)
	return errors.Join(err, earlier.Close())
}

func (s *Server) readAddresses(path string) bool {
	var addresses struct{ Namesrv, Broker, HTTP, GRPC string }
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &addresses) != nil {
		return false
	}
	s.Namesrv, s.Broker, s.HTTP, s.GRPC = addresses.Namesrv, addresses.Broker, addresses.HTTP, addresses.GRPC
	return true
}
