package servers

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/remoting"
)

// JVMProfile sizes a Java process.
type JVMProfile int

const (
	// LightJVM starts quickly and stays small. For tests.
	LightJVM JVMProfile = iota
	// BenchmarkJVM gives the broker G1 and a 4 GiB heap, and leaves Apache's settings and start-up alone.
	BenchmarkJVM
)

// Flags returns the profile's arguments for java.
func (p JVMProfile) Flags() []string {
	if p == BenchmarkJVM {
		return []string{"-XX:+UseG1GC", "-Xmx4g"}
	}
	return []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms64m", "-Xmx640m", "-XX:-UsePerfData"}
}

// brokerSettings keep a test broker on a loaded machine from answering "busy".
func (p JVMProfile) brokerSettings() map[string]string {
	if p == BenchmarkJVM {
		return nil
	}
	return map[string]string{"brokerFastFailureEnable": "false", "osPageCacheBusyTimeOutMills": "10000"}
}

// ApacheClasspath holds Apache's nameserver, broker and mqadmin.
func ApacheClasspath() (string, error) {
	return Classpath(filepath.Join(RepoRoot(), "compat-tests", "servers", "apache", "pom.xml"))
}

const bootLine = "boot success"

func (s *Server) launchApache() error {
	if err := s.launchApacheServers(); err != nil || s.options.Proxy != ClusterProxy {
		return err
	}
	return s.launchProxy()
}

func (s *Server) launchApacheServers() error {
	classpath, err := ApacheClasspath()
	if err != nil {
		return err
	}
	began := time.Now()
	defer func() { s.Startup = time.Since(began) }()
	if s.role == pairRole || s.role == nameserverRole {
		// With the scan on, the nameserver dials itself at the machine's outward address.
		settings := map[string]string{"scanAvailableNameSrv": "false"}
		if s.role == nameserverRole {
			maps.Copy(settings, s.Settings)
		} else {
			settings["bindAddress"], settings["listenPort"] = loopback, fmt.Sprint(s.ports.Port(namesrvPort))
		}
		if err := s.spawnJava("namesrv", "namesrv.NamesrvStartup", classpath, settings); err != nil {
			return err
		}
	}
	if s.role != nameserverRole && s.options.Proxy != LocalProxy {
		if err := s.spawnJava("broker", "broker.BrokerStartup", classpath, s.Settings); err != nil {
			return err
		}
	}
	if s.role == memberRole {
		return nil // its group waits for the route
	}
	for _, p := range s.processes {
		if err := p.AwaitOutput(bootLine); err != nil {
			return err
		}
	}
	if s.role == nameserverRole {
		return nil
	}
	if s.options.Proxy == LocalProxy {
		if err := s.launchProxy(); err != nil {
			return err
		}
	}
	return s.processes[len(s.processes)-1].Await("register", 100*time.Millisecond, func() bool {
		if s.registered() {
			return true
		}
		if s.options.JVM == LightJVM {
			s.hurryRegistration()
		}
		return false
	})
}

func (s *Server) spawnJava(name, mainClass, classpath string, settings map[string]string) error {
	config, err := s.writeConfig(name+".conf", settings)
	if err != nil {
		return err
	}
	_, err = s.spawnMain(name, mainClass, classpath, "-c", config)
	return err
}

func (s *Server) spawnMain(name, mainClass, classpath string, arguments ...string) (*Process, error) {
	args := append(s.options.JVM.Flags(), s.options.JVMFlags...)
	if namesrvs := s.namesrvs(); len(namesrvs) > 0 {
		// Without an address, clients inside the broker would look up an outside host.
		args = append(args, "-Drocketmq.namesrv.addr="+strings.Join(namesrvs, ";"))
	}
	args = append(args, "-Drocketmq.home.dir="+s.Dir, "-Duser.home="+s.Dir,
		"-cp", classpath, "org.apache.rocketmq."+mainClass)
	return s.spawn(name, "java", append(args, arguments...)...)
}

// hurryRegistration saves the 10 s that Apache waits after a first registration that found no nameserver:
// setting brokerPermission, even to its present value, makes it register at once.
func (s *Server) hurryRegistration() {
	s.ask(s.Broker, remoting.UpdateBrokerConfig, "brokerPermission="+cmp.Or(s.Settings["brokerPermission"], "6"))
}
