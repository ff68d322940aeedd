package httpapi

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryRouteHasAnAccessRule(t *testing.T) {
	for _, route := range Routes {
		require.Equal(t, route.Access == Read, rules[route.Name] != nil, route.Name)
	}
}
