// Package servers runs Rocketlet or Apache RocketMQ as child processes, on loopback and on free ports,
// for tests and benchmarks.
//
// Apache's replication port ignores bindAddress. To confine that too, run inside a network namespace.
package servers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/internal/netns"
)

// Kind names an implementation.
type Kind string

// The implementations.
const (
	Rocketlet Kind = "rocketlet"
	Apache    Kind = "apache"
)

// Target is the implementation that ROCKETLET_TARGET names; Rocketlet when it is unset.
func Target() Kind {
	switch kind := Kind(os.Getenv("ROCKETLET_TARGET")); kind {
	case "", Rocketlet:
		return Rocketlet
	case Apache:
		return Apache
	default:
		panic(fmt.Sprintf("ROCKETLET_TARGET is %q: want rocketlet or apache", kind))
	}
}

// Options describe the servers to start. The zero value gives Target() with its default settings.
type Options struct {
	Kind Kind
	// Settings are broker.conf keys (a lone nameserver's keys, for StartNameserver).
	// They win over the names, ports and paths chosen here.
	Settings map[string]string
	// Namesrvs are the nameservers that StartBroker registers with.
	Namesrvs []string
	// Dev passes --dev to a Rocketlet pair.
	Dev bool
	// Args are added to Rocketlet's command line.
	Args []string
	// Proxy gives Apache a gRPC port. Rocketlet always has one.
	Proxy ProxyMode
	// JVM sizes Apache's processes.
	JVM JVMProfile
	// JVMFlags are added to Apache's command lines.
	JVMFlags []string
	// Env holds KEY=value entries added to the environment.
	Env []string
	// Dir holds the config, logs and data, and outlives Stop. When empty, a temporary folder is used and removed.
	Dir string

	// On a group's own network, the server's address and where it runs.
	host      string
	namespace *netns.Namespace
}

type role int

const (
	pairRole role = iota
	nameserverRole
	brokerRole
	memberRole // of a Group
)

// Server is a nameserver, a broker or both. Its methods are not for concurrent use.
type Server struct {
	Kind Kind
	// Namesrv, Broker, HTTP and GRPC are host:port, or empty where the server has no such listener.
	Namesrv, Broker, HTTP, GRPC string
	// BrokerName and Cluster default to broker-a and DefaultCluster.
	BrokerName, Cluster string
	// Dir holds everything the server writes; DataDir is its storePathRootDir.
	Dir, DataDir string
	// Settings are written to the config file at each start, so a change takes effect at Restart.
	Settings map[string]string
	// Startup is how long the latest start took, from launch until a send would succeed.
	Startup time.Duration

	options   Options
	role      role
	ports     *PortBlock
	processes []*Process
}

// StartPair starts a nameserver and a broker, and returns once a send would succeed.
func StartPair(options Options) (*Server, error) { return start(pairRole, options) }

// StartNameserver starts a nameserver alone.
func StartNameserver(options Options) (*Server, error) { return start(nameserverRole, options) }

// StartBroker starts a broker, and returns once all of options.Namesrvs route to it.
func StartBroker(options Options) (*Server, error) {
	if len(options.Namesrvs) == 0 {
		return nil, errors.New("a broker needs Options.Namesrvs")
	}
	return start(brokerRole, options)
}

