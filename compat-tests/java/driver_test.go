package java

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// driver does what the scenarios of one JVM ask for through Driver.java.
type driver struct {
	started sync.Map // owned servers, by a nameserver's address or a lone broker's name
	logs    sync.Map // what the stopped ones printed
}

type owned struct {
	*servers.Server
	owner string
}

// startDriver returns the driver's URL.
func startDriver(t *testing.T, shared *servers.Server) string {
	d := &driver{}
	t.Cleanup(func() { d.finish(t) })
	mux := http.NewServeMux()
	for name, action := range map[string]func(url.Values) (string, error){
		"differs":       differs,
		"start-pair":    d.startPair,
		"start-cluster": d.startCluster,
		"kill":          d.onServer(func(s *servers.Server) error { s.Kill(); return nil }),
		"restart":       d.onServer((*servers.Server).Restart),
		"stop":          d.stop,
		"go-send":       goClient{shared.Namesrv}.send,
		"go-consume":    goClient{shared.Namesrv}.consume,
	} {
		mux.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
			answer, err := "", r.ParseForm()
			if err == nil {
				answer, err = action(r.Form)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			_, _ = io.WriteString(w, answer)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func differs(form url.Values) (string, error) {
	all := differences.All()
	i := slices.IndexFunc(all, func(d differences.Difference) bool { return d.ID == form.Get("name") })
	if i < 0 {
		return "", fmt.Errorf("no difference %q is declared", form.Get("name"))
	}
	return strconv.FormatBool(differences.Expect(all[i], servers.Target(), true, false)), nil
}

func (d *driver) startPair(form url.Values) (string, error) {
	options := serverOptions()
	// Undecided transactions must outlast a slow kill and restart.
	options.Settings["transactionCheckMax"] = "1000"
	if mode := form.Get("tls"); mode != "" {
		// Apache reads the mode from its command line.
		options.Settings["tls.server.mode"], options.JVMFlags = mode, []string{"-Dtls.server.mode=" + mode}
	}
	pair, err := servers.StartPair(options)
	if err != nil {
		return "", err
	}
	d.keep(form, pair.Namesrv, pair)
	return pair.Namesrv, nil
}

// startCluster starts broker-a and broker-b under two nameservers.
func (d *driver) startCluster(form url.Values) (string, error) {
	var namesrvs []string
	for range 2 {
		namesrv, err := servers.StartNameserver(servers.Options{})
		if err != nil {
			return "", err
		}
		d.keep(form, namesrv.Namesrv, namesrv)
		namesrvs = append(namesrvs, namesrv.Namesrv)
	}
	for _, name := range []string{"broker-a", "broker-b"} {
		broker, err := servers.StartBroker(servers.Options{Namesrvs: namesrvs, Settings: map[string]string{"brokerName": name}})
		if err != nil {
			return "", err
		}
		d.keep(form, name, broker)
	}
	return strings.Join(namesrvs, ";"), nil
}

// keep notes a server under a name, for the scenario that asked for it.
func (d *driver) keep(form url.Values, name string, server *servers.Server) {
	d.started.Store(name, owned{server, form.Get("owner")})
}

func (d *driver) onServer(act func(*servers.Server) error) func(url.Values) (string, error) {
	return func(form url.Values) (string, error) {
		server, ok := d.started.Load(form.Get("server"))
		if !ok {
			return "", fmt.Errorf("no server %q was started", form.Get("server"))
		}
		return "", act(server.(owned).Server)
	}
}

// stop ends the servers of one scenario, or all that are left if the form names none.
func (d *driver) stop(form url.Values) (string, error) {
	var errs []error
	for name, value := range d.started.Range {
		if server := value.(owned); !form.Has("owner") || server.owner == form.Get("owner") {
			d.started.Delete(name)
			d.logs.Store(name, server.Logs())
			errs = append(errs, server.Stop())
		}
	}
	return "", errors.Join(errs...)
}

func (d *driver) finish(t *testing.T) {
	if _, err := d.stop(nil); err != nil {
		t.Error(err)
	}
	if t.Failed() {
		for name, logs := range d.logs.Range {
			t.Logf("%s printed:\n%s", name, logs)
		}
	}
}
