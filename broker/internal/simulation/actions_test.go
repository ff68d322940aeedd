package simulation

var actions = []struct {
	weight int
	do     func(*world)
}{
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
	{14, (*world).sync},
	{4, (*world).checkpoint},
	{5, (*world).armFault},
	{1, (*world).crash},
	{1, (*world).stopCleanly},
	{4, (*world).changeRoom},
}
