package httpapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"github.com/rocketlet/rocketlet/broker/internal/inspect"
)

const (
	maxConnections = 512
	maxHeaderBytes = 32 << 10

	headerTimeout = 10 * time.Second
	bodyTimeout   = 30 * time.Second
	idleTimeout   = time.Minute
	answerTimeout = inspect.MaxWait + time.Minute
)

// Serve serves a handler, over TLS if config is set, until the returned function is called. That waits for every request to end.
func Serve(listener net.Listener, config *tls.Config, handler http.Handler, logger zerolog.Logger) (stop func() error) {
	if listener = netutil.LimitListener(listener, maxConnections); config != nil {
		listener = tls.NewListener(listener, config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ErrorLog: log.New(serverLog{logger}, "", 0),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, WriteTimeout: answerTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				running.Add(1)
			case http.StateClosed, http.StateHijacked:
				running.Done()
			}
		},
	}
	running.Go(func() { _ = server.Serve(listener) }) // it returns only once it is closed
	return func() error {
		defer running.Wait()
		cancel()
		return server.Close()
	}
}

// serverLog takes what net/http has to say: panics, and peers that fail a handshake.
type serverLog struct{ logger zerolog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	level := zerolog.DebugLevel
	if bytes.Contains(line, []byte("panic")) {
		level = zerolog.ErrorLevel
	}
	l.logger.WithLevel(level).Msg(string(bytes.TrimSpace(line)))
	return len(line), nil
}
