package remotingapi

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryRouteHasAnAccessRule(t *testing.T) {
	require.Equal(t, ServedCodes(), slices.Sorted(maps.Keys(rules)))
}
