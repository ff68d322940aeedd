package wire

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/differences"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// A crashScenario acts before a kill -9, and returns what to verify after the restart.
type crashScenario func(t *testing.T, c *raw.Conn) (verify func(t *testing.T, c *raw.Conn))

var crashScenarios = map[string]crashScenario{
	"a commit": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		p := silentProducer(t, c)
		p.end(p.half("x", nil, nil), commit).OK()
		return func(t *testing.T, c *raw.Conn) {
			p.t = t
			p = p.peer(c)
			if checks := p.otherChecks(); len(checks) > 0 {
				p.answer(checks[0], commit).OK()
			}
			require.Len(t, p.published(), expect(differences.VerdictAcrossCrash, 2, 1))
		}
	},
	"an open transaction": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		p := silentProducer(t, c)
		p.half("x", nil, nil)
		return func(t *testing.T, c *raw.Conn) {
			p.t = t
			p = p.peer(c)
			p.answer(p.awaitCheck(), commit).OK()
			require.Equal(t, []string{"x"}, p.published())
		}
	},
	"a delivered level": deliveredBeforeCrash(props{"DELAY": "1"}),
	"a delivered timer": deliveredBeforeCrash(props{"TIMER_DELAY_MS": "300"}),
	"a level that the new list lacks": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic := c.NewTopic()
		c.Send(message{Topic: topic, Body: "x", Props: props{"DELAY": "6"}}).OK()
		due := fromNow(8 * time.Second)
		return func(t *testing.T, c *raw.Conn) {
			require.Len(t, deliveredBy(c, topic, later(due, time.Now())), expect(differences.RemovedLevel, 0, 1))
		}
	},
	"a pending timer": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, due := c.NewTopic(), fromNow(8*time.Second)
		sendAt(c, topic, "x", due)
		return func(t *testing.T, c *raw.Conn) {
			require.False(t, c.Await(topic, 1)[0].Stored.Before(due))
		}
	},
	"a recall": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, due := c.NewTopic(), fromNow(8*time.Second)
		recall(c, topic, sendAt(c, topic, "x", due).Fields["recallHandle"]).OK()
		return func(t *testing.T, c *raw.Conn) {
			require.Empty(t, deliveredBy(c, topic, later(due, time.Now())))
		}
	},
	"a send-back": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		group := c.NewGroup(nil)
		sendBack(c, group, c.Await(c.NewTopic("x"), 1)[0].LogOffset, fields{"delayLevel": 5}).OK()
		return func(t *testing.T, c *raw.Conn) {
			require.Equal(t, "x", c.Await("%RETRY%"+group, 1)[0].Body)
		}
	},
	"an offset": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, group := c.NewTopic("a", "b"), c.NewGroup(nil)
		c.CommitOffset(group, topic, 2).OK()
		return func(t *testing.T, c *raw.Conn) {
			require.Equal(t, expect(differences.OffsetsAcrossCrash, 0, 2), c.QueryOffset(group, topic).OK().Int("offset"))
		}
	},
	"a queue lock": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		q, group := queue{"broker-a", c.NewTopic(), 0}, c.NewGroup(nil)
		require.Len(t, lock(c, group, "owner", q), 1)
		return func(t *testing.T, c *raw.Conn) {
			require.Len(t, lock(c, group, "rival", q), expect(differences.LocksAcrossRestart, 1, 0))
		}
	},
	"an unacknowledged pop": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		p := &popper{Conn: c, t: t, broker: "broker-a", group: c.NewGroup(nil), topic: c.NewTopic("x")}
		require.Len(t, p.pop(briefly), 1)
		return func(t *testing.T, c *raw.Conn) {
			p.Conn, p.t = c, t
			require.Equal(t, "x", p.await(1, nil)[0].Body)
		}
	},
}

func deliveredBeforeCrash(delay props) crashScenario {
	return func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic := c.NewTopic()
		c.Send(message{Topic: topic, Body: "x", Props: delay}).OK()
		c.Await(topic, 1)
		return func(t *testing.T, c *raw.Conn) {
			deliveries := len(deliveredBy(c, topic, time.Now()))
			require.Equal(t, apacheSide(differences.DelayAcrossCrash), deliveries > 1)
			require.Positive(t, deliveries)
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func TestCrash(t *testing.T) {
	t.Parallel()
	const never = "3600000"
	s := servers.Pair(t, servers.Options{Settings: quick(map[string]string{
		"messageDelayLevel": "1s 2s 1s 2s 3s 8s", "transactionCheckMax": "1000",
		// Apache saves these on timers. Slowing them turns its windows of a few seconds into a certainty.
		"transactionOpBatchInterval": never, "flushDelayOffsetInterval": never, "flushConsumerOffsetInterval": never, "timerFlushIntervalMs": never,
	})})
	if s.Kind == servers.Apache {
		time.Sleep(11 * time.Second) // its first save comes 10 s after the start, whatever the interval
	}
	verifiers := map[string]func(*testing.T, *raw.Conn){}
	// A fixed order gives each scenario the same distance from the crash in every run.
	for _, name := range slices.Sorted(maps.Keys(crashScenarios)) {
		verifiers[name] = crashScenarios[name](t, raw.Dial(t, s.Broker))
	}
	last := raw.Dial(t, s.Broker)
	overdue, due := last.NewTopic(), fromNow(time.Second)
	sendAt(last, overdue, "x", due)
	verifiers["a timer that falls due while the broker is down"] = func(_ *testing.T, c *raw.Conn) { c.Await(overdue, 1) }

	s.Kill()
	time.Sleep(time.Until(due))
	s.Settings["messageDelayLevel"] = "1s 2s 1s 2s 3s"
	s.Settings["transactionOpBatchInterval"] = "100"
	require.NoError(t, s.Restart())

	for name, verify := range verifiers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verify(t, raw.Dial(t, s.Broker))
		})
	}
}
