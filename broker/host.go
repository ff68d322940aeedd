package broker

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/control"
	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/broker/internal/metrics"
	"github.com/rocketlet/rocketlet/broker/internal/remotingapi"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/store"
)

// host is the core and its doors: a lone broker's for as long as it runs, and a member's for as long as it leads.
type host struct {
	*Broker
	term      uint64
	core      *core.Core
	inspector *inspect.Inspector
	remoting  *remoting.Server
	grpcStats func() remoting.Stats

	lifetime
}

func (h *host) load(s *store.Store) (err error) {
	if h.core, err = core.Load(core.Options{Store: s, Settings: *h.settings.Load(), Logger: h.options.Logger, Now: time.Now}); err != nil {
		return err
	}
	bound := addrPort(h.ports.main)
	storeHost := func() netip.AddrPort { return h.advertiser.StoreHost(bound, netip.AddrPort{}) }
	h.core.Pops.Host = storeHost
	h.inspector = inspect.New(h.core, h.options.Dev, storeHost)
	h.serving.Store(h)
	return nil
}

func (h *host) serve() error {
	h.background(h.core.Run)
	h.background(h.inspector.Run)
	h.background(h.announceTopics)
	return h.begin(h.openRemoting, h.openGRPC, h.openHTTP)
}

func (h *host) openRemoting() (err error) {
	door := remotingapi.New(h.core, h, h.options.Logger)
	h.onEnd(door.Close)
	h.remoting, err = h.serveRemoting(&h.lifetime, door.Open)
	return err
}

func (h *host) openHTTP() error {
	options := h.httpOptions(h.core.Access)
	if options.Inspector = h.inspector; h.options.Dev {
		options.Controls = h.Controls()
	}
	return h.serveHTTP(&h.lifetime, options, metrics.Sources{Core: h.core, Inspector: h.inspector, Doors: h.doorStats}, h.core.Alive, h.Ready)
}

func (h *host) doorStats() []metrics.Door {
	doors := []metrics.Door{doorStats("remoting", h.remoting.Stats())}
	if h.grpcStats != nil {
		doors = append(doors, doorStats("grpc", h.grpcStats()))
	}
	return doors
}

func (h *host) announceTopics(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.core.Topics.Changed():
			h.registrar.Changed()
		}
	}
}

func (h *host) StoreHost(local, remote netip.AddrPort) netip.AddrPort {
	return h.advertiser.StoreHost(local, remote)
}

// Ready returns why clients could not find the broker or send to it now, or nil.
func (h *host) Ready() error {
	if !h.options.Paired && !h.registrar.Registered() {
		return errors.New("the broker is not registered with any nameserver")
	}
	return h.core.Ready()
}

func (h *host) Inspector() *inspect.Inspector { return h.inspector }

// Inspector returns what reads a lone broker's state.
func (b *Broker) Inspector() *inspect.Inspector { return b.serving.Load().inspector }

// Controls returns a lone broker's test controls. The HTTP API has them only in test mode.
func (b *Broker) Controls() *control.Controls {
	h := b.serving.Load()
	return control.New(h.core, h.inspector)
}

// NameserverGuard returns what a nameserver in this process must ask before a change, or nil with access control off.
func (b *Broker) NameserverGuard() func(*remoting.Conn, *remoting.Command) error {
	if users := b.serving.Load().core.Access; users.Enabled() {
		return remotingapi.NameserverGuard(users)
	}
	return nil
}
