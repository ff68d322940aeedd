// Package httpapi is the door for the HTTP JSON API. It translates requests into
// calls on the inspector and the controls, and decides nothing itself.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/control"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
)

// bodyAllowance is what a request may hold besides a message body, which base64 or escapes can double.
const bodyAllowance = 256 << 10

// Options configure a handler.
type Options struct {
	// Inspector is nil on a member of a replica group that does not lead it.
	Inspector *inspect.Inspector
	// Replication returns nil for a lone broker.
	Replication func() *api.Replication
	// Controls is nil outside test mode.
	Controls *control.Controls
	Settings func() *settings.Settings
	Access   *access.Control
	Budget   *remoting.Budget
	// Pages serves what lies outside /api/, by [http.ServeMux] pattern, behind the same checks of host name and credentials.
	Pages map[string]http.Handler
}

type door struct {
	Options
	pages *http.ServeMux
}

// StatusError is an answer that has no counterpart in the core.
type StatusError struct {
	Status int
	Text   string
}

func (e *StatusError) Error() string { return e.Text }

// NewHandler returns the API.
func NewHandler(options Options) http.Handler {
	d := &door{Options: options, pages: http.NewServeMux()}
	for pattern, page := range options.Pages {
		d.pages.Handle(pattern, page)
	}
	return d
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	err := d.checkHost(r)
	if err == nil && !strings.HasPrefix(r.URL.Path, "/api/") {
		if err = d.admitToPage(w, r); err == nil {
			d.pages.ServeHTTP(w, r)
			return
		}
	}
	var response any
	if err == nil {
		response, err = d.answer(w, r)
	}
	status := http.StatusOK
	if err != nil {
		status, response = statusOf(err), api.Error{Error: err.Error()}
	} else if _, empty := response.(nothing); empty {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	d.writeJSON(w, status, response)
}

func (d *door) answer(w http.ResponseWriter, r *http.Request) (any, error) {
	if err := checkOrigin(r); err != nil {
		return nil, err
	}
	caller, err := d.identify(w, r)
	if err != nil {
		return nil, err
	}
	route, err := findRoute(w, r)
	if err != nil {
		return nil, err
	}
	if route.Access == Control && d.Controls == nil {
		return nil, &StatusError{http.StatusNotFound, fmt.Sprintf("%s %s is a test control, and exists only under --dev", route.Method, route.Path)}
	}
	r.Body = http.MaxBytesReader(w, r.Body, 2*int64(d.Settings().MaxMessageSize)+bodyAllowance)
	request, err := route.bind(r)
	if err == nil {
		err = d.authorize(caller, route, route.Scope(request))
	}
	if err != nil {
		return nil, err
	}
	return route.call(r.Context(), d, request)
}

// findRoute matches the path by segments, and sets its values on r. Unlike a ServeMux, it answers a miss in JSON and costs a start nothing.
func findRoute(w http.ResponseWriter, r *http.Request) (Route, error) {
	var allowed []string
	for _, route := range Routes {
		values, matches := matchPath(route.Path, r.URL.EscapedPath())
		if matches && route.Method == r.Method {
			for name, value := range values {
				r.SetPathValue(name, value)
			}
			return route, nil
		} else if matches {
			allowed = append(allowed, route.Method)
		}
	}
	if allowed == nil {
		return Route{}, &StatusError{http.StatusNotFound, fmt.Sprintf("there is no route %.200q: /api/openapi.json lists them", r.URL.Path)}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return Route{}, &StatusError{http.StatusMethodNotAllowed, "this path takes " + strings.Join(allowed, " or ")}
}

func matchPath(pattern, escaped string) (values map[string]string, matches bool) {
	wanted, given := strings.Split(pattern, "/"), strings.Split(escaped, "/")
	if len(wanted) != len(given) {
		return nil, false
	}
	values = map[string]string{}
	for i, segment := range wanted {
		if name := strings.Trim(segment, "{}"); name != segment && given[i] != "" {
			values[name], _ = url.PathUnescape(given[i]) // the server has parsed it already
		} else if segment != given[i] {
			return nil, false
		}
	}
	return values, true
}

var statuses = map[refusal.Kind]int{
	refusal.Forbidden:        http.StatusForbidden,
	refusal.NoTopic:          http.StatusNotFound,
	refusal.NoGroup:          http.StatusNotFound,
	refusal.NotFound:         http.StatusNotFound,
	refusal.IllegalOperation: http.StatusConflict,
	refusal.Offline:          http.StatusConflict,
	refusal.Busy:             http.StatusServiceUnavailable,
	refusal.Unavailable:      http.StatusServiceUnavailable,
}

func statusOf(err error) int {
	if own, is := errors.AsType[*StatusError](err); is {
		return own.Status
	}
	if status, mapped := statuses[refusal.KindOf(err)]; mapped {
		return status
	}
	switch _, refused := errors.AsType[*refusal.Error](err); {
	case refused:
		return http.StatusBadRequest
	case errors.Is(err, inspect.ErrTimeout):
		return http.StatusRequestTimeout
	case errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
