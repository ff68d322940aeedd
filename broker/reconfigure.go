package broker

import (
	"context"
	"maps"
	"slices"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/registration"
	"github.com/rocketlet/rocketlet/settings"
)

// Reconfigure applies the changes that are safe while running, or none of them, and keeps them for the next start. A new
// brokerIP1 or listenPort changes what is advertised, while the socket stays put.
func (b *Broker) Reconfigure(ctx context.Context, changes map[string]string) error {
	b.changes.mu.Lock()
	defer b.changes.mu.Unlock()
	keys, changed := slices.Sorted(maps.Keys(changes)), *b.settings.Load()
	apply := func(s *settings.Settings) error {
		for _, key := range keys {
			if err := changeLive(s, key, changes[key]); err != nil {
				return err
			}
		}
		if s.ListenPort == 0 {
			return refusal.Invalid.Errorf("listenPort=0 cannot be advertised")
		}
		return s.Validate()
	}
	err := apply(&changed)
	if err == nil && changed.BrokerIP1 != b.advertiser.Host() {
		_, err = registration.NewAdvertiser(registration.AdvertiserOptions{Host: changed.BrokerIP1})
	}
	if err == nil {
		err = b.keepChanges(&changed, keys)
	}
	if h := b.serving.Load(); err == nil && h != nil {
		err = h.core.ChangeSettings(apply)
	}
	if err != nil {
		return err
	}
	b.settings.Store(&changed)
	b.advertiser.SetPort(uint16(changed.ListenPort))
	if changed.BrokerIP1 != b.advertiser.Host() {
		err = b.advertiser.SetHost(changed.BrokerIP1)
	}
	b.Announce(ctx)
	return err
}

func changeLive(s *settings.Settings, key, value string) error {
	setting, known := settings.Lookup(key)
	if !known {
		return refusal.Invalid.Errorf("%.80q is not a setting that Rocketlet uses", key)
	}
	if setting.Path {
		return refusal.Forbidden.Errorf("%s names a file, which no request may set", key)
	}
	before, _ := s.Get(key)
	if err := s.Set(key, value); err != nil {
		return refusal.Invalid.Errorf("%.300v", err)
	}
	if after, _ := s.Get(key); !setting.Live && (after != before || setting.Secret) {
		return refusal.Forbidden.Errorf("%s cannot change while the broker runs: set it in the config file and restart", key)
	}
	return nil
}
