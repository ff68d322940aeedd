package broker

import (
	"crypto/tls"
	"maps"
	"net/netip"

	"github.com/rocketlet/rocketlet/broker/internal/console"
	"github.com/rocketlet/rocketlet/broker/internal/control"
	"github.com/rocketlet/rocketlet/broker/internal/httpapi"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/settings"
)

// Inspector returns what reads the broker's state.
func (b *Broker) Inspector() *inspect.Inspector { return b.inspector }

// Controls returns the test controls. The HTTP API has them only in test mode.
func (b *Broker) Controls() *control.Controls { return control.New(b.core, b.inspector) }

func (b *Broker) runInspector() error {
	bound := addrPort(b.ports.main)
	b.inspector = inspect.New(b.core, b.options.Dev, func() netip.AddrPort { return b.advertiser.StoreHost(bound, netip.AddrPort{}) })
	b.background(b.inspector.Run)
	return nil
}

func (b *Broker) serveHTTP() (err error) {
	if b.ports.http == nil {
		return nil
	}
	options := httpapi.Options{Inspector: b.inspector, Settings: b.core.Settings, Access: b.core.Access, Budget: b.options.Budget, Pages: b.monitoringPages()}
	maps.Copy(options.Pages, console.Pages())
	if b.options.Dev {
		options.Controls = b.Controls()
	}
	// Where clients must use TLS, and perhaps show a certificate, so must whoever reads their messages.
	var config *tls.Config
	if b.options.Settings.TLSMode == settings.TLSEnforcing {
		if config, err = b.tls.Load(); err != nil {
			return err
		}
	}
	b.onClose(httpapi.Serve(b.ports.http, config, httpapi.NewHandler(options), b.options.Logger))
	return nil
}
