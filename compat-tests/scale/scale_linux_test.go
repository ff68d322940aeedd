package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Times are not judged here, since tests share the machine.
func TestSmallCases(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			result, err := s.divided(500).measure(t.Context())
			require.NoError(t, err)
			require.Positive(t, result.peakMiB)
			require.Less(t, result.peakMiB, memoryLimitMiB)
		})
	}
}

func TestEachLimitIsJudged(t *testing.T) {
	require.NoError(t, result{peakMiB: 255, slowest: 3 * time.Second, restart: time.Second}.withinLimits())
	require.ErrorContains(t, result{peakMiB: 256}.withinLimits(), "256 MiB")
	require.ErrorContains(t, result{slowest: 4 * time.Second}.withinLimits(), "waited 4s")
	require.ErrorContains(t, result{restart: 2 * time.Second}.withinLimits(), "restart")
}
