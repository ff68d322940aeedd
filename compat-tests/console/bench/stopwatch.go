package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

// stopwatch stands between the browser and the broker, and times each API request until its last byte.
type stopwatch struct {
	proxy *httputil.ReverseProxy

	mu       sync.Mutex
	view     string
	times    map[string][]time.Duration // by view
	failures []error
}

func newStopwatch(broker string) *stopwatch {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: broker})
	return &stopwatch{proxy: proxy, times: map[string][]time.Duration{}}
}

func (s *stopwatch) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		s.proxy.ServeHTTP(w, r)
		return
	}
	s.mu.Lock()
	view := s.view
	s.mu.Unlock()
	if r.URL.Path == "/api/overview" {
		view = "overview" // every view asks for it, for the sidebar
	}
	answer, began := httptest.NewRecorder(), time.Now()
	s.proxy.ServeHTTP(answer, r.WithContext(context.WithoutCancel(r.Context()))) // a slow request counts even if the browser has moved on
	s.mu.Lock()
	s.times[view] = append(s.times[view], time.Since(began))
	if answer.Code != http.StatusOK {
		s.failures = append(s.failures, fmt.Errorf("%s: %d %s", r.URL, answer.Code, answer.Body))
	}
	s.mu.Unlock()
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // it fails only if the browser has left
}

// begin counts the requests that follow towards a view.
func (s *stopwatch) begin(view string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = view
}

// results fails if the broker refused anything.
func (s *stopwatch) results() (map[string][]time.Duration, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.times), errors.Join(s.failures...)
}
