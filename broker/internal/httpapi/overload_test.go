package httpapi_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/standalone"
)

func request(t *testing.T, pair *standalone.Pair, path string) net.Conn {
	peer, err := net.Dial("tcp", pair.HTTPAddr())
	require.NoError(t, err)
	t.Cleanup(func() { _ = peer.Close() })
	_, err = io.WriteString(peer, "GET "+path+" HTTP/1.1\r\nHost: localhost\r\n\r\n")
	require.NoError(t, err)
	return peer
}

func TestClientsThatDoNotReadAreCutOffFirst(t *testing.T) {
	pair := standalone.ForTest(t)
	// Each byte takes six in JSON, so an answer is far more than a socket holds, and three exceed the budget.
	_, err := pair.Publish(api.Publication{Topic: "orders", Body: strings.Repeat("<", 4<<20)})
	require.NoError(t, err)
	const path = "/api/messages?topic=orders&bodyLimit=8000000"
	var unread []io.Reader
	for range 3 {
		response, err := http.ReadResponse(bufio.NewReader(request(t, pair, path)), nil)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		unread = append(unread, response.Body)
	}

	status, answer := ask(t, pair, "GET "+path, "")
	require.Equal(t, http.StatusOK, status)
	require.Greater(t, len(answer), 24<<20)
	_, err = io.Copy(io.Discard, unread[0])
	require.Error(t, err)
}

func TestWaitsLeaveRoomForOtherRequests(t *testing.T) {
	const waits = 257
	pair := standalone.ForTest(t)
	statuses := make(chan string, waits)
	for range waits {
		peer := request(t, pair, "/api/wait/messages?topic=orders&timeout=5m")
		go func() {
			line, _ := bufio.NewReader(peer).ReadString('\n')
			statuses <- line
		}()
	}
	require.Contains(t, <-statuses, "503")
	status, _ := ask(t, pair, "GET /livez", "")
	require.Equal(t, http.StatusOK, status)

	_, err := pair.Publish(api.Publication{Topic: "orders", Body: "x"})
	require.NoError(t, err)
	for range waits - 1 {
		require.Contains(t, <-statuses, "200")
	}
}
