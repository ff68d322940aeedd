package grpcapi

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

const (
	// maxSessionStreams allows for a client that knows the broker by several names, or has left a dead stream behind.
	maxSessionStreams = 4
	// What may wait for one stream. A check that does not fit is asked later.
	maxQueuedChecks     = 128
	maxQueuedCheckBytes = 1 << 20

	// Node starts to wait for its Settings only after its last route lookup, and misses an earlier
	// answer. So while a stream is young, the answer is repeated shortly after each lookup.
	repeatDelay  = 200 * time.Millisecond
	repeatWindow = time.Minute

	// messagePrefix is gRPC's header before each message.
	messagePrefix = 5
)

// telemetryStream is the way back to a client.
type telemetryStream struct {
	*call
	cancel      context.CancelFunc
	session     *session // nil until the first Settings
	answer      *mqpb.TelemetryCommand
	checks      chan []byte // encoded halves
	checkBytes  atomic.Int64
	routeLookup store.Signal
}

func (c *call) telemetry() error {
	t := &telemetryStream{call: c, checks: make(chan []byte, maxQueuedChecks), routeLookup: make(store.Signal, 1)}
	defer c.door.streams.Add(-1)
	if limit := c.core.Settings().MaxConnections; c.door.streams.Add(1) > int64(limit) {
		return t.fail(refusal.Busy.Errorf("the broker has %d Telemetry streams, which is maxConnections", limit))
	}
	if err := c.admit(Access{}); err != nil {
		return t.fail(err)
	}
	ctx, cancel := context.WithCancel(c.ctx)
	t.cancel = cancel
	defer t.detach()

	commands, ended := make(chan *inbound), make(chan error, 1)
	c.door.running.Go(func() { ended <- t.readCommands(ctx, commands) })
	return t.serve(ctx, commands, ended)
}

func (t *telemetryStream) readCommands(ctx context.Context, commands chan<- *inbound) error {
	// The connection is charged for a stream's bytes until the stream ends. Those that were read are held no longer.
	read := 0
	defer func() { t.conn.account.Charge(read) }()
	for {
		in := &inbound{message: new(mqpb.TelemetryCommand)}
		if err := t.stream.RecvMsg(in); err != nil {
			return err
		}
		read += messagePrefix + in.size
		t.conn.account.Release(messagePrefix + in.size)
		select {
		case commands <- in:
		case <-ctx.Done():
			return nil
		}
	}
}

func (t *telemetryStream) serve(ctx context.Context, commands <-chan *inbound, ended <-chan error) (err error) {
	var repeat <-chan time.Time
	var sessionEnded <-chan struct{}
	for opened := time.Now(); err == nil; {
		select {
		case in := <-commands:
			if err = t.handle(in); t.session != nil {
				sessionEnded = t.session.ctx.Done()
				t.routeLookup.Wake()
			}
		case half := <-t.checks:
			err = t.sendCheck(half)
		case <-t.routeLookup:
			if t.session.identity.Language == node && time.Since(opened) < repeatWindow {
				repeat = time.After(repeatDelay)
			}
		case <-repeat:
			err = t.write(t.answer)
		case err = <-ended:
			if errors.Is(err, io.EOF) {
				return nil
			}
		case <-sessionEnded:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (t *telemetryStream) handle(in *inbound) error {
	if in.refusal != nil {
		return t.fail(in.refusal)
	}
	offered := in.message.(*mqpb.TelemetryCommand).GetSettings()
	if offered == nil {
		return nil
	}
	if err := t.settle(offered); err != nil {
		return t.fail(err)
	}
	t.answer = &mqpb.TelemetryCommand{Status: statusOK, Command: &mqpb.TelemetryCommand_Settings{Settings: offered}}
	return t.write(t.answer)
}

// fail gives the cause three ways: some clients read a status frame, some the stream's error, and some show neither.
func (t *telemetryStream) fail(cause error) error {
	refused := statusOf(cause)
	t.door.log.Warn().Stringer("peer", t.Address).Stringer("code", refused.Code).Err(cause).Msg("a gRPC client cannot start")
	_ = t.write(&mqpb.TelemetryCommand{Status: refused}) // the stream ends either way
	code := codes.InvalidArgument
	switch refused.Code {
	case mqpb.Code_UNAUTHORIZED:
		code = codes.Unauthenticated
	case mqpb.Code_TOO_MANY_REQUESTS:
		code = codes.ResourceExhausted
	case mqpb.Code_INTERNAL_SERVER_ERROR:
		code = codes.Internal
	}
	return status.Error(code, refused.Message)
}

func (t *telemetryStream) attach() (err error) {
	if t.session != nil {
		return nil
	}
	if t.session, err = t.call.session(); err != nil {
		return err
	}
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streams = append(s.streams, t); len(s.streams) > maxSessionStreams {
		s.streams[len(s.streams)-1-maxSessionStreams].cancel()
	}
	return nil
}

func (t *telemetryStream) detach() {
	t.cancel()
	s := t.session
	if s == nil {
		return
	}
	s.mu.Lock()
	s.streams, s.seen = slices.DeleteFunc(s.streams, func(other *telemetryStream) bool { return other == t }), time.Now()
	s.mu.Unlock()
	t.conn.account.Release(int(t.checkBytes.Load()))
	if s.ctx.Err() == nil {
		_, _ = s.announce() // a failed store has been logged
	}
}

func (s *session) routeFetched() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.streams {
		t.routeLookup.Wake()
	}
}

// CheckTransaction implements clients.Peer.
func (s *session) CheckTransaction(half *message.Record) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.streams) == 0 {
		return false
	}
	t := s.streams[len(s.streams)-1]
	if !t.mayBeChecked(half.Topic) || len(t.checks) == maxQueuedChecks || t.checkBytes.Load() > maxQueuedCheckBytes {
		return false
	}
	encoded := half.Append(nil)
	t.checkBytes.Add(int64(len(encoded)))
	t.checks <- encoded
	return t.conn.account.Charge(len(encoded))
}

func (t *telemetryStream) sendCheck(encoded []byte) error {
	defer t.conn.account.Release(len(encoded))
	t.checkBytes.Add(-int64(len(encoded)))
	var half message.Record
	if _, err := half.Decode(encoded); err != nil {
		return err
	}
	m := outgoing(&half, t.storeHost())
	return t.write(&mqpb.TelemetryCommand{Status: statusOK, Command: &mqpb.TelemetryCommand_RecoverOrphanedTransactionCommand{
		RecoverOrphanedTransactionCommand: &mqpb.RecoverOrphanedTransactionCommand{Message: m, TransactionId: m.SystemProperties.MessageId}}})
}
