package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rocketlet/rocketlet/internal/processtest"
)

var binary string

func TestMain(m *testing.M) { os.Exit(processtest.Main(m, &binary)) }

func start(t *testing.T, args ...string) *processtest.Process {
	return processtest.Start(t, processtest.Command(t, binary, args...))
}

type server struct {
	*processtest.Process
	addresses
	file addressesFile
}

// startServer returns once the process has printed a boot line.
func startServer(t *testing.T, args ...string) server {
	t.Helper()
	file := addressesFile(filepath.Join(t.TempDir(), "addresses.json"))
	p := start(t, append(args, "--free-ports", "--addresses-file", string(file))...)
	p.Await(t, "boot success")
	a, err := file.read()
	if err != nil {
		t.Fatal(err)
	}
	return server{p, a, file}
}

func expectHealthy(t *testing.T, args ...string) {
	t.Helper()
	if p := start(t, append([]string{"health"}, args...)...); p.ExitCode(t) != 0 {
		t.Errorf("health %q failed", args)
	}
}

func expectOneLineFailure(t *testing.T, want string, args ...string) {
	t.Helper()
	p := start(t, args...)
	code, printed := p.ExitCode(t), p.Stdout.String()+p.Stderr.String()
	if code != 1 || strings.Count(printed, "\n") != 1 || !strings.Contains(printed, want) {
		t.Errorf("%q: exit code %d; want 1, and one line with %q", args, code, want)
	}
}

func terminate(t *testing.T, p *processtest.Process) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if code := p.ExitCode(t); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
}

// takePort listens without ever answering.
func takePort(t *testing.T) (listener net.Listener, port string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func TestPairFromBootToSIGTERM(t *testing.T) {
	pair := startServer(t)
	expectHealthy(t, "-n", pair.Namesrv)
	expectHealthy(t, "--addresses-file", string(pair.file))
	terminate(t, pair.Process)

	want := fmt.Sprintf("The Name Server boot success. serializeType=JSON, address %[1]s\n"+
		"The broker[broker-a, %[2]s] boot success. serializeType=JSON and name server is %[1]s\n", pair.Namesrv, pair.Broker)
	if got := pair.Stdout.String(); got != want || !strings.HasPrefix(pair.Broker, "127.0.0.1:") {
		t.Errorf("got %q, want %q on loopback", got, want)
	}
	logs := pair.Stderr.String()
	for line := range strings.Lines(logs) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}
	if !strings.Contains(logs, "bindAddress=0.0.0.0") {
		t.Error("it does not say how to open it to other machines")
	}
	if data, err := os.ReadDir(filepath.Join(pair.Dir, "data")); len(data) == 0 {
		t.Errorf("./data is empty: %v", err)
	}
	expectOneLineFailure(t, "addresses file", "health", "--addresses-file", string(pair.file))
}

func TestDevPrintsOnlyAddressesAndKeepsNothing(t *testing.T) {
	command := processtest.Command(t, binary, "--dev", "--free-ports", "--addresses-file", "-")
	command.Env = append(command.Env, "TMPDIR="+command.Dir)
	p := processtest.Start(t, command)
	p.Await(t, `"grpc"`)
	var a addresses
	if err := json.Unmarshal([]byte(p.Stdout.String()), &a); err != nil {
		t.Fatal(err)
	}
	expectHealthy(t, "-n", a.Namesrv)
	terminate(t, p)
	if left, _ := os.ReadDir(p.Dir); len(left) > 0 || strings.Count(p.Stdout.String(), "\n") != 1 {
		t.Errorf("it left %v, or printed more than one line", left)
	}
}

func TestLoneBrokerBootsOnlyOnceRegistered(t *testing.T) {
	listener, port := takePort(t)
	broker := start(t, "broker", "-n", listener.Addr().String(), "--free-ports", "brokerName=b1")
	broker.Await(t, "waiting for a nameserver")
	if printed := broker.Stdout.String(); printed != "" {
		t.Errorf("without a nameserver it printed %q", printed)
	}
	_ = listener.Close()
	nameserver := start(t, "nameserver", "listenPort="+port)
	nameserver.Await(t, "The Name Server boot success")
	broker.Await(t, "The broker[b1, 127.0.0.1:")
	expectHealthy(t, "-n", listener.Addr().String())
	terminate(t, broker)
	expectOneLineFailure(t, "no broker is registered", "health", "-n", listener.Addr().String())
	terminate(t, nameserver)
}

