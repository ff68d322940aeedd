package broker

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/rocketlet/rocketlet/broker/internal/core"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

// Repair makes the store of a stopped broker fit to start, and reports what is lost.
func Repair(s settings.Settings, logger zerolog.Logger) (store.Report, error) {
	options := store.Options{Dir: s.StorePathRootDir, SegmentSize: s.MappedFileSizeCommitLog, Logger: logger}
	return store.Repair(options, func(repaired *store.Store) error {
		c, err := core.Load(core.Options{Store: repaired, Settings: s, Logger: logger, Now: time.Now})
		if err != nil {
			return err
		}
		return c.Mend()
	})
}