func start(role role, options Options) (*Server, error) {
	s, err := prepare(role, options)
	if err != nil {
		return nil, err
	}
	if err := s.launch(); err != nil {
		s.Kill()
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// prepare gives a server its ports, its folder and its settings.
func prepare(role role, options Options) (*Server, error) {
	if options.Kind == "" {
		options.Kind = Target()
	}
	options.host = cmp.Or(options.host, loopback)
	s := &Server{Kind: options.Kind, Dir: options.Dir, options: options, role: role}
	var err error
	if s.ports, err = ReservePorts(); err != nil {
		return nil, err
	}
	if s.Dir == "" {
		s.Dir, err = os.MkdirTemp("", "compat-"+string(s.Kind)+"-")
	} else {
		err = os.MkdirAll(s.Dir, 0o755)
	}
	if err != nil {
		s.ports.Release()
		return nil, err
	}
	s.configure()
	return s, nil
}

// Positions in a server's block of ports. The VIP port lies two below the broker's.
const (
	brokerPort  = 2
	haPort      = 3
	namesrvPort = 4
	httpPort    = 5
	grpcPort    = 6
	peerPort    = 7
)

const loopback = "127.0.0.1"

func (s *Server) configure() {
	port := func(position int) string { return fmt.Sprint(s.ports.Port(position)) }
	host := s.options.host
	s.Settings = map[string]string{"bindAddress": host}
	if s.role == nameserverRole {
		s.Settings["listenPort"] = port(namesrvPort)
		maps.Copy(s.Settings, s.options.Settings)
		s.Namesrv = host + ":" + s.Settings["listenPort"]
		return
	}
	maps.Copy(s.Settings, map[string]string{
		"brokerIP1":         host,
		"brokerName":        "broker-a",
		"brokerClusterName": "DefaultCluster",
		"listenPort":        port(brokerPort),
		"storePathRootDir":  filepath.ToSlash(filepath.Join(s.Dir, "store")),
	})
	if s.role == pairRole {
		s.Namesrv = loopback + ":" + port(namesrvPort)
	}
	if s.Kind == Apache {
		maps.Copy(s.Settings, s.options.JVM.brokerSettings())
		s.Settings["brokerIP2"] = loopback
		s.Settings["haListenPort"] = port(haPort)
		s.Settings["namesrvAddr"] = strings.Join(s.namesrvs(), ";")
	} else {
		s.Settings["httpListenPort"] = port(httpPort)
		s.Settings["grpcServerPort"] = port(grpcPort)
		if s.role == pairRole {
			s.Settings["namesrvListenPort"] = port(namesrvPort)
		}
	}
	maps.Copy(s.Settings, s.options.Settings)
	s.Broker = host + ":" + s.Settings["listenPort"]
	s.BrokerName, s.Cluster = s.Settings["brokerName"], s.Settings["brokerClusterName"]
	s.DataDir = s.Settings["storePathRootDir"]
	if s.Kind == Rocketlet {
		s.HTTP = host + ":" + s.Settings["httpListenPort"]
		s.GRPC = host + ":" + s.Settings["grpcServerPort"]
	}
}

func (s *Server) namesrvs() []string {
	if s.role == pairRole {
		return []string{s.Namesrv}
	}
	return s.options.Namesrvs
}

func (s *Server) launch() error {
	s.processes = nil
	if s.Kind == Apache {
		return s.launchApache()
	}
	return s.launchRocketlet()
}

func (s *Server) spawn(name, program string, args ...string) (*Process, error) {
	p, err := spawnIn(s.options.namespace, filepath.Join(s.Dir, name+".out"), s.options.Env, program, args...)
	if err == nil {
		s.processes = append(s.processes, p)
	}
	return p, err
}

func (s *Server) writeConfig(name string, settings map[string]string) (string, error) {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "%s=%s\n", key, settings[key])
	}
	path := filepath.Join(s.Dir, name)
	return path, os.WriteFile(path, []byte(text.String()), 0o644)
}

// Pids lists the server's processes, the broker last. An Apache pair has two.
func (s *Server) Pids() []int {
	pids := make([]int, len(s.processes))
	for i, p := range s.processes {
		pids[i] = p.Pid()
	}
	return pids
}

// BrokerPid is the process that holds the broker.
func (s *Server) BrokerPid() int { return s.processes[len(s.processes)-1].Pid() }

// Logs returns what the processes have printed since their latest start. Apache writes its log files under Dir.
func (s *Server) Logs() string {
	var text strings.Builder
	for _, p := range s.processes {
		text.WriteString(p.Output())
	}
	return text.String()
}

// Kill ends the processes as kill -9 does, and keeps the data and the ports.
func (s *Server) Kill() {
	for _, p := range slices.Backward(s.processes) {
		p.Kill()
	}
}

// Running reports whether the broker's process is there.
func (s *Server) Running() bool {
	return len(s.processes) > 0 && !s.processes[len(s.processes)-1].Exited()
}

// Terminate ends the processes with SIGTERM, and keeps the data and the ports.
// It fails if one has to be killed, or if Rocketlet's exit status is not 0.
func (s *Server) Terminate() error {
	var errs []error
	for _, p := range slices.Backward(s.processes) {
		if p.Exited() {
			continue
		}
		// A JVM reports the signal in its exit status even after a clean shutdown.
		if err := p.Terminate(); s.Kind == Rocketlet || errors.Is(err, ErrHung) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Restart starts the server again on the same data and ports, after terminating it if it still runs.
func (s *Server) Restart() error {
	if err := s.Terminate(); err != nil {
		return err
	}
	return s.launch()
}

// Wipe kills the server and removes its data.
func (s *Server) Wipe() error {
	s.Kill()
	return os.RemoveAll(s.DataDir)
}

// Stop ends the server for good, frees its ports and removes its temporary folder.
func (s *Server) Stop() error {
	temporary := s.options.Dir == ""
	if temporary && s.Kind == Apache {
		s.Kill() // its shutdown takes many seconds, to save data that is about to go
	}
	err := s.Terminate()
	s.ports.Release()
	if temporary {
		err = errors.Join(err, os.RemoveAll(s.Dir))
	}
	return err
}
