package servers

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/rocketlet/rocketlet/internal/netns"
)

// outerVariable tells a confined process which network namespace it has left.
const outerVariable = "ROCKETLET_OUTER_NETWORK"

var errNotConfined = errors.New("partitions need network namespaces, and so Linux, iproute2 and root")

// Confined reports whether this process runs in the network namespace that Confine made, and so may change its network.
func Confined() bool { return confined }

// Read before any thread can have entered another namespace.
var (
	ownNetwork, _ = os.Readlink("/proc/self/ns/net")
	confined      = ownNetwork != "" && os.Getenv(outerVariable) != "" && os.Getenv(outerVariable) != ownNetwork
)

// Confine runs this program again in a network namespace with no way out, and exits as that run does. The namespace and
// all that is made in it go with the processes, however they end. Confine returns nil in that second run, and
// otherwise the reason why there is none.
func Confine() error {
	if Confined() {
		return nil
	}
	namespace, err := netns.New()
	if err != nil {
		return err
	}
	defer namespace.Close()
	// Nothing can be fetched from inside.
	binary, err := Binary()
	if err != nil {
		return err
	}
	if _, missing := exec.LookPath("mvn"); missing == nil {
		if _, err := ApacheClasspath(); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	again := exec.Command(self, os.Args[1:]...)
	again.Env = append(os.Environ(), outerVariable+"="+ownNetwork, "ROCKETLET_BINARY="+binary)
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	if namespace.Do(func() { _, err = startTied(again) }); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	go func() {
		for received := range signals {
			_ = again.Process.Signal(received)
		}
	}()
	_ = again.Wait()
	os.Exit(again.ProcessState.ExitCode())
	return nil
}
