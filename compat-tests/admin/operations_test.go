package admin

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func TestAccountsMigratedWhileOpenOutliveTheirFile(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	file := filepath.Join(folder, "plain_acl.yml")
	require.NoError(t, os.WriteFile(file, []byte("accounts:\n- accessKey: shop\n  secretKey: shop-secret\n  topicPerms: [orders=PUB]\n"), 0o600))
	pair := servers.Pair(t, servers.Options{Kind: servers.Rocketlet, Dir: folder,
		Settings: map[string]string{"migrateAuthFromV1Enabled": "true", "topics": "orders,payroll"}})
	send := func(topic string, env ...string) (string, error) {
		return rocketlet(t, env, "send", "-n", pair.Namesrv, topic, "x")
	}
	output, err := send("payroll")
	require.NoError(t, err, output)

	require.NoError(t, pair.Terminate())
	require.NoError(t, os.Remove(file))
	delete(pair.Settings, "migrateAuthFromV1Enabled")
	pair.Settings["authenticationEnabled"], pair.Settings["authorizationEnabled"] = "true", "true"
	require.NoError(t, pair.Restart())

	shop := []string{"ROCKETLET_ACCESS_KEY=shop", "ROCKETLET_SECRET_KEY=shop-secret"}
	output, err = send("orders", shop...)
	require.NoError(t, err, output)
	output, _ = send("payroll", shop...)
	require.Contains(t, output, "no permission to Pub")
}

func TestTheExporterPortServesOnlyMetricsAndProbes(t *testing.T) {
	t.Parallel()
	ports, err := servers.ReservePorts()
	require.NoError(t, err)
	t.Cleanup(ports.Release)
	servers.Pair(t, servers.Options{Kind: servers.Rocketlet,
		Settings: map[string]string{"metricsExporterType": "PROM", "metricsPromExporterPort": fmt.Sprint(ports.Port(0))}})
	for path, want := range map[string]string{
		"/metrics": "(?s)^200 .*rocketmq_topic_number", "/livez": "^200 ok", "/readyz": "^200 ok", "/api/messages": "^404 ", "/": "^404 ",
	} {
		response, err := http.Get("http://" + ports.Address(0) + path)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Regexp(t, want, fmt.Sprintf("%d %s", response.StatusCode, body), path)
	}
}
