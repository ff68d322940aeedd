package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/control"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
)

// Access is what a route does to the broker.
type Access string

// The kinds of access.
const (
	Read    Access = "read"
	Control Access = "control" // served only in test mode
)

// Route is one operation.
type Route struct {
	Method, Path string
	Name         string // its operationId
	Summary      string
	Access       Access
	// Request holds the parameters: in the JSON body of a POST, and otherwise in the query. The path's come on top.
	Request, Response reflect.Type

	call func(ctx context.Context, d *door, request any) (any, error)
}

// Scope is what a request is confined to. With neither a topic nor a group it concerns the whole broker.
type Scope struct{ Topic, Group string }

// Scope returns the topic and the group that a request names. Every route calls these parameters so.
func (Route) Scope(request any) (scope Scope) {
	for name, into := range map[string]*string{"topic": &scope.Topic, "group": &scope.Group} {
		if field, has := parameter(reflect.ValueOf(request).Elem(), name); has {
			*into = field.String()
		}
	}
	return scope
}

// nothing is the request or the response of a route that has none.
type nothing struct{}

type (
	inspector = inspect.Inspector
	controls  = control.Controls
)

// Routes is every operation of the API.
var Routes = []Route{
	read("/api/overview", "getOverview", "The broker at a glance", func(i *inspector, _ nothing) (api.Overview, error) { return i.Overview() }),
	wait("/api/messages", "listMessages", "List, search or follow messages", (*inspector).Messages),
	read("/api/messages/{id}", "getMessage", "One record, and what has become of it", (*inspector).Message),
	read("/api/messages/{id}/story", "getStory", "All that has happened to a message, across its records", (*inspector).Story),
	read("/api/transactions", "listTransactions", "Open, parked or doubted transactions, oldest first", (*inspector).Transactions),
	read("/api/transactions/{id}", "getTransaction", "One transaction, in any state, with its history", (*inspector).Transaction),
	read("/api/timers", "listTimers", "Pending delayed messages and retries, soonest first", (*inspector).Timers),
	read("/api/topics", "listTopics", "Topics, by name", (*inspector).Topics),
	read("/api/topics/{topic}", "getTopic", "One topic, with its queues and its readers", (*inspector).Topic),
	read("/api/groups", "listGroups", "Consumer groups, by name, with members and lag", (*inspector).Groups),
	read("/api/groups/{group}", "getGroup", "One consumer group, with its place in each queue", (*inspector).Group),
	read("/api/clients", "listClients", "Connected clients, oldest first", (*inspector).Clients),
	read("/api/notices", "listNotices", "Why surprising things happened, newest cause first", (*inspector).Notices),
	wait("/api/wait/messages", "waitForMessages", "Wait until matching messages are stored", (*inspector).WaitForMessages),
	wait("/api/wait/groups/{group}", "waitForGroup", "Wait until a consumer group has caught up", (*inspector).WaitForGroup),
	onAnyMember("/api/replication", "getReplication", "The replica group, with each member's role and lag", (*door).replication),
	onAnyMember("/api/openapi.json", "getOpenAPI", "This description", func(*door) (json.RawMessage, error) { return api.OpenAPI, nil }),

	post("/api/messages", "publish", "Store a message as if a producer had sent it", (*controls).Publish),
	post("/api/fast-forward", "fastForward", "Bring pending deadlines forward, and fire those that fall due",
		func(c *controls, ctx context.Context, forward api.FastForward) (nothing, error) {
			return nothing{}, c.FastForward(ctx, forward)
		}),
	post("/api/transactions/check", "checkNow", "Ask producers about open transactions now", (*controls).CheckNow),
	post("/api/transactions/{id}/commit", "commitTransaction", "Commit a transaction", (*controls).Commit),
	post("/api/transactions/{id}/rollback", "rollBackTransaction", "Roll a transaction back", (*controls).Rollback),
	post("/api/transactions/{id}/resume", "resumeTransaction", "Give a parked transaction a new round of checks", (*controls).Resume),
	controlRoute(http.MethodGet, "/api/faults", "listFaults", "Injected faults, oldest first, with their hits",
		func(c *controls, _ context.Context, _ nothing) (api.Page[api.ActiveFault], error) {
			return api.Page[api.ActiveFault]{Items: c.Faults().All()}, nil
		}),
	post("/api/faults", "injectFault", "Make requests go wrong",
		func(c *controls, _ context.Context, fault api.Fault) (api.ActiveFault, error) {
			return c.Faults().Add(fault)
		}),
	controlRoute(http.MethodDelete, "/api/faults", "clearFaults", "Clear every fault",
		func(c *controls, _ context.Context, _ nothing) (nothing, error) {
			c.Faults().Clear()
			return nothing{}, nil
		}),
	controlRoute(http.MethodDelete, "/api/faults/{id}", "clearFault", "Clear one fault",
		func(c *controls, _ context.Context, ref api.FaultRef) (nothing, error) {
			return nothing{}, c.Faults().Remove(ref.ID)
		}),
	post("/api/disconnect", "disconnect", "Cut connections now",
		func(c *controls, _ context.Context, which api.Disconnection) (api.Count, error) {
			return c.Disconnect(which), nil
		}),
	post("/api/reset", "reset", "Throw away all messages, timers, transactions, faults and notices",
		func(c *controls, ctx context.Context, _ nothing) (nothing, error) { return nothing{}, c.Reset(ctx) }),
}

func read[In, Out any](path, name, summary string, ask func(*inspector, In) (Out, error)) Route {
	return wait(path, name, summary, func(i *inspector, _ context.Context, in In) (Out, error) { return ask(i, in) })
}

func wait[In, Out any](path, name, summary string, ask func(*inspector, context.Context, In) (Out, error)) Route {
	return Route{Method: http.MethodGet, Path: path, Name: name, Summary: summary, Access: Read,
		Request: reflect.TypeFor[In](), Response: reflect.TypeFor[Out](),
		call: func(ctx context.Context, d *door, in any) (any, error) {
			if d.Inspector == nil {
				return nil, &StatusError{http.StatusServiceUnavailable, d.Replication().Refusal()}
			}
			return ask(d.Inspector, ctx, *in.(*In))
		}}
}

func onAnyMember[Out any](path, name, summary string, ask func(*door) (Out, error)) Route {
	return Route{Method: http.MethodGet, Path: path, Name: name, Summary: summary, Access: Read,
		Request: reflect.TypeFor[nothing](), Response: reflect.TypeFor[Out](),
		call: func(_ context.Context, d *door, _ any) (any, error) { return ask(d) }}
}

func (d *door) replication() (api.Replication, error) {
	if group := d.Replication(); group != nil {
		return *group, nil
	}
	return api.Replication{}, &StatusError{http.StatusNotFound, "this broker is in no replica group"}
}

func post[In, Out any](path, name, summary string, act func(*controls, context.Context, In) (Out, error)) Route {
	return controlRoute(http.MethodPost, path, name, summary, act)
}

func controlRoute[In, Out any](method, path, name, summary string, act func(*controls, context.Context, In) (Out, error)) Route {
	return Route{Method: method, Path: path, Name: name, Summary: summary, Access: Control,
		Request: reflect.TypeFor[In](), Response: reflect.TypeFor[Out](),
		call: func(ctx context.Context, d *door, in any) (any, error) { return act(d.Controls, ctx, *in.(*In)) }}
}
