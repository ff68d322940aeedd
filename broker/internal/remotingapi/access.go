package remotingapi

import (
	"sync/atomic"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// guard is a connection's state for access control. It exists only when that is on.
type guard struct {
	signer remoting.Signer
	// latest is who made the last request, for what the broker pushes. It is read from any goroutine.
	latest atomic.Pointer[access.Caller]
	// allowedTopic spares a run of sends by the latest caller the search of its policy.
	allowedTopic string
}

// admit refuses a request that its signer may not make. A code without a rule is refused to all.
func (s *session) admit(request *remoting.Command) error {
	code := request.RequestCode()
	rule, ruled := rules[code]
	if _, served := routes[code]; !served || rule.open {
		return nil
	}
	if !ruled {
		return refusal.Forbidden.Errorf("access denied: no rule allows %s", code)
	}
	caller, err := s.identify(request)
	if err != nil {
		return err
	}
	if latest := s.guard.latest.Load(); latest == nil || *latest != caller {
		s.guard.latest.Store(new(caller))
		s.guard.allowedTopic = ""
	}
	if caller.IsSuper() {
		return nil
	}
	return rule.check(s, caller, request)
}

func (s *session) identify(request *remoting.Command) (access.Caller, error) {
	return identify(s.core.Access, &s.guard.signer, s.conn, request)
}

func identify(control *access.Control, signer *remoting.Signer, conn *remoting.Conn, request *remoting.Command) (access.Caller, error) {
	return control.Identify(string(request.Field(remoting.AccessKeyField)), conn.RemoteAddr().Addr(),
		func(secret string) bool { return signer.Verify(request, secret) })
}

// callerOf serves handlers, on or off the loop, that learn only from the store what a request touches.
func (s *session) callerOf(request *remoting.Command) (access.Caller, error) {
	return identify(s.core.Access, new(remoting.Signer), s.conn, request)
}

// checkRecord refuses a record that the caller could not have consumed, since any offset can be guessed.
func (s *session) checkRecord(request *remoting.Command, r *message.Record, actions access.Action) error {
	if !s.core.Access.Enabled() {
		return nil
	}
	caller, err := s.callerOf(request)
	if err != nil {
		return err
	}
	return caller.Check(access.OnRecord(r, actions))
}

// mayBeChecked keeps a half's body from a client that joined the producer group but may not publish to its topic.
func (s *session) mayBeChecked(half *message.Record) bool {
	if s.guard == nil {
		return true
	}
	latest := s.guard.latest.Load()
	return latest != nil && latest.Again().May(access.OnTopic(string(half.Topic), access.Pub))
}

// NameserverGuard judges the requests that would change a nameserver in this process.
func NameserverGuard(control *access.Control) func(*remoting.Conn, *remoting.Command) error {
	return func(conn *remoting.Conn, request *remoting.Command) error {
		caller, err := identify(control, new(remoting.Signer), conn, request)
		if err != nil {
			return err
		}
		if topic := string(request.Field("topic")); request.RequestCode() == remoting.DeleteTopicInNamesrv {
			if group, isDeadLetter := topics.DeadLetterGroup(topic); isDeadLetter && caller.May(access.OnGroup(group, access.Delete)) {
				return nil
			}
			return caller.Check(access.OnTopic(topic, access.Delete))
		}
		return caller.Check(access.OnCluster(access.Update))
	}
}
