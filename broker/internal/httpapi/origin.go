package httpapi

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// privateSuffixes end names that nobody can register.
var privateSuffixes = []string{".localhost", ".internal", ".svc", ".cluster.local"}

// checkHost stops DNS rebinding, in which a page's own name is made to resolve to this machine. That takes
// a name in the public DNS, so addresses and the names that containers give each other are safe.
func (d *door) checkHost(r *http.Request) error {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	host = strings.ToLower(host)
	current := d.Settings()
	_, notAddress := netip.ParseAddr(host)
	if notAddress == nil || !strings.Contains(host, ".") ||
		slices.ContainsFunc(privateSuffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) }) ||
		slices.ContainsFunc(append([]string{current.BrokerIP1, current.BindAddress}, current.HTTPAllowedHosts...),
			func(allowed string) bool { return strings.EqualFold(allowed, host) }) {
		return nil
	}
	return &StatusError{http.StatusForbidden, fmt.Sprintf("the host name %.255q is not known to be this broker's: add it to httpAllowedHosts", host)}
}

// checkOrigin refuses what a browser sends for a page from anywhere else, reads included.
func checkOrigin(r *http.Request) error {
	foreign := false
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		foreign = site != "same-origin" && site != "none"
	} else if origin := r.Header.Get("Origin"); origin != "" {
		parsed, err := url.Parse(origin)
		foreign = err != nil || parsed.Host == "" || !strings.EqualFold(parsed.Host, r.Host)
	}
	if foreign {
		return &StatusError{http.StatusForbidden, "pages from another origin may not use this API"}
	}
	return nil
}
