package broker

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

func operated(t *testing.T, options Options, assignments ...string) *Broker {
	t.Helper()
	options.Settings, options.Paired = settings.Defaults(), true
	options.Settings.UseFreePorts()
	for _, assignment := range append(assignments, "minFreeDiskBytes=0") {
		key, value, _ := strings.Cut(assignment, "=")
		require.NoError(t, options.Settings.Set(key, value))
	}
	b, err := Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	return b
}

var throwAway = Options{Dev: true, Logger: zerolog.Nop()}

// user is a connection whose requests are signed with the secret NAME-secret, or not at all.
type user struct {
	*testing.T
	client *remoting.Client
}

func connectAs(t *testing.T, b *Broker, name string) user {
	client, err := remoting.Dial(t.Context(), b.Addr(), remoting.ClientOptions{Sign: remoting.SignAs(name, name+"-secret")})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return user{t, client}
}

func (u user) gets(want remoting.ResponseCode, request *remoting.Command) *remoting.Command {
	u.Helper()
	response, err := u.client.Call(u.Context(), request)
	require.NoError(u, err, request.RequestCode())
	require.Equal(u, want, response.ResponseCode(), "%s: %s", request.RequestCode(), response.Remark)
	return response
}

func requestOf(code remoting.RequestCode, body string, fields ...string) *remoting.Command {
	request := remoting.NewRequest(code).WithBody([]byte(body))
	for _, field := range fields {
		key, value, _ := strings.Cut(field, "=")
		request.With(key, value)
	}
	return request
}

func sendTo(topic, properties string) *remoting.Command {
	return requestOf(remoting.SendMessageV2, "body", "a=p", "b="+topic, "c=TBW102", "d=1", "e=0", "f=0", "g=1", "h=0", "i="+properties)
}

func pullFrom(topic, group string) *remoting.Command {
	return requestOf(remoting.PullMessage, "", "consumerGroup="+group, "topic="+topic, "queueId=0", "queueOffset=0", "maxMsgNums=1", "sysFlag=4", "subscription=*")
}

const halfProperties = "TRAN_MSG\x01true\x02PGROUP\x01p\x02"