func TestSIGTERMEndsTheWaitForANameserver(t *testing.T) {
	listener, _ := takePort(t)
	broker := start(t, "broker", "-n", listener.Addr().String(), "--free-ports")
	broker.Await(t, "waiting for a nameserver")
	terminate(t, broker)
}

func TestHealth(t *testing.T) {
	nameserver := startServer(t, "nameserver")
	expectHealthy(t, "--addresses-file", string(nameserver.file))
	broker := startServer(t, "broker", "--dev", "-n", nameserver.Namesrv, "brokerName=mq1.example.com",
		"autoCreateTopicEnable=false", "createTopicOnLookup=false")
	expectHealthy(t, "--addresses-file", string(broker.file))
	expectHealthy(t, "-n", startServer(t, "--dev", "tls.server.mode=enforcing").Namesrv)

	expectOneLineFailure(t, "send to broker-a", "health", "-n", startServer(t, "--dev", "brokerPermission=4").Namesrv)
	expectOneLineFailure(t, "send to broker-a", "health", "-n", startServer(t, "minFreeDiskBytes=1000000TiB").Namesrv)
}

func TestHealthIsNoIntruderUnderAccessControl(t *testing.T) {
	guarded := []string{"--dev", "authenticationEnabled=true", `initAuthenticationUser={"username":"root","password":"secret"}`}
	pair := startServer(t, guarded...)
	expectHealthy(t, "-n", pair.Namesrv)
	expectHealthy(t, "--addresses-file", string(pair.file))
	terminate(t, pair.Process)
	if logs := pair.Stderr.String(); strings.Contains(logs, "access denied") {
		t.Errorf("the probe was refused: %s", logs)
	}
	expectOneLineFailure(t, "brokerPermission", "health", "-n", startServer(t, append(guarded, "brokerPermission=4")...).Namesrv)
}

func TestTheConsolesAddressHasItsScheme(t *testing.T) {
	for mode, scheme := range map[string]string{"permissive": "http", "enforcing": "https"} {
		pair := startServer(t, "--dev", "tls.server.mode="+mode)
		pair.Await(t, `"`+scheme+"://"+pair.HTTP+`/"`)
	}
}

func TestHealthWaits(t *testing.T) {
	file := filepath.Join(t.TempDir(), "addresses.json")
	health := start(t, "health", "--wait", "50s", "--addresses-file", file)
	start(t, "--dev", "--free-ports", "--addresses-file", file)
	if code := health.ExitCode(t); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestAFailedStartGivesOneLine(t *testing.T) {
	listener, port := takePort(t)
	taken, notAFolder := listener.Addr().String(), configFile(t, "")
	expectOneLineFailure(t, taken, "listenPort=0", "namesrvListenPort="+port)
	expectOneLineFailure(t, taken, "listenPort="+port, "namesrvListenPort=0", "httpListenPort=0", "grpcServerPort=0")
	expectOneLineFailure(t, taken, "nameserver", "listenPort="+port)
	expectOneLineFailure(t, notAFolder, "--free-ports", "storePathRootDir="+filepath.Join(notAFolder, "data"))
	expectOneLineFailure(t, "-n host:port", "broker", "--free-ports")
	expectOneLineFailure(t, "not a regular file", "--free-ports", "--addresses-file", t.TempDir())
	expectOneLineFailure(t, "unknown flag: --listen-port", "--listen-port=1")
	missing := filepath.Join(t.TempDir(), "missing.pem")
	expectOneLineFailure(t, missing, "nameserver", "--free-ports", "tls.server.certPath="+missing, "tls.server.keyPath="+missing)

	inUse := filepath.Join(startServer(t).Dir, "data")
	expectOneLineFailure(t, inUse, "--free-ports", "storePathRootDir="+inUse)
}

func TestVersionAndHelp(t *testing.T) {
	start(t, "--version").Await(t, "rocketlet version v0.0.0-test")
	start(t, "help", "settings").Await(t, "transactionTimeOut=6000  (ms)")
}
