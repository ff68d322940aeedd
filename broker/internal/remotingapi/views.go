package remotingapi

import (
	"context"
	"encoding/json"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

// view answers one of the questions that rocketlet's subcommands ask. Queries and answers are those of the HTTP API,
// which this way need no second port and no second kind of credentials.
type view func(s *session, caller access.Caller, query []byte) (any, error)

func listing[Query any](Query) access.Need { return access.OnCluster(access.Get | access.List) }

var views = map[string]view{
	"topics": instant((*inspect.Inspector).Topics, listing),
	"groups": instant((*inspect.Inspector).Groups, listing),
	"topic":  instant((*inspect.Inspector).Topic, func(q api.TopicRef) access.Need { return access.OnTopic(q.Topic, access.Get) }),
	"group":  instant((*inspect.Inspector).Group, func(q api.GroupRef) access.Need { return access.OnGroup(q.Group, access.Get) }),
	"timers": instant((*inspect.Inspector).Timers, func(q api.TimerQuery) access.Need { return access.OnMessages(q.Topic, "") }),
	"transactions": instant((*inspect.Inspector).Transactions,
		func(q api.TransactionQuery) access.Need { return access.OnMessages(q.Topic, "") }),
	"transaction": func(s *session, caller access.Caller, query []byte) (any, error) {
		var ref api.MessageRef
		if err := remoting.UnmarshalBody(query, &ref); err != nil {
			return nil, err
		}
		t, err := s.door.host.Inspector().Transaction(ref)
		if err != nil {
			return nil, err
		}
		return t, caller.Check(access.OnMessages(t.Topic, ""))
	},
	"messages": waiting((*inspect.Inspector).Messages, func(q api.MessageQuery) access.Need { return access.OnMessages(q.Topic, q.Group) }),
}

func instant[Query, Answer any](ask func(*inspect.Inspector, Query) (Answer, error), need func(Query) access.Need) view {
	return waiting(func(i *inspect.Inspector, _ context.Context, query Query) (Answer, error) { return ask(i, query) }, need)
}

func waiting[Query, Answer any](ask func(*inspect.Inspector, context.Context, Query) (Answer, error), need func(Query) access.Need) view {
	return func(s *session, caller access.Caller, text []byte) (any, error) {
		var query Query
		if err := remoting.UnmarshalBody(text, &query); err != nil {
			return nil, refusal.Invalid.Errorf("%.300v", err)
		}
		if err := caller.Check(need(query)); err != nil {
			return nil, err
		}
		return ask(s.door.host.Inspector(), s.ctx, query)
	}
}

// maxViews caps the questions in progress, each of which may hold megabytes.
const maxViews = 32

func (s *session) inspect(request *remoting.Command) (*remoting.Command, error) {
	caller, err := s.callerOf(request)
	if err != nil {
		return nil, err
	}
	view := views[string(request.Field("view"))]
	if view == nil {
		return nil, refusal.Invalid.Errorf("there is no view %.40q", request.Field("view"))
	}
	defer s.door.views.Add(-1)
	if s.door.views.Add(1) > maxViews {
		return nil, refusal.Busy.Errorf("%d operators' questions are in progress already", maxViews)
	}
	answer, err := view(s, caller, request.Body)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(answer)
	if len(body) > remoting.MaxFrameSize-4<<10 {
		return nil, refusal.Failed.Errorf("the answer has %d bytes, which no frame holds: ask for fewer items", len(body))
	}
	return success().WithBody(body), err
}
