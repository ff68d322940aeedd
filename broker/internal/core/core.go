// Package core puts the broker's rules together over one store. Doors translate
// requests into calls on its parts, and decide nothing themselves.
package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/access"
	"github.com/rocketlet/rocketlet/broker/internal/clients"
	"github.com/rocketlet/rocketlet/broker/internal/consume"
	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/pop"
	"github.com/rocketlet/rocketlet/broker/internal/produce"
	"github.com/rocketlet/rocketlet/broker/internal/rates"
	"github.com/rocketlet/rocketlet/broker/internal/retention"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/timer"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

const (
	sweepInterval = time.Second
	// expiryInterval is how often silent clients and old locks are looked for.
	expiryInterval = 10 * time.Second
)

// Options configure Load.
type Options struct {
	Store    *store.Store
	Settings settings.Settings
	Logger   zerolog.Logger
	// Now must be the store's clock.
	Now func() time.Time
}

// Core is the parts, ready for use.
type Core struct {
	Store        *store.Store
	Now          func() time.Time
	Notices      *notices.Board
	Topics       *topics.Table
	Groups       *groups.Table
	Offsets      *groups.Offsets
	Clients      *clients.Registry
	Scheduler    *schedule.Scheduler
	Timers       *timer.Timers
	Transactions *txn.Manager
	Producers    *produce.Parts
	Consumers    *consume.Consumers
	Pops         *pop.Manager
	Retention    *retention.Sweeper
	Access       *access.Control
	Rates        *rates.Meter

	logger   zerolog.Logger
	settings atomic.Pointer[settings.Settings]
}

// Load reads the state that the store holds. Nothing fires until Run.
func Load(options Options) (c *Core, err error) {
	s := options.Store
	c = &Core{Store: s, Now: options.Now, logger: options.Logger}
	c.settings.Store(&options.Settings)
	c.Notices = notices.NewBoard(options.Logger, c.Now)
	c.Clients = clients.NewRegistry(c.Notices, c.Now)
	c.Scheduler = schedule.New(s, c.Now, options.Logger)
	if c.Topics, err = topics.Load(s, c.Settings); err != nil {
		return nil, err
	}
	if c.Groups, err = groups.Load(s, c.Settings); err != nil {
		return nil, err
	}
	if c.Offsets, err = groups.LoadOffsets(s); err != nil {
		return nil, err
	}
	locks, err := groups.LoadLocks(s)
	if err != nil {
		return nil, err
	}
	if c.Timers, err = timer.Load(s, c.Settings, c.Topics, c.Scheduler, c.Notices); err != nil {
		return nil, err
	}
	c.Transactions, err = txn.Load(txn.Parts{Store: s, Settings: c.Settings, Topics: c.Topics,
		Scheduler: c.Scheduler, Timers: c.Timers, Clients: c.Clients, Board: c.Notices})
	if err != nil {
		return nil, err
	}
	c.Producers = &produce.Parts{Store: s, Settings: c.Settings, Topics: c.Topics, Groups: c.Groups, Locks: locks,
		Clients: c.Clients, Timers: c.Timers, Transactions: c.Transactions, Space: retention.NewSpace(s, c.Settings, c.Notices)}
	c.Consumers = &consume.Consumers{Store: s, Settings: c.Settings, Topics: c.Topics, Groups: c.Groups,
		Offsets: c.Offsets, Locks: locks, Clients: c.Clients}
	if c.Pops, err = pop.Load(c.Consumers, c.Producers, c.Scheduler); err != nil {
		return nil, err
	}
	c.Retention = retention.NewSweeper(s, c.Settings, c.Now, c.Notices, c.Timers, c.Transactions)
	if c.Access, err = access.Load(s, c.Settings(), options.Logger); err != nil {
		return nil, err
	}
	c.Rates = rates.New(s, c.Topics, c.Offsets, c.Now)
	return c, c.declareTopics()
}

// Settings returns the settings in force. The caller must not change them.
func (c *Core) Settings() *settings.Settings { return c.settings.Load() }

// ChangeSettings puts a changed copy of the settings in force, unless change returns an error.
func (c *Core) ChangeSettings(change func(*settings.Settings) error) error {
	_, err := c.Store.Update(func(tx *store.Tx) error {
		changed := *c.Settings()
		if err := change(&changed); err != nil {
			return err
		}
		c.settings.Store(&changed)
		c.Topics.InstallBuiltIn(tx)
		return nil
	})
	return err
}

// Run does all that happens with the passing of time, until ctx ends.
func (c *Core) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.Scheduler.Run(ctx) })
	running.Go(func() { c.Transactions.Run(ctx) })
	running.Go(func() { Every(ctx, expiryInterval, c.expireClients) })
	running.Go(func() { Every(ctx, rates.Interval, c.Rates.Sample) })
	running.Go(func() { Every(ctx, access.ReloadInterval, c.Access.Reload) })
	var lastFailure string
	Every(ctx, sweepInterval, func() {
		c.Producers.Space.Recheck()
		if err := c.Retention.Sweep(ctx); err != nil && ctx.Err() == nil && err.Error() != lastFailure {
			lastFailure = err.Error()
			c.logger.Error().Err(err).Msg("old data cannot be deleted")
		}
	})
	running.Wait()
}

func (c *Core) expireClients() {
	c.Clients.DropSilent()
	_, _ = c.Store.Update(func(tx *store.Tx) error { // a failed store has been logged
		c.Consumers.Locks.RemoveExpired(tx, tx.Now())
		return nil
	})
}

// Every runs work once an interval, until ctx ends.
func Every(ctx context.Context, interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			work()
		}
	}
}
