package simulation

import (
	"math/rand/v2"
	"slices"
)

type weighted[T any] struct {
	weight int
	do     func(T)
}

func draw[T any](dice *rand.Rand, actions []weighted[T]) func(T) {
	total := 0
	for _, a := range actions {
		total += a.weight
	}
	i := 0
	for throw := dice.IntN(total); throw >= actions[i].weight; i++ {
		throw -= actions[i].weight
	}
	return actions[i].do
}

// brokerActions suit a lone broker and a leader alike.
var brokerActions = []weighted[*world]{
	{20, (*world).send},
	{5, (*world).sendBatch},
	{18, (*world).sendDelayed},
	{16, (*world).sendHalf},
	{20, (*world).giveVerdict},
	{3, (*world).resume},
	{5, (*world).toggleProducer},
	{6, (*world).recall},
	{8, (*world).sendBack},
	{6, (*world).commitOffset},
	{10, (*world).receive},
	{6, (*world).ack},
	{2, (*world).setPopRetries},
	{2, (*world).deleteTopic},
	{2, (*world).fastForward},
	{16, (*world).passTime},
	{18, (*world).fire},
	{8, (*world).sweep},
	{14, (*world).flush},
}

var loneActions = slices.Concat(brokerActions, []weighted[*world]{
	{14, (*world).sync},
	{4, (*world).checkpoint},
	{5, (*world).armFault},
	{1, (*world).crash},
	{1, (*world).stopCleanly},
	{4, (*world).changeRoom},
})

var groupWork = []weighted[*group]{
	{600, (*group).serveClient},
	{70, (*group).checkpointOne},
	{15, (*group).auditLeader},
	{18, (*group).heal},
}

var groupFaults = []weighted[*group]{
	{12, (*group).armOne},
	{8, (*group).killOne},
	{4, (*group).killInSync},
	{3, (*group).killMany},
	{4, (*group).stopOne},
	{6, (*group).pauseOne},
	{3, (*group).strandLeader},
	{6, (*group).wipeOne},
	{4, (*group).fillDisk},
	{4, (*group).slowDisk},
	{12, (*group).partition},
	{8, (*group).changeWeather},
}
