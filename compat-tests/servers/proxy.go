package servers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// ProxyMode says where Apache's gRPC proxy runs. Its ports ignore bindAddress: only a network namespace confines them.
type ProxyMode string

// The modes.
const (
	// ClusterProxy is a process of its own, started last, which reaches every broker and creates groups.
	ClusterProxy ProxyMode = "cluster"
	// LocalProxy shares the broker's process. It is the faster one.
	LocalProxy ProxyMode = "local"
)

// proxyKeys are the Settings that Apache reads from the proxy's file.
var proxyKeys = []string{"maxDelayTimeMills", "minInvisibleTimeMillsForRecv",
	"grpcClientConsumerMinLongPollingTimeoutMillis", "grpcClientConsumerMaxLongPollingTimeoutMillis"}

func (s *Server) launchProxy() error {
	classpath, err := Classpath(filepath.Join(RepoRoot(), "compat-tests", "servers", "apache-proxy", "pom.xml"))
	if err != nil {
		return err
	}
	config := map[string]any{
		"proxyMode": s.options.Proxy, "rocketMQClusterName": s.Cluster, "namesrvAddr": strings.Join(s.namesrvs(), ";"),
		"grpcServerPort": s.ports.Port(grpcPort), "remotingListenPort": s.ports.Port(httpPort),
		"localServeAddr": loopback, "remotingAccessAddr": loopback,
	}
	for _, key := range proxyKeys {
		if value, set := s.Settings[key]; set {
			config[key] = json.Number(value)
		}
	}
	if s.options.Proxy == LocalProxy {
		if config["brokerConfigPath"], err = s.writeConfig("broker.conf", s.Settings); err != nil {
			return err
		}
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	path := filepath.Join(s.Dir, "proxy.json")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		return err
	}
	proxy, err := s.spawnMain("proxy", "proxy.ProxyStartup", classpath, "-pc", path)
	if err != nil {
		return err
	}
	s.GRPC = s.ports.Address(grpcPort)
	return proxy.AwaitOutput("startup successfully")
}
