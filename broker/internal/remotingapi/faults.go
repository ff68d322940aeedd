package remotingapi

import (
	"sync"
	"time"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/faults"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/remoting"
)

// slowRequests is the requests that a latency fault holds back.
type slowRequests struct {
	count, bytes int

	mu    sync.Mutex
	ready []func()
}

// faultOn returns what is to go wrong with a request. One that cannot be read is left to its handler.
func (s *session) faultOn(request *remoting.Command) faults.Effect {
	fields := request.Reader()
	switch request.RequestCode() {
	case remoting.SendMessage, remoting.SendMessageV2, remoting.SendBatchMessage:
		var send produce.Send
		if s.readSend(request, &send) == nil {
			return s.core.Faults().On(api.Send, string(send.Topic), string(send.ProducerGroup))
		}
	case remoting.PullMessage, remoting.LitePullMessage, remoting.PopMessage:
		return s.core.Faults().On(api.Receive, fields.OptionalString("topic"), fields.OptionalString("consumerGroup"))
	case remoting.EndTransaction:
		source := txn.Producer
		if fields.BoolOr("fromTransactionCheck", false) {
			source = txn.CheckBack
		}
		return s.core.FaultOnEnd(fields.Int64("commitLogOffset"), source)
	}
	return faults.Effect{}
}

// serveWithFault serves a request as far as the effect lets it.
func (s *session) serveWithFault(request *remoting.Command, effect faults.Effect) {
	switch {
	case effect.Delay > 0:
		s.holdBack(request.Clone(), effect)
	case effect.Cut:
		s.conn.Close()
	case effect.RefuseCode != 0:
		s.reply(request, remoting.NewResponse(remoting.ResponseCode(effect.RefuseCode), faults.RefusalText))
	case effect.Drop:
		s.reply(request, success())
	default:
		if effect.LoseReply {
			request.Flag |= remoting.FlagOneWay
		}
		s.serve(request)
	}
}

func (s *session) holdBack(request *remoting.Command, effect faults.Effect) {
	slow, size, delay := &s.slow, len(request.Body), effect.Delay
	if slow.count >= maxOffLoopRequests || slow.bytes+size > maxOffLoopBytes {
		if err := refusal.Busy.Errorf("too many requests are held back by a latency fault"); !s.hangsUpOn(err, routes[request.RequestCode()].essential) {
			s.reply(request, failure(err))
		}
		return
	}
	slow.count, slow.bytes, effect.Delay = slow.count+1, slow.bytes+size, 0
	s.spawn(func() {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(delay):
		}
		slow.mu.Lock()
		slow.ready = append(slow.ready, func() {
			slow.count, slow.bytes = slow.count-1, slow.bytes-size
			s.serveWithFault(request, effect)
		})
		slow.mu.Unlock()
		s.conn.Wake()
	})
}

func (s *session) serveSlowRequests() {
	if s.slow.count == 0 {
		return
	}
	s.slow.mu.Lock()
	ready := s.slow.ready
	s.slow.ready = nil
	s.slow.mu.Unlock()
	for _, serve := range ready {
		serve()
	}
}
