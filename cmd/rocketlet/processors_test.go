package main

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASpareProcessorIsAddedOnlyToFewAndUnlessGOMAXPROCSIsSet(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range []struct {
		variable     string
		before, want int
	}{{"", 2, 3}, {"", 8, 8}, {"2", 2, 2}} {
		t.Setenv("GOMAXPROCS", c.variable)
		runtime.GOMAXPROCS(c.before)
		keepSpareProcessor()
		require.Equal(t, c.want, runtime.GOMAXPROCS(0))
	}
}
