package remoting

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeptBytesEvictTheLargestAndNoChargedOnes(t *testing.T) {
	budget := NewBudget(100)
	var evicted []string
	open := func(name string) *Account { return budget.Open(func() { evicted = append(evicted, name) }) }
	busy, old, large, late := open("busy"), open("old"), open("large"), open("late")
	require.True(t, busy.Charge(100))
	old.Keep(30)
	large.Keep(70)
	require.Empty(t, evicted)
	old.Keep(30)
	require.Equal(t, []string{"large"}, evicted)

	large.Keep(-70)
	require.EqualValues(t, 60, budget.Kept())
	late.Keep(60)
	require.Equal(t, []string{"large", "late"}, evicted, "among equals the newcomer goes")
	old.Close()
	require.Zero(t, budget.Kept())
	require.EqualValues(t, 100, budget.Used())
}

func TestTLSConnectionsCountAgainstTheBudget(t *testing.T) {
	s := startServer(t, Options{})
	c := s.client(t, ClientOptions{TLS: anyCertificate})
	requireEcho(t, c, nil)
	require.EqualValues(t, streamCost, s.options.Budget.Kept())
	require.NoError(t, c.Close())
	eventually(t, func() bool { return s.options.Budget.Kept() == 0 })
}
