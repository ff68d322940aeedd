// Package broker is a RocketMQ broker: a store, the core's rules over it, and the doors that clients come in by.
package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/broker/internal/inspect"
	"github.com/rocketlet/rocketlet/broker/internal/registration"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Options configure Start.
type Options struct {
	Settings settings.Settings
	Logger   zerolog.Logger
	// Dev is for tests: throw-away data, no fsync, and the test controls.
	Dev bool
	// Paired means that a nameserver in this process, at NameserverAddr, asks Routes directly.
	Paired         bool
	NameserverAddr string
	// Budget caps what peers can make the process hold. By default the broker has one of its own.
	Budget *remoting.Budget
}

// Broker is a running broker.
type Broker struct {
	options      Options
	core         *core.Core
	advertiser   *registration.Advertiser
	registrar    *registration.Registrar
	pairedRoutes atomic.Pointer[RouteSource]
	tls          remoting.TLSOptions
	remoting     *remoting.Server
	inspector    *inspect.Inspector
	ports        ports
	changes      changes
	grpcStats    func() remoting.Stats
	failed       chan error

	cleanups []func() error
	close    func() error
}

// Start opens the store and the ports. Once it returns, a send would succeed.
func Start(options Options) (*Broker, error) {
	if options.Budget == nil {
		options.Budget = remoting.NewBudget(options.Settings.MaxClientBytes)
	}
	if err := options.Settings.Validate(); err != nil {
		return nil, err
	}
	b := &Broker{options: options, failed: make(chan error, 1)}
	b.close = sync.OnceValue(b.cleanUp)
	// Ports come first, so that a taken one leaves the data folder alone.
	for _, step := range []func() error{b.listen, b.openCore, b.advertise, b.runCore, b.runInspector, b.serveRemoting, b.serveGRPC, b.serveHTTP, b.serveExporter} {
		if err := step(); err != nil {
			_ = b.Close() // the first error is the one to show
			return nil, err
		}
	}
	return b, nil
}

// onClose adds a cleanup. They run newest first.
func (b *Broker) onClose(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *Broker) cleanUp() (err error) {
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// background runs work until the broker closes.
func (b *Broker) background(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	b.onClose(func() error {
		stop()
		running.Wait()
		return nil
	})
}

func (b *Broker) openCore() (err error) {
	s := &b.options.Settings
	options := store.Options{Dir: s.StorePathRootDir, SegmentSize: s.MappedFileSizeCommitLog, Logger: b.options.Logger}
	if s.FlushDiskType == settings.AsyncFlush {
		options.Durability = store.AsyncFlush
	}
	if b.options.Dev {
		if options.Dir, err = os.MkdirTemp("", "rocketlet-"); err != nil {
			return fmt.Errorf("cannot make a folder for throw-away data: %w", err)
		}
		options.Durability = store.Throwaway
		b.onClose(func() error { return os.RemoveAll(options.Dir) })
	}
	opened, err := store.Open(options)
	if err != nil {
		return err
	}
	b.onClose(opened.Close)
	changed, err := b.restoreChanges()
	if err != nil {
		return err
	}
	if b.core, err = core.Load(core.Options{Store: opened, Settings: changed, Logger: b.options.Logger, Now: time.Now}); err != nil {
		return err
	}
	return nil
}

func (b *Broker) runCore() error {
	b.background(b.core.Run)
	b.background(func(ctx context.Context) {
		select {
		case <-b.core.Store.Failed():
			b.failed <- b.core.Store.Err()
		case <-ctx.Done():
		}
	})
	return nil
}

// Failed delivers the error after which the broker acknowledges nothing more.
func (b *Broker) Failed() <-chan error { return b.failed }

// Close stops serving, and leaves the store checkpointed.
func (b *Broker) Close() error { return b.close() }
