package rates

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/broker/internal/groups"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/settings"
	"github.com/rocketlet/rocketlet/store"
)

func TestRatesOverTwoDays(t *testing.T) {
	s, err := store.Open(store.Options{Dir: t.TempDir(), Durability: store.Throwaway})
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	table, err := topics.Load(s, func() *settings.Settings { return new(settings.Defaults()) })
	require.NoError(t, err)
	offsets, err := groups.LoadOffsets(s)
	require.NoError(t, err)
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	m := New(s, table, offsets, func() time.Time { return now })
	run := func(span time.Duration, perSecond int64) {
		for range span / Interval {
			table.Get(topics.Template).Traffic.Messages.Add(perSecond * int64(Interval.Seconds()))
			now = now.Add(Interval)
			m.Sample()
		}
	}
	run(47*time.Hour, 2)
	run(time.Hour-time.Minute, 2)
	run(time.Minute, 100)

	for _, key := range []Key{Sent, {Topic: topics.Template}} {
		windows, days := m.Over(key, time.Minute, 10*time.Minute, time.Hour, 24*time.Hour)
		require.Equal(t, Window{6000, 100}, windows[0])
		require.InEpsilon(t, 540*2+6000, windows[1].Sum, 0.02)
		require.InEpsilon(t, 3540*2+6000, windows[2].Sum, 0.04)
		require.InEpsilon(t, 86340*2+6000, windows[3].Sum, 0.05)
		require.Equal(t, Days{Yesterday: 12 * 7200, Today: 36 * 7200, Now: 48*7200 + 5880}, days)
		require.Less(t, len(m.series[key].samples), 80)
	}
}
