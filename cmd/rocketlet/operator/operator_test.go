package operator

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/internal/processtest"
	"github.com/rocketlet/rocketlet/standalone"
)

type shell struct {
	*testing.T
	stdin string
}

// durable starts a pair that is not in test mode.
func durable(t *testing.T, assignments ...string) (shell, *standalone.Pair) {
	options, err := standalone.DevOptions(append(assignments, "storePathRootDir="+t.TempDir(), "brokerName=a", "createTopicOnLookup=false", "flushDiskType=ASYNC_FLUSH")...)
	require.NoError(t, err)
	options.Dev = false
	pair, err := standalone.Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pair.Close()) })
	t.Setenv("NAMESRV_ADDR", pair.NameserverAddr())
	return shell{T: t}, pair
}

func (s shell) execute(ctx context.Context, out *processtest.Output, line string) error {
	root := &cobra.Command{Use: "rocketlet", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(Commands()...)
	root.SetArgs(strings.Split(line, " "))
	root.SetIn(strings.NewReader(s.stdin))
	root.SetOut(out)
	root.SetErr(out)
	return root.ExecuteContext(ctx)
}

// prints takes a regular expression in which a space stands for any run of them.
func (s shell) prints(line, pattern string) string {
	s.Helper()
	var out processtest.Output
	require.NoError(s, s.execute(s.Context(), &out, line), line)
	require.Regexp(s, "(?m)"+strings.ReplaceAll(pattern, " ", " +"), out.String(), line)
	return out.String()
}

func (s shell) fails(line, reason string) {
	s.Helper()
	require.ErrorContains(s, s.execute(s.Context(), new(processtest.Output), line), reason, line)
}

func (s shell) sent(line string) string {
	var receipt struct{ ID string }
	require.NoError(s, json.Unmarshal([]byte(s.prints("send --json "+line, `"broker":"a"`)), &receipt))
	return receipt.ID
}

func TestTopicsMessagesAndGroups(t *testing.T) {
	s, _ := durable(t)
	s.prints("topics create orders --queues 1 --type fifo", "success")
	id := s.sent("orders first --tag paid --key k1")
	s.stdin = "second\n\nthird\x1b[2J\n"
	s.prints("send orders --lines", "sent .*\n.*sent")
	s.prints("topics", `^a orders FIFO 1 6 3$`)
	s.prints("topics show orders", `^a 0 0 3 -$`)
	s.prints("tail orders --last 2", `\ABROKER.*\n.* second\n.* "third\\x1b\[2J"\n\z`)
	s.prints("find --key k1", id+" paid k1 first")
	s.prints("find --json -t orders --id "+id, `"body":"first"`)
	s.prints("__complete tail o", "^orders$")
	s.prints("brokers", `^a DefaultCluster 127.0.0.1:\d+ .* \d+%$`)

	s.prints("groups create billing", "success")
	s.prints("groups reset billing -t orders --to 1h", "^a orders 0 0$")
	s.prints("groups", "^a billing 0 3 0 orders$")
	s.prints("groups reset billing -t orders --to latest", "^a orders 0 3$")
	s.prints("groups show billing", "^a orders 0 3 3 0$")
	s.prints("groups delete billing", "deleted")
	s.prints("topics delete orders", "deleted")

	for line, reason := range map[string]string{
		"find --key k1 -t orders": "no message", "find": "--id or --key", "tail orders": "does not exist", "topics delete orders": "does not exist",
		"groups show billing": "does not exist", "groups reset g -t t --to soon": "none of earliest", "topics create a.b": "illegal characters",
		"topics -c Other": `"Other"`, "send t x -p novalue": "not name=value", "topics nonsense": "unknown command", "config set flushDiskType=SYNC_FLUSH": "cannot change",
	} {
		s.fails(line, reason)
	}
}

func TestFollowing(t *testing.T) {
	s, _ := durable(t)
	s.sent("news old")
	ctx, interrupt := context.WithCancel(t.Context())
	var out processtest.Output
	ended := make(chan error)
	go func() { ended <- s.execute(ctx, &out, "tail news -f --json") }()
	shows := func(body string) {
		assert.Eventually(t, func() bool { return strings.Contains(out.String(), `"body":"`+body+`"`) }, time.Minute, 5*time.Millisecond)
	}
	shows("old")
	s.sent("news new")
	shows("new")
	interrupt()
	require.NoError(t, <-ended)
	require.Equal(t, 2, strings.Count(out.String(), "\n"))
}

func TestTimersAndTransactions(t *testing.T) {
	s, _ := durable(t)
	s.prints("timers -t later", `\ABROKER.*\n\z`)
	timer := s.sent("later x --delay 1h")
	s.prints("timers -t later", " later "+timer)
	s.prints("find --id "+timer, "rmq_sys_wheel_timer")
	kept, dropped := s.sent("orders kept -p TRAN_MSG=true -p PGROUP=shop"), s.sent("orders dropped -p TRAN_MSG=true -p PGROUP=shop")
	s.prints("transactions", kept+" open .* 0 orders shop -\n.*"+dropped)
	s.prints("transactions --limit 1", "raise --limit")
	s.fails("transactions resume "+kept, "no parked transaction")
	s.prints("transactions commit "+kept, "committed")
	s.prints("transactions rollback "+dropped, "rolled back")
	s.fails("transactions commit "+dropped, "settled already")
	s.fails("transactions commit ABC", "no transaction has the id")
	s.prints("transactions", `\ABROKER.*\n\z`)
	s.prints("tail orders", `\ABROKER.*\n.* kept\n\z`)
}

func TestTheLinesOfComposeFiles(t *testing.T) {
	s, pair := durable(t)
	s.prints("mqadmin updateTopic -n "+pair.NameserverAddr()+" -c DefaultCluster -t T -r 2 -w 2 -o true -a +message.type=DELAY", "success")
	s.prints("mqadmin updatetopic -b "+pair.BrokerAddr()+" -t U", "success")
	s.prints("mqadmin topicList", "^T\n(.*\n)*U$")
	s.prints("mqadmin topicList -c", "^a T DELAY 2 ")
	s.prints("mqadmin updateSubGroup -c DefaultCluster -g G -o true -r 3", "success")
	s.prints("groups", "^a G ")
	s.prints("mqadmin clusterList", "DefaultCluster "+pair.BrokerAddr())
	s.prints("mqadmin updateBrokerConfig -b "+pair.BrokerAddr()+" -k brokerPermission -v 4", "brokerPermission")
	s.prints("config", "^a brokerPermission 4$")
	s.fails("mqadmin queryCq -t T", "mqadmin queryCq is not built in")
	s.fails("mqadmin updateTopic -c DefaultCluster", "topic")
}

func TestCredentialsAndTLS(t *testing.T) {
	s, _ := durable(t, "authenticationEnabled=true", `initAuthenticationUser={"username":"root","password":"0123"}`, "tls.server.mode=enforcing")
	s.fails("topics", "use --tls")
	s.fails("topics --tls", "certificate")
	s.fails("topics --tls-insecure", accessKeyVariable)
	file := filepath.Join(t.TempDir(), "tools.yml")
	require.NoError(t, os.WriteFile(file, []byte("accessKey: root\r\nsecretKey: 0123\r\n"), 0o600))
	s.prints("topics create t --tls-insecure --credentials "+file, "success")
	t.Setenv(accessKeyVariable, "root")
	t.Setenv(secretKeyVariable, "wrong")
	s.fails("topics delete t --tls-insecure", "access denied")
	t.Setenv(secretKeyVariable, "0123")
	s.prints("topics delete t --tls-insecure", "deleted")
}
