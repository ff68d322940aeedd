package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
	"github.com/rocketlet/rocketlet/remoting"
	"github.com/rocketlet/rocketlet/remoting/message"
)

// A keepsake is made on one leader, and returns what to verify on a later one.
type keepsake func(t *testing.T, c *raw.Conn) (verify func(t *testing.T, c *raw.Conn))

// keepsakes need no message to be retained, so they also hold past retention.
var keepsakes = map[string]keepsake{
	"a topic": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic := raw.Name(t)
		c.CreateTopic(topic, 7, raw.Fields{"perm": 4})
		return func(t *testing.T, c *raw.Conn) {
			var config struct{ ReadQueueNums, Perm int }
			c.Call(remoting.GetTopicConfig, raw.Fields{"topic": topic}, nil).OK().JSON(&config)
			require.Equal(t, []int{7, 4}, []int{config.ReadQueueNums, config.Perm})
		}
	},
	"a group": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		group := c.NewGroup(raw.Fields{"retryMaxTimes": 5})
		return func(t *testing.T, c *raw.Conn) {
			var config struct{ RetryMaxTimes int }
			c.Call(remoting.GetSubscriptionGroupConfig, raw.Fields{"group": group}, nil).OK().JSON(&config)
			require.Equal(t, 5, config.RetryMaxTimes)
		}
	},
	"an offset": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, group := c.NewTopic("a", "b"), c.NewGroup(nil)
		c.CommitOffset(group, topic, 2).OK()
		return func(t *testing.T, c *raw.Conn) {
			require.Equal(t, 2, c.QueryOffset(group, topic).OK().Int("offset"))
			require.Equal(t, 2, c.Send(raw.Message{Topic: topic, Body: "c"}).OK().Int("queueOffset"))
		}
	},
	"an open transaction that its producer commits twice": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, group, half := sendHalf(t, c)
		position, offset := half.LogOffset(), half.Int("queueOffset")
		return func(t *testing.T, c *raw.Conn) {
			commit(c, group, position, offset, false)
			commit(c, group, position, offset, false)
			require.Equal(t, []string{"half"}, raw.Bodies(c.Published(topic)))
		}
	},
	"an open transaction that is checked": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, group, _ := sendHalf(t, c)
		return func(t *testing.T, c *raw.Conn) {
			c.JoinProducers(raw.Name(t), group)
			check := c.AwaitPush(remoting.CheckTransactionState)
			commit(c, group, check.Int("commitLogOffset"), check.Int("tranStateTableOffset"), true)
			require.Equal(t, []string{"half"}, raw.Bodies(c.Published(topic)))
		}
	},
}

// keptMessages hold while their messages are retained.
var keptMessages = map[string]keepsake{
	"an offset id": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		position := c.Send(raw.Message{Topic: c.NewTopic(), Body: "found"}).OK().LogOffset()
		return func(t *testing.T, c *raw.Conn) {
			require.Equal(t, []string{"found"}, raw.Bodies(c.Call(remoting.ViewMessageByID, raw.Fields{"offset": position}, nil).OK().Records()))
		}
	},
	"a verdict": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, group, half := sendHalf(t, c)
		position, offset := half.LogOffset(), half.Int("queueOffset")
		commit(c, group, position, offset, false)
		return func(t *testing.T, c *raw.Conn) {
			commit(c, group, position, offset, false)
			require.Equal(t, []string{"half"}, raw.Bodies(c.Published(topic)))
		}
	},
	"a timer": func(_ *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, due := c.NewTopic(), time.Now().Add(3*time.Second).Truncate(time.Millisecond)
		sendAt(c, topic, due)
		return func(t *testing.T, c *raw.Conn) {
			require.False(t, c.Await(topic, 1)[0].Stored.Before(due))
			require.Len(t, c.Published(topic), 1)
		}
	},
	"popped messages": func(t *testing.T, c *raw.Conn) func(*testing.T, *raw.Conn) {
		topic, group := c.NewTopic("invisible", "returns", "unseen"), c.NewGroup(nil)
		require.Equal(t, []string{"invisible"}, pop(c, group, topic, 1, time.Hour))
		require.Equal(t, []string{"returns"}, pop(c, group, topic, 1, 2*time.Second))
		return func(t *testing.T, c *raw.Conn) {
			var bodies []string
			raw.Eventually(t, "two messages", func() bool {
				bodies = append(bodies, pop(c, group, topic, 32, time.Hour)...)
				return len(bodies) >= 2
			})
			require.ElementsMatch(t, []string{"returns", "unseen"}, bodies)
		}
	},
}

