package httpapi

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualNamesEveryRoute(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/http-api.md")
	require.NoError(t, err)
	for _, route := range Routes {
		require.True(t, strings.Contains(string(manual), route.Path+"`"), "docs/http-api.md lacks %s", route.Path)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("GET", "/api/messages?topic=%25DLQ%25g&limit=3&system=true&from=2030-01-02T15:04:05Z&wait=1s", "")
	f.Add("POST", "/api/messages", `{"topic":"a","queue":1,"delay":"1s","properties":{"a":"b"}}`)
	f.Add("DELETE", "/api/faults/7?id=8", "")
	f.Add("GET", "/api/topics/a%2Fb", "")
	f.Fuzz(func(t *testing.T, method, target, body string) {
		parsed, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		r := &http.Request{Method: method, URL: parsed, Body: io.NopCloser(strings.NewReader(body)), Header: http.Header{"Content-Type": {"application/json"}}}
		route, err := findRoute(httptest.NewRecorder(), r)
		var request any
		if err == nil {
			request, err = route.bind(r)
		}
		if err == nil {
			route.Scope(request)
		} else if status := statusOf(err); status/100 != 4 {
			t.Fatalf("%v gives the status %d", err, status)
		}
	})
}
