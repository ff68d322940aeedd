package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rocketlet/rocketlet/internal/processtest"
)

func TestTheClusterExampleOutlivesAnyContainer(t *testing.T) {
	// The engine would resolve the names.
	resolve := strings.NewReplacer("nameserver0", "192.0.2.20", "nameserver1", "192.0.2.21",
		"broker0", "192.0.2.10", "broker1", "192.0.2.11", "broker2", "192.0.2.12").Replace
	compose, err := os.ReadFile("cluster/compose.yaml")
	must(t, err)
	config, err := os.ReadFile("cluster/broker.conf")
	must(t, err)
	secret := regexp.MustCompile(`ROCKETLET_\w+`).FindString(string(compose)) + "=sixteen characters or more"

	host := newHost(t)
	running, checks := map[string]*processtest.Process{}, []func(){}
	for _, service := range regexp.MustCompile(`(?ms)^  (\w+\d):$.*?command: (.*?)$`).FindAllStringSubmatch(string(compose), -1) {
		c, inside := newContainer(t, secret), host.attach(t, resolve(service[1]))
		line := strings.Replace(service[2], "/etc/rocketlet/broker.conf", c.mount(t, "broker.conf", resolve(string(config))), 1)
		running[service[1]] = inside.start(t, c.command(t, strings.Fields(line)...))
		checks = append(checks, func() { expectSuccess(t, inside.start(t, c.command(t, "rocketlet", "health", "--wait", "1m"))) })
	}
	if len(running) != 5 {
		t.Fatalf("found %d services, want 5", len(running))
	}
	for _, healthCheck := range checks {
		healthCheck()
	}
	for _, lost := range []string{"nameserver0", "broker0"} {
		must(t, running[lost].Process.Kill())
		running[lost].ExitCode(t)
	}
	expectSuccess(t, host.start(t, processtest.Command(t, binary, "health", "--wait", "1m", "-n", resolve("nameserver0:9876;nameserver1:9876"))))
}

func TestTheLocalClusterStartsAndStops(t *testing.T) {
	machine := newNetwork(t)
	path, err := filepath.Abs("../scripts/cluster.sh")
	must(t, err)
	script := func() *processtest.Process {
		return machine.start(t, processtest.Command(t, "sh", path, binary, t.TempDir()))
	}
	first := script()
	t.Cleanup(func() { _ = first.Process.Signal(syscall.SIGTERM); first.ExitCode(t) })
	first.Await(t, "Ctrl-C stops them all")
	expectSuccess(t, machine.start(t, processtest.Command(t, binary, "health")))
	script().Await(t, "address already in use")
	must(t, first.Process.Signal(syscall.SIGTERM))
	expectSuccess(t, first)
	for _, port := range []string{"9876", "10911", "10921", "10931"} {
		machine.start(t, processtest.Command(t, binary, "health", "-n", "127.0.0.1:"+port)).Await(t, "connection refused")
	}
}
