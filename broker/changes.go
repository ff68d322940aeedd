package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rocketlet/rocketlet/internal/atomicfile"
	"github.com/rocketlet/rocketlet/settings"
)

// change is a setting that a request changed. It holds for as long as the configured value stays what it was then.
type change struct {
	Value      string `json:"value"`
	Configured string `json:"configured"`
}

// changes is kept in a file rather than in the store, because an address belongs to one machine and must not be replicated.
type changes struct {
	mu    sync.Mutex
	byKey map[string]change
}

func (b *Broker) changesFile() string {
	return filepath.Join(b.options.Settings.StorePathRootDir, "config", "changed.json")
}

// restoreChanges puts the configured settings in force, with the changes that still hold. It runs once
// the ports are open, so a changed listenPort or brokerIP1 alters only what is advertised.
func (b *Broker) restoreChanges() error {
	s, log := b.options.Settings, b.options.Logger
	b.settings.Store(&s)
	if b.options.Dev {
		return nil
	}
	text, err := os.ReadFile(b.changesFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var saved map[string]change
	if err == nil {
		err = json.Unmarshal(text, &saved)
	}
	kept := map[string]change{}
	for _, key := range slices.Sorted(maps.Keys(saved)) {
		if configured, _ := b.options.Settings.Get(key); configured != saved[key].Configured {
			log.Info().Str("key", key).Str("value", configured).Msg("the configured value has changed since updateBrokerConfig, and wins")
			continue
		}
		kept[key], err = saved[key], errors.Join(err, changeLive(&s, key, saved[key].Value))
		log.Info().Str("key", key).Str("value", saved[key].Value).Msg("keeping a change that updateBrokerConfig made")
	}
	if err = errors.Join(err, s.Validate()); err != nil {
		return fmt.Errorf("%s holds the changes of updateBrokerConfig, and can be deleted: %w", b.changesFile(), err)
	}
	if b.changes.byKey = kept; len(kept) < len(saved) {
		err = b.saveChanges(kept)
	}
	return err
}

// keepChanges records the keys whose values in s differ from the configured ones.
func (b *Broker) keepChanges(s *settings.Settings, keys []string) error {
	next := map[string]change{}
	maps.Copy(next, b.changes.byKey)
	for _, key := range keys {
		value, _ := s.Get(key)
		if configured, _ := b.options.Settings.Get(key); value == configured {
			delete(next, key)
		} else {
			next[key] = change{value, configured}
		}
	}
	if b.options.Dev || maps.Equal(next, b.changes.byKey) {
		return nil
	}
	return b.saveChanges(next)
}

func (b *Broker) saveChanges(next map[string]change) error {
	text, err := json.MarshalIndent(next, "", "  ")
	if err == nil {
		err = atomicfile.Replace(b.changesFile(), append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("the change cannot be saved: %w", err)
	}
	b.changes.byKey = next
	return nil
}
