//go:build unix

package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rocketlet/rocketlet/internal/processtest"
)

var binary string

func TestMain(m *testing.M) { os.Exit(processtest.Main(m, &binary)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// container is the image's files laid out in a folder that stands for /home/rocketmq.
type container struct {
	home string
	env  []string
}

func newContainer(t *testing.T, env ...string) container {
	home := t.TempDir()
	installed := filepath.Join(home, "rocketlet")
	must(t, os.CopyFS(installed, os.DirFS("image")))
	must(t, os.Symlink(binary, filepath.Join(installed, "bin", "rocketlet")))
	return container{home, append([]string{
		"PATH=" + filepath.Join(installed, "bin") + ":" + os.Getenv("PATH"),
		"ROCKETLET_DEFAULTS_FILE=" + filepath.Join(installed, "conf", "defaults.conf"),
		"ROCKETLET_ADDRESSES_FILE=" + filepath.Join(home, "addresses.json"),
		"ROCKETLET_STORE_PATH_ROOT_DIR=" + filepath.Join(home, "store"),
	}, env...)}
}

// command is what the engine runs for a container's command.
func (c container) command(t *testing.T, args ...string) *exec.Cmd {
	bin := filepath.Join(c.home, "rocketlet", "bin")
	command := processtest.Command(t, filepath.Join(bin, "entrypoint"), args...)
	command.Dir = bin
	command.Env = append(command.Env, c.env...)
	return command
}

func (c container) run(t *testing.T, args ...string) *processtest.Process {
	return processtest.Start(t, c.command(t, args...))
}

func (c container) mount(t *testing.T, path, text string) string {
	path = filepath.Join(c.home, path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func expectSuccess(t *testing.T, p *processtest.Process) {
	t.Helper()
	if code := p.ExitCode(t); code != 0 {
		t.Errorf("%s: exit code %d", p.Cmd, code)
	}
}

func TestApacheStyleNameserverAndBroker(t *testing.T) {
	onLoopback := []string{"ROCKETLET_BIND_ADDRESS=127.0.0.1", "ROCKETLET_LISTEN_PORT=0"}
	first := newContainer(t, onLoopback...)
	nameserver := first.run(t, "sh", "mqnamesrv")
	nameserver.Await(t, "The Name Server boot success")
	expectSuccess(t, first.run(t, "rocketlet", "health"))
	var addresses struct{ Namesrv string }
	line, err := os.ReadFile(filepath.Join(first.home, "addresses.json"))
	must(t, err)
	must(t, json.Unmarshal(line, &addresses))

	second := newContainer(t, append(onLoopback, "NAMESRV_ADDR="+addresses.Namesrv, "JAVA_OPT_EXT=-server -Xms512m")...)
	config := second.mount(t, "my conf/broker.conf", "brokerName = mounted\ndeleteWhen = 04\n")
	broker := second.run(t, "sh", "mqbroker", "-c", config, "autoCreateTopicEnable=true")
	broker.Await(t, "The broker[mounted, 127.0.0.1:")
	expectSuccess(t, second.run(t, "rocketlet", "health"))
	expectSuccess(t, second.run(t, "sh", "mqadmin", "updateTopic", "-c", "DefaultCluster", "-t", "orders"))
	second.run(t, "topics").Await(t, "orders")

	// The scripts replace themselves with the server, so the engine's signal reaches it.
	for _, p := range []*processtest.Process{broker, nameserver} {
		must(t, p.Process.Signal(syscall.SIGTERM))
		expectSuccess(t, p)
	}
}

func TestCommandLines(t *testing.T) {
	bare, mounted := newContainer(t), newContainer(t)
	mounted.mount(t, "rocketmq-5.3.1/conf/broker.conf", "brokerName=mounted\nbindAddress=127.0.0.1")
	withJavaOptions := newContainer(t, "JAVA_OPT_EXT=-Xmx1g -Dtls.server.mode=enforcing -Drocketmq.namesrv.addr=a:1;b:2")
	for _, c := range []struct {
		container
		line, want string
	}{
		{bare, "--dev --print-config", "createTopicOnLookup=true"},
		{bare, "maxTopics=7 --print-config", "maxTopics=7"},
		{bare, "mqnamesrv -p", "listenPort=9876"},
		{bare, "./mqbroker -p", "bindAddress=0.0.0.0"},
		{bare, "sh mqbroker -n a:1;b:2 -p", "namesrvAddr=a:1;b:2"},
		{bare, "sh mqbroker --enable-proxy -p", "grpcServerPort=auto"},
		{bare, "sh mqbroker -c ../conf/broker.conf -p", "brokerName=broker-a"},
		{bare, "sh mqbroker -c " + bare.home + "/rocketmq-4.9.7/conf/broker.conf -p", "brokerName=broker-a"},
		{bare, "sh mqbroker -c missing.conf -p", "open missing.conf"},
		{bare, "sh mqbroker -pc proxy.json -p", "no proxy to configure"},
		{bare, "sh mqproxy", "add --enable-proxy"},
		{mounted, "sh mqbroker -c ../conf/broker.conf -p", "brokerName=mounted"},
		{mounted, "sh mqbroker -c " + mounted.home + "/rocketmq-5.3.1/conf/broker.conf -p", "bindAddress=127.0.0.1"},
		{withJavaOptions, "sh mqbroker -p", "tls.server.mode=enforcing"},
		{withJavaOptions, "sh mqbroker -p", "namesrvAddr=a:1;b:2"},
	} {
		c.run(t, strings.Fields(c.line)...).Await(t, c.want)
	}
}
