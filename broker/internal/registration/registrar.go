// Package registration makes a broker findable: it keeps the broker registered with its nameservers, and decides which address
// each client is told.
package registration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/remoting"
)

// The defaults of [Options].
const (
	DefaultInterval = 30 * time.Second
	DefaultTimeout  = 3 * time.Second
)

// Identity is a broker's place in a cluster.
type Identity struct {
	Cluster, Name string
	// ID is 0 for a master.
	ID int64
	// Epoch rises with each change of master. Nameservers do not let a broker displace one with a higher epoch.
	Epoch int64
}

// Broker is what gets registered. Its methods are called concurrently. Call [Registrar.Changed] when any of their results changes.
type Broker interface {
	Identity() Identity
	// Address returns the host:port to register, given this end of the connection to a nameserver.
	Address(local netip.AddrPort) string
	// Topics returns all topics. Apache's nameserver refuses a broker that has exactly one.
	Topics() []remoting.TopicConfig
}

// Options configures a [Registrar].
type Options struct {
	// Nameservers are host:port addresses, resolved again for each connection.
	Nameservers []string
	Broker      Broker
	Logger      zerolog.Logger
	// Interval is the time between registrations when nothing changes.
	Interval time.Duration
	// Timeout bounds connecting, and each request.
	Timeout time.Duration
	// Client has the TLS configuration and the signing hook, if any.
	Client remoting.ClientOptions
}

// Registrar keeps a broker registered with each of its nameservers, independently of the others.
type Registrar struct {
	options Options
	started time.Time
	links   []*link
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	generation int64         // counts changes, from 1
	progress   chan struct{} // closed and replaced after each attempt
}

// Start begins registering in the background.
func Start(options Options) *Registrar {
	options.Interval = cmp.Or(options.Interval, DefaultInterval)
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	r := &Registrar{options: options, started: time.Now(), generation: 1, progress: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for _, address := range slices.Compact(slices.Sorted(slices.Values(options.Nameservers))) {
		r.links = append(r.links, &link{registrar: r, address: address, changed: make(chan struct{}, 1)})
	}
	for _, l := range r.links {
		r.running.Go(l.run)
	}
	return r
}

// Changed has the broker registered again at once. It does not block, and changes made in quick succession share a registration.
func (r *Registrar) Changed() {
	r.mu.Lock()
	r.generation++
	r.mu.Unlock()
	for _, l := range r.links {
		select {
		case l.changed <- struct{}{}:
		default:
		}
	}
}

// Sync waits until every change reported so far has reached each nameserver that is up. It fails if there are nameservers
// and none is.
func (r *Registrar) Sync(ctx context.Context) error { return r.wait(ctx, false) }

// WaitRegistered is Sync, but goes on waiting while no nameserver is up.
func (r *Registrar) WaitRegistered(ctx context.Context) error { return r.wait(ctx, true) }

func (r *Registrar) wait(ctx context.Context, outlastFailures bool) error {
	wanted := r.currentGeneration()
	for {
		progress, pending, failure := r.status(wanted)
		if !pending && (failure == nil || !outlastFailures) {
			return failure
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return errors.Join(ctx.Err(), failure)
		case <-r.ctx.Done():
			return remoting.ErrClosed
		}
	}
}

// status reports whether a working nameserver still lacks a generation, and the causes if none is working.
func (r *Registrar) status(generation int64) (progress <-chan struct{}, pending bool, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var failures []error
	for _, l := range r.links {
		if l.failure != nil {
			failures = append(failures, fmt.Errorf("registering with %s: %w", l.address, l.failure))
		} else if l.registered < generation {
			pending = true
		}
	}
	if len(failures) == len(r.links) {
		failure = errors.Join(failures...)
	}
	return r.progress, pending, failure
}

func (r *Registrar) currentGeneration() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.generation
}

// Close unregisters the broker and closes the connections.
func (r *Registrar) Close() {
	r.cancel()
	r.running.Wait()
}
