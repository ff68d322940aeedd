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
func (h host) Reconfigure(ctx context.Context, changes map[string]string) error {
	h.changes.mu.Lock()
	defer h.changes.mu.Unlock()
	keys, trial := slices.Sorted(maps.Keys(changes)), *h.core.Settings()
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
	err := apply(&trial)
	if err == nil && trial.BrokerIP1 != h.advertiser.Host() {
		_, err = registration.NewAdvertiser(registration.AdvertiserOptions{Host: trial.BrokerIP1})
	}
	if err == nil {
		err = h.keepChanges(&trial, keys)
	}
	if err == nil {
		err = h.core.ChangeSettings(apply)
	}
	if err != nil {
		return err
	}
	current := h.core.Settings()
	h.advertiser.SetPort(uint16(current.ListenPort))
	if current.BrokerIP1 != h.advertiser.Host() {
		err = h.advertiser.SetHost(current.BrokerIP1)
	}
	h.Announce(ctx)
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
