package httpapi_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/httpapi"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/standalone"
)

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// ask sends "METHOD path", with headers as name and value in turn.
func ask(t *testing.T, pair *standalone.Pair, line, body string, headers ...string) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, "http://"+pair.HTTPAddr()+path, strings.NewReader(body))
	require.NoError(t, err)
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Empty(t, response.Header.Get("Access-Control-Allow-Origin"))
	require.Equal(t, "nosniff", response.Header.Get("X-Content-Type-Options"))
	return response.StatusCode, string(answer)
}

// line fills a route's path with names that TestEveryRouteAnswersAsTheOpenAPIFileSays makes.
func line(route httpapi.Route) string {
	id := map[string]string{"clearFault": "1", "rollBackTransaction": "b", "resumeTransaction": "c"}[route.Name]
	if id == "" {
		id = "a"
	}
	return route.Method + " " + strings.NewReplacer("{id}", id, "{topic}", "orders", "{group}", "readers").Replace(route.Path)
}

func TestEveryRouteAnswersAsTheOpenAPIFileSays(t *testing.T) {
	description, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	require.NoError(t, err)
	require.NoError(t, description.Validate(t.Context()))
	bodies := map[string]string{"publish": `{"topic":"orders","bodyBase64":"/w=="}`, "fastForward": `{"by":"1s"}`,
		"injectFault": `{"kind":"latency","delay":"1s"}`, "checkNow": `{"group":"none"}`}

	for _, route := range httpapi.Routes {
		t.Run(route.Name, func(t *testing.T) {
			pair := busyPair(t)
			status, answer := ask(t, pair, line(route), bodies[route.Name])
			if route.Name == "getReplication" {
				require.Equal(t, http.StatusNotFound, status, "a pair is in no group")
				return
			}
			response := description.Paths.Value(route.Path).GetOperation(route.Method).Responses.Status(status)
			require.NotNil(t, response, "%d %s", status, answer)
			if status != http.StatusNoContent {
				var decoded any
				require.NoError(t, json.Unmarshal([]byte(answer), &decoded))
				require.NoError(t, response.Value.Content["application/json"].Schema.Value.VisitJSON(decoded))
				require.NotContains(t, answer, `"items":[]`, "an empty list shows nothing of its schema")
			}
		})
	}
}

// busyPair has something in every list.
func busyPair(t *testing.T) *standalone.Pair {
	pair := standalone.ForTest(t, "transactionCheckMax=0", "transactionTimeOut=1h")
	publish := func(p api.Publication) {
		p.Body = "x"
		_, err := pair.Publish(p)
		require.NoError(t, err)
	}
	for _, id := range []string{"c", "b", "a"} {
		publish(api.Publication{Topic: "orders", TransactionGroup: "shop", Properties: map[string]string{"UNIQ_KEY": id}})
		if id == "c" {
			require.NoError(t, pair.FastForward(time.Hour))
		}
	}
	publish(api.Publication{Topic: "audit", Tag: "t", Keys: []string{"k"}})
	publish(api.Publication{Topic: "orders", DelayLevel: 99})
	require.NoError(t, pair.Inject(api.Fault{Kind: api.LoseReply}))
	consumer, err := remoting.Dial(t.Context(), pair.BrokerAddr(), remoting.ClientOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = consumer.Close() })
	_, err = consumer.Call(t.Context(), remoting.NewRequest(remoting.Heartbeat).WithBody([]byte(
		`{"clientID":"one","consumerDataSet":[{"groupName":"readers","subscriptionDataSet":[{"topic":"orders","subString":"*"}]}]}`)))
	require.NoError(t, err)
	return pair
}

