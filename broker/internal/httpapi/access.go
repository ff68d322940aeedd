package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
)

// The pages for monitoring.
const (
	MetricsPath = "/metrics"
	LivePath    = "/livez"
	ReadyPath   = "/readyz"
)

// rule says what a route needs under access control.
type rule func(access.Caller, Scope) error

func onCluster(caller access.Caller, _ Scope) error {
	return caller.Check(access.OnCluster(access.Get | access.List))
}

func onMessages(caller access.Caller, scope Scope) error {
	return caller.Check(access.OnMessages(scope.Topic, scope.Group))
}

// onBacklog ignores the group, which is a producer's.
func onBacklog(caller access.Caller, scope Scope) error {
	return caller.Check(access.OnMessages(scope.Topic, ""))
}

func onGroup(caller access.Caller, scope Scope) error {
	return caller.Check(access.OnGroup(scope.Group, access.Get))
}

// rules has an entry for each route that reads, by name. The test controls are for super users.
var rules = map[string]rule{
	"getOverview": onCluster, "listTopics": onCluster, "listGroups": onCluster, "listClients": onCluster, "listNotices": onCluster, "getReplication": onCluster,
	"listMessages": onMessages, "waitForMessages": onMessages, "getMessage": onMessages, "getStory": onMessages,
	"listTransactions": onBacklog, "getTransaction": onBacklog, "listTimers": onBacklog,
	"getGroup": onGroup, "waitForGroup": onGroup,
	"getTopic": func(caller access.Caller, scope Scope) error {
		return caller.Check(access.OnTopic(scope.Topic, access.Get))
	},
	"getOpenAPI": func(caller access.Caller, _ Scope) error { return caller.Check() },
}

// identify reads basic authentication, whose name and password are the access key and its secret.
func (d *door) identify(w http.ResponseWriter, r *http.Request) (access.Caller, error) {
	name, password, _ := r.BasicAuth()
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // without an address, no policy that names sources matches
	caller, err := d.Access.Identify(name, peer.Addr(), func(secret string) bool {
		given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(secret))
		return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
	})
	if err != nil {
		w.Header().Set("WWW-Authenticate", `Basic realm="Rocketlet", charset="UTF-8"`)
		return caller, &StatusError{http.StatusUnauthorized, err.Error()}
	}
	return caller, nil
}

// authorize refuses a route without a rule to all, unless access control is off.
func (d *door) authorize(caller access.Caller, route Route, scope Scope) error {
	if !d.Access.Enabled() || route.Access == Control {
		return caller.CheckSuper()
	}
	if rule := rules[route.Name]; rule != nil {
		return rule(caller, scope)
	}
	return refusal.Forbidden.Errorf("access denied: no rule allows %s", route.Name)
}

// admitToPage lets anybody probe. The console's pages hold no data, so any user may load them.
func (d *door) admitToPage(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Path == LivePath || r.URL.Path == ReadyPath {
		return nil
	}
	caller, err := d.identify(w, r)
	if err == nil && r.URL.Path == MetricsPath {
		err = onCluster(caller, Scope{})
	}
	return err
}
