package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func TestMqadminListsEveryMember(t *testing.T) {
	servers.RequireJava(t)
	s := newScene(t, with(nil))
	classpath, err := servers.ApacheClasspath()
	require.NoError(t, err)
	home := t.TempDir()
	leader := s.whole()
	output, err := exec.CommandContext(timed(t), "java", append(servers.LightJVM.Flags(),
		"-Duser.home="+home, "-Drocketmq.home.dir="+home, "-Drocketmq.namesrv.addr="+s.Nameserver.Namesrv, "-cp", classpath,
		"org.apache.rocketmq.tools.command.MQAdminStartup", "clusterList", "-n", s.Nameserver.Namesrv)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NotContains(t, string(output), "Exception")
	for i, member := range s.Members {
		id := i + 1
		if member == leader {
			id = 0
		}
		// The version comes from the member itself.
		require.Regexp(t, fmt.Sprintf(`DefaultCluster +broker-a +%d +%s +V\d`, id, member.Broker), string(output))
	}
}

// dledgerConf has the keys and the layout of the files in Apache's conf/dledger.
const dledgerConf = `# One of three nodes.

brokerClusterName = RaftCluster
brokerName=RaftNode00
listenPort=%[1]s
namesrvAddr=%[2]s
storePathRootDir=%[3]s
storePathCommitLog=%[3]s/commitlog
enableDLegerCommitLog=true
dLegerGroup=RaftNode00
dLegerPeers=%[4]s
## differs on each node
dLegerSelfId=%[5]s
sendMessageThreadPoolNums=16
`

func TestConfigsWrittenForDLedgerStartAsTheyAre(t *testing.T) {
	begin(t)
	g, err := servers.PrepareGroup(servers.GroupOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, g.Stop()) })
	binary, err := servers.Binary()
	require.NoError(t, err)
	processes := map[*servers.Server]*servers.Process{}
	for _, m := range g.Members {
		config := filepath.Join(m.Dir, "broker-"+m.ID()+".conf")
		text := fmt.Sprintf(dledgerConf, m.Settings["listenPort"], g.Nameserver.Namesrv, m.DataDir, m.Settings["dLegerPeers"], m.ID())
		require.NoError(t, os.WriteFile(config, []byte(text), 0o600))
		processes[m], err = servers.Spawn(filepath.Join(m.Dir, "out"), nil, binary, "broker", "-c", config)
		require.NoError(t, err)
		t.Cleanup(processes[m].Kill)
	}
	// Apache's scripts and guides wait for this line from every node.
	for _, p := range processes {
		require.NoError(t, p.AwaitOutput("boot success"))
	}
	s := scene{g, t}
	leader := s.successor()
	topic := s.dial(leader).NewTopic("kept")
	require.NoError(t, processes[leader].Terminate())
	require.Equal(t, []string{"kept"}, raw.Bodies(s.dial(s.successor(leader)).Published(topic)))
	require.Equal(t, "RaftCluster", raw.Dial(t, g.Nameserver.Namesrv).AwaitRoute(topic, 1).BrokerDatas[0].Cluster)
}