func TestWithoutDevTheAPIOnlyReads(t *testing.T) {
	options, err := standalone.DevOptions("storePathRootDir=" + t.TempDir())
	require.NoError(t, err)
	options.Dev = false
	pair, err := standalone.Start(options)
	require.NoError(t, err)
	defer func() { require.NoError(t, pair.Close()) }()
	for _, route := range httpapi.Routes {
		require.True(t, route.Method == http.MethodGet || route.Access == httpapi.Control, route.Name)
		_, answer := ask(t, pair, line(route)+"?timeout=1ms", "")
		require.Equal(t, route.Access == httpapi.Control, strings.Contains(answer, "exists only under --dev"), "%s: %s", route.Name, answer)
	}
}

func TestOtherOriginsCanNeitherReadNorChange(t *testing.T) {
	pair := busyPair(t)
	for _, route := range httpapi.Routes {
		for _, headers := range [][]string{
			{"Origin", "https://pages.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
			{"Host", "rebound.example:10913", "Origin", "http://rebound.example:10913"}, {"Host", "localhost.example"}, {"Host", "example."},
		} {
			status, _ := ask(t, pair, line(route), "", headers...)
			require.Equal(t, http.StatusForbidden, status, "%s %v", route.Name, headers)
		}
	}
	for _, form := range []string{"text/plain", "application/x-www-form-urlencoded", "multipart/form-data"} {
		for _, body := range []string{"", "{}"} {
			status, _ := ask(t, pair, "POST /api/reset", body, "Content-Type", form)
			require.Equal(t, http.StatusUnsupportedMediaType, status)
		}
	}
	require.Len(t, pair.Faults(), 1)
}

func TestContainersAndTheConsoleAreLetIn(t *testing.T) {
	pair := standalone.ForTest(t, "httpAllowedHosts=mq.example, MQ.ci")
	for _, host := range []string{"rocketmq:10913", "broker_1", "localhost:1", "[::1]:1", "[::1]", "192.0.2.1:1", "host.docker.internal:1", "mq.ci.svc.cluster.local", "mq.ci:1"} {
		for _, headers := range [][]string{{"Host", host}, {"Host", host, "Origin", "http://" + host}, {"Host", host, "Sec-Fetch-Site", "same-origin"}} {
			status, answer := ask(t, pair, "POST /api/reset", "", headers...)
			require.Equal(t, http.StatusNoContent, status, "%v: %s", headers, answer)
		}
	}
}

func TestABadRequestGetsItsCause(t *testing.T) {
	pair := standalone.ForTest(t, "maxMessageSize=1024")
	for _, c := range []struct {
		line, body string
		status     int
		cause      string
	}{
		{"GET /api/message", "", 404, "no route"},
		{"PUT /api/faults", "", 405, "GET or POST or DELETE"},
		{"GET /api/messages?topik=a", "", 400, "not a parameter"},
		{"GET /api/messages?topic=a&topic=b", "", 400, "more than once"},
		{"GET /api/messages?topic=%RETRY%g", "", 400, "write % as %25"},
		{"GET /api/messages?topic=a+b", "", 400, "illegal characters"},
		{"GET /api/messages?limit=ten", "", 400, "whole number"},
		{"GET /api/messages?limit=1001", "", 400, "up to 1000"},
		{"GET /api/messages?cursor=-1", "", 400, "cursor"},
		{"GET /api/messages?from=yesterday", "", 400, "from:"},
		{"GET /api/messages?order=up", "", 400, "newest or oldest"},
		{"GET /api/messages?wait=1s", "", 400, "order=oldest"},
		{"GET /api/messages?group=g", "", 400, "deadLetters"},
		{"GET /api/messages/7F00000100002A9FFFFFFFFFFFFFFFFF", "", 404, "no stored message"},
		{"GET /api/timers?cursor=x", "", 400, "cursor"},
		{"GET /api/transactions?state=committed", "", 400, "open, parked or doubted"},
		{"GET /api/topics/%25DLQ%25g", "", 404, "%DLQ%g"},
		{"GET /api/groups/none", "", 404, "does not exist"},
		{"GET /api/wait/messages?topic=none&timeout=1ms", "", 408, "none does not exist"},
		{"GET /api/wait/messages?timeout=1h", "", 400, "up to 5m"},
		{"GET /api/wait/groups/none?timeout=1ms", "", 408, "has not subscribed"},
		{"POST /api/fast-forward", `{"by":7200}`, 400, "by cannot be a JSON number"},
		{"POST /api/fast-forward", `{"by":"2 hours"}`, 400, "not a duration"},
		{"POST /api/fast-forward", `{"by":"-1h"}`, 400, "at least 1ms"},
		{"POST /api/fast-forward", `{"by":"1h"} {}`, 400, "more follows"},
		{"POST /api/fast-forward", `{"by":"1h"`, 400, "cannot be read"},
		{"POST /api/fast-forward?by=1h", "", 400, "JSON body"},
		{"POST /api/reset", `{"topic":"a"}`, 400, "unknown field"},
		{"POST /api/messages", `{"topic":"a"}`, 400, "body is empty"},
		{"POST /api/messages", `{"body":"x"}`, 400, "blank"},
		{"POST /api/messages", `{"topic":"a","body":"x","tag":"t\u0002DELAY\u00011"}`, 400, "U+0001"},
		{"POST /api/messages", `{"topic":"a","body":"x","delay":"1s","delayLevel":1}`, 400, "at most one"},
		{"POST /api/messages", `{"topic":"SCHEDULE_TOPIC_XXXX","body":"x"}`, 403, "system topic"},
		{"POST /api/messages", `{"topic":"a","body":"` + strings.Repeat("x", 1025) + `"}`, 400, "maxMessageSize"},
		{"POST /api/messages", `{"topic":"a","body":"` + strings.Repeat("x", 260<<10) + `"}`, 413, "limit"},
		{"POST /api/faults", `{"kind":"explode"}`, 400, "want refuse-send"},
		{"POST /api/faults", `{"kind":"latency"}`, 400, "needs one"},
		{"POST /api/faults", `{"kind":"lose-reply","on":"receive"}`, 400, "always hits send"},
		{"DELETE /api/faults/9", "", 404, "no fault"},
		{"POST /api/transactions/x/commit", "", 404, "no transaction"},
	} {
		status, answer := ask(t, pair, c.line, c.body)
		require.Equal(t, c.status, status, "%s: %s", c.line, answer)
		require.Contains(t, answer, c.cause, c.line)
	}
}

func TestEnforcedTLSCoversTheAPI(t *testing.T) {
	pair := standalone.ForTest(t, "tls.server.mode=enforcing")
	for scheme, status := range map[string]int{"https": http.StatusOK, "http": http.StatusBadRequest} {
		response, err := client.Get(scheme + "://" + pair.HTTPAddr() + "/api/overview")
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, status, response.StatusCode)
	}
}

func TestCloseEndsWaitsAndSilentConnections(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	pair := standalone.ForTest(t)
	var peers []net.Conn
	for _, sent := range []string{"", "GET /api/over", "GET /api/wait/messages?timeout=5m HTTP/1.1\r\nHost: localhost\r\n\r\n"} {
		peer, err := net.Dial("tcp", pair.HTTPAddr())
		require.NoError(t, err)
		defer func() { _ = peer.Close() }()
		_, err = io.WriteString(peer, sent)
		require.NoError(t, err)
		peers = append(peers, peer)
	}
	ask(t, pair, "GET /api/overview", "")
	waited := make(chan error)
	go func() {
		_, err := pair.WaitForMessages(api.MessageWait{Timeout: api.Duration(5 * time.Minute)})
		waited <- err
	}()
	require.NoError(t, pair.Close())
	require.ErrorContains(t, <-waited, "closed")
	for _, peer := range peers {
		require.NoError(t, peer.SetDeadline(time.Now().Add(5*time.Second)))
		_, err := io.Copy(new(bytes.Buffer), peer)
		timeout, _ := errors.AsType[net.Error](err)
		require.False(t, timeout != nil && timeout.Timeout())
	}
}