func sendHalf(t *testing.T, c *raw.Conn) (topic, group string, half *raw.Frame) {
	topic, group = c.NewTopic(), raw.Name(t)
	return topic, group, c.Send(raw.Message{
		Topic: topic, Body: "half", Props: raw.Props{message.Transactional: "true", message.ProducerGroup: group, "UNIQ_KEY": group},
		Header: raw.Fields{"producerGroup": group, "sysFlag": message.FlagPrepared},
	}).OK()
}

func commit(c *raw.Conn, group string, position, offset int, checked bool) {
	c.Call(remoting.EndTransaction, raw.Fields{
		"producerGroup": group, "commitLogOffset": position, "tranStateTableOffset": offset,
		"commitOrRollback": message.FlagCommitted, "fromTransactionCheck": checked, "msgId": group,
	}, nil).OK()
}

func sendAt(c *raw.Conn, topic string, due time.Time) *raw.Frame {
	return c.Send(raw.Message{Topic: topic, Body: "timer", Props: raw.Props{message.DeliverAtMillis: fmt.Sprint(due.UnixMilli()), "UNIQ_KEY": topic}}).OK()
}

func pop(c *raw.Conn, group, topic string, most int, invisible time.Duration) []string {
	reply := c.Call(remoting.PopMessage, raw.Fields{
		"consumerGroup": group, "topic": topic, "queueId": -1, "maxMsgNums": most, "invisibleTime": invisible.Milliseconds(),
		"pollTime": 0, "bornTime": time.Now().Add(time.Minute).UnixMilli(), "initMode": 0, "expType": "TAG", "exp": "*", "order": false,
	}, nil)
	if reply.Code == int(remoting.PollingTimeout) {
		return nil
	}
	return raw.Bodies(reply.OK().Records())
}

// keep makes keepsakes on a leader.
func (s scene) keep(leader *servers.Server, sets ...map[string]keepsake) (verify func(later *servers.Server)) {
	verifiers := map[string]func(*testing.T, *raw.Conn){}
	for _, set := range sets {
		for name, create := range set {
			c := s.dial(leader)
			verifiers[name] = create(s.t, c)
			c.Close()
		}
	}
	return func(later *servers.Server) {
		for name, verify := range verifiers {
			s.t.Run(name, func(t *testing.T) { verify(t, raw.Dial(t, later.Broker)) })
		}
	}
}

func quickChecks() settings {
	return settings{"transactionTimeOut": "500", "transactionCheckInterval": "500", "transactionCheckMax": "10000"}
}

func TestStateSurvivesAFailover(t *testing.T) {
	s := newScene(t, with(quickChecks()))
	verify := s.keep(s.whole(), keepsakes, keptMessages)
	verify(s.replaceLeader())
}

func TestStateSurvivesTheCrashOfEveryMember(t *testing.T) {
	s := newScene(t, with(quickChecks()))
	verify := s.keep(s.whole(), keepsakes, keptMessages)
	for _, member := range s.Members {
		member.Kill()
	}
	for _, member := range s.Members {
		require.NoError(t, member.Restart())
	}
	verify(s.whole())
}

func TestAMemberCatchesUpPastRetention(t *testing.T) {
	begin(t)
	for name, f := range map[string]fault{"wiped": wipe, "long absent": kill} {
		t.Run(name, func(t *testing.T) {
			small := quickChecks()
			small["mappedFileSizeCommitLog"], small["maxStoreBytes"] = "1MiB", "3MiB"
			s := newScene(t, with(small))
			leader := s.whole()
			absent := s.Others(leader)[0]
			heal, err := f.inflict(s.Group, absent)
			require.NoError(t, err)
			verify := s.keep(leader, keepsakes)

			c := s.dial(leader)
			topic := c.NewTopic()
			sendAt(c, topic, time.Now().Add(time.Hour))
			bound := func(c *raw.Conn, code remoting.RequestCode) int {
				return c.Call(code, raw.Fields{"topic": topic, "queueId": 0}, nil).OK().Int("offset")
			}
			filler := func(offset int) string { return strings.Repeat(fmt.Sprintf("%8d", offset), 16<<10) }
			sent := 0
			raw.Eventually(t, "the start of the log to expire", func() bool {
				if sent < 64 {
					c.Send(raw.Message{Topic: topic, Body: filler(sent)}).OK()
					sent++
					return false
				}
				return bound(c, remoting.GetMinOffset) > sent/2
			})

			require.NoError(t, heal())
			c = s.dial(s.promote(absent))
			require.Equal(t, sent, bound(c, remoting.GetMaxOffset))
			for offset := sent - 8; offset < sent; offset++ {
				require.True(t, c.Pull(topic, offset, nil).OK().Records()[0].Body == filler(offset), "message %d has changed", offset)
			}
			verify(absent)
			var timers struct{ Items []api.Timer }
			require.NoError(t, s.Get(timed(t), absent, "/api/timers", &timers))
			require.Len(t, timers.Items, 1)
		})
	}
}
