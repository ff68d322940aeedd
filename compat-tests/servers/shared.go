package servers

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
)

// Shared is a pair that the tests of one package use together. It starts on first use, and Main stops it.
type Shared struct {
	Options Options

	once   sync.Once
	server *Server
	err    error
}

var running sync.Map // of *Server

// Get returns the running pair.
func (s *Shared) Get(t testing.TB) *Server {
	t.Helper()
	requireKind(t, s.Options)
	s.once.Do(func() {
		if s.server, s.err = StartPair(s.Options); s.err == nil {
			running.Store(s.server, nil)
		}
	})
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.server
}

// Main is the body of a TestMain. It runs up to parallel tests at once unless -parallel is given,
// since they mostly wait, and then stops the shared pairs.
func Main(m *testing.M, parallel int) {
	_ = flag.Set("test.parallel", fmt.Sprint(parallel))
	code := m.Run()
	for key := range running.Range {
		server := key.(*Server)
		if code != 0 {
			fmt.Printf("shared %s printed:\n%s\n", server.Kind, tail(server.Logs()))
		}
		if err := server.Stop(); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}