func fetch(t *testing.T, b *Broker, name, method, path string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+b.HTTPAddr()+path, nil)
	require.NoError(t, err)
	if request.Close = true; name != "" {
		request.SetBasicAuth(name, name+"-secret")
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

// scrape leaves out the labels that name the broker.
func scrape(t *testing.T, b *Broker) string {
	status, text := fetch(t, b, "", "GET", "/metrics")
	require.Equal(t, http.StatusOK, status)
	return strings.NewReplacer(`cluster="DefaultCluster",`, "", `node_id="broker-a",node_type="broker",`, "", `node_id="broker-a",node_type="broker"`, "").Replace(text)
}

func TestMetricsShowTrafficAndBacklog(t *testing.T) {
	b := operated(t, throwAway, "brokerName=broker-a")
	u := connectAs(t, b, "")
	for _, properties := range []string{"", "", "", halfProperties, "TIMER_DELAY_SEC\x013600\x02"} {
		u.gets(remoting.Success, sendTo("orders", properties))
	}
	u.gets(remoting.Success, pullFrom("orders", "billing"))
	u.gets(remoting.Success, sendTo("soon", "TIMER_DELAY_MS\x01500\x02"))
	require.Eventually(t, func() bool { return b.serving.Load().core.Timers.Pending() == 1 }, time.Minute, 10*time.Millisecond)

	text, place := scrape(t, b), `{consumer_group="billing",is_retry="false",topic="orders"} `
	for _, line := range []string{
		`rocketmq_messages_in_total{is_system="false",topic="orders"} 5`, `rocketmq_throughput_in_total{is_system="false",topic="orders"} 20`,
		"rocketmq_messages_out_total" + place + "1", "rocketmq_consumer_lag_messages" + place + "3",
		"rocketmq_consumer_ready_messages" + place + "2", "rocketmq_consumer_inflight_messages" + place + "1",
		"rocketmq_half_messages{} 1", "rocketmq_timing_messages{} 1", "rocketlet_timer_lateness_seconds_count{} 1",
		"rocketlet_transaction_conflicts_total{} 0", `rocketlet_connections{protocol="remoting"} 1`,
		`promhttp_metric_handler_errors_total{cause="gathering"} 0`,
	} {
		require.Contains(t, text, "\n"+line+"\n")
	}
	require.Regexp(t, `\nrocketlet_transaction_oldest_open_seconds\{\} (0\.[4-9]|[1-9])`, text)
}

func TestSeriesPastTheLimitAreAddedUp(t *testing.T) {
	b := operated(t, throwAway, "brokerName=broker-a", "metricsOtelCardinalityLimit=2")
	u := connectAs(t, b, "")
	for _, topic := range []string{"a", "b", "c", "d", "e"} {
		u.gets(remoting.Success, sendTo(topic, ""))
	}
	text := scrape(t, b)
	require.Equal(t, 3, strings.Count(text, "\nrocketmq_messages_in_total{"))
	require.Contains(t, text, `rocketmq_messages_in_total{is_system="*",topic="*"} 3`)
}

func TestADrainingBrokerIsAliveButNotReady(t *testing.T) {
	b := operated(t, throwAway)
	status, _ := fetch(t, b, "", "GET", "/readyz")
	require.Equal(t, http.StatusOK, status)
	connectAs(t, b, "").gets(remoting.Success, requestOf(remoting.UpdateBrokerConfig, "brokerPermission=4"))
	status, reason := fetch(t, b, "", "GET", "/readyz")
	require.Equal(t, http.StatusServiceUnavailable, status)
	require.Contains(t, reason, "brokerPermission is 4")
	status, _ = fetch(t, b, "", "GET", "/livez")
	require.Equal(t, http.StatusOK, status)
}

func TestAChangeLastsUntilTheConfiguredValueChanges(t *testing.T) {
	folder := "storePathRootDir=" + t.TempDir()
	port := "listenPort=" + strings.TrimPrefix(quietPort(nil), "127.0.0.1:")
	b := operated(t, Options{}, folder, "maxTopics=100", port, "httpListenPort=off", "grpcServerPort=off")
	u := connectAs(t, b, "")
	u.gets(remoting.Success, requestOf(remoting.UpdateBrokerConfig, "maxTopics=200\nmaxGroups=300\nlistenPort=1234\nbrokerIP1=192.0.2.1"))
	u.gets(remoting.NoPermission, requestOf(remoting.UpdateBrokerConfig, "maxGroups=7\nflushDiskType=ASYNC_FLUSH"))
	u.gets(remoting.SystemError, requestOf(remoting.UpdateBrokerConfig, "brokerIP1=0.0.0.0"))
	listening := b.Addr()

	for _, run := range []struct {
		configured string
		want       int
	}{{"100", 200}, {"150", 150}, {"100", 100}} {
		require.NoError(t, b.Close())
		b = operated(t, Options{}, folder, "maxTopics="+run.configured, port, "namesrvListenPort=0", "httpListenPort=off", "grpcServerPort=off")
		require.Equal(t, run.want, b.serving.Load().core.Settings().MaxTopics)
		require.Equal(t, 300, b.serving.Load().core.Settings().MaxGroups)
		require.Equal(t, listening, b.Addr())
		require.Equal(t, "192.0.2.1:1234", b.Routes().Address(addrPort(b.ports.main), addrPort(b.ports.main)))
	}

	require.NoError(t, b.Close())
	require.NoError(t, os.WriteFile(b.changesFile(), []byte("{"), 0o600))
	_, err := Start(b.options)
	require.ErrorContains(t, err, "changed.json holds the changes of updateBrokerConfig")
}
