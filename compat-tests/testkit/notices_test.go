package testkit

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
)

func TestEachWhy(t *testing.T) {
	join := func(s *scene, id, group, expression string) {
		s.dial().Heartbeat(id, raw.Consumer(group, raw.Subscription("orders", expression)))
	}
	deliverAt := func(value int64) func(*scene) {
		return func(s *scene) { s.send("orders", "x", raw.Props{"TIMER_DELIVER_MS": fmt.Sprint(value)}).OK() }
	}
	for name, c := range map[string]struct {
		kind, says string
		provoke    func(*scene)
	}{
		"different subscriptions": {"subscriptions-differ", `"one" to "orders (paid)", and "two" to "orders (sent)"`, func(s *scene) {
			join(s, "one", "readers", "paid")
			join(s, "two", "readers", "sent")
		}},
		"one client id": {"duplicate-client-id", `client id "twin"`, func(s *scene) {
			join(s, "twin", "readers", "*")
			join(s, "twin", "readers", "*")
		}},
		"nobody to ask": {"nobody-to-ask", `producer group "shop"`, func(s *scene) {
			s.half(s.dial(), "orders", "a")
			s.Disconnect(api.Disconnection{Group: "shop"})
			s.forward(time.Hour)
		}},
		"unanswered checks": {"checks-unanswered", "No check was answered", func(s *scene) {
			s.half(s.Conn, "orders", "a")
			for range 16 {
				s.forward(time.Hour)
			}
		}},
		"rollback after commit": {"verdict-conflict", "stays published", func(s *scene) {
			half := s.half(s.Conn, "orders", "a")
			s.end(half, commit, false).OK()
			s.end(half, rollback, true).OK()
		}},
		"commit after a check's rollback": {"verdict-conflict", "answer unknown until then", func(s *scene) {
			half := s.half(s.Conn, "orders", "a")
			s.end(half, rollback, true).OK()
			require.Len(s.t, must(s.Transactions(api.Doubted)), 1)
			s.end(half, commit, false).OK()
		}},
		"skipped by tags": {"skipped-by-all-filters", `with the tag "Paid"`, func(s *scene) {
			join(s, "one", "readers", "paid")
			join(s, "two", "others", "sent || lost")
			for _, tag := range []string{"paid", "Paid", "lost"} {
				s.send("orders", "x", raw.Props{"TAGS": tag, "UNIQ_KEY": tag}).OK()
			}
			require.Equal(s.t, []api.Delivery{{Group: "others", State: api.Filtered}, {Group: "readers", State: api.Waiting}}, must(s.Message("paid")).Deliveries)
		}},
		"skipped by SQL": {"skipped-by-all-filters", `"price > 10"`, func(s *scene) {
			s.Heartbeat("one", raw.Consumer("readers", raw.Fields{"topic": "orders", "subString": "price > 10", "expressionType": "SQL92"}))
			s.send("orders", "x", raw.Props{"price": "11"}).OK()
			s.send("orders", "x", raw.Props{"price": "9"}).OK()
		}},
		"a duration for a time": {"odd-deliver-time", "looks like a duration", deliverAt(13_000)},
		"seconds for a time":    {"odd-deliver-time", "looks like seconds", deliverAt(time.Now().Unix() + 13)},
		"a level past the last": {"level-past-the-last", "level 3600", func(s *scene) { s.send("orders", "x", raw.Props{"DELAY": "3600"}).OK() }},
		"a deleted topic": {"undeliverable", "was deleted", func(s *scene) {
			s.send("orders", "x", raw.Props{"DELAY": "18"}).OK()
			s.Call(remoting.DeleteTopicInBroker, raw.Fields{"topic": "orders"}, nil).OK()
			s.forward(2 * time.Hour)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.provoke(s)
			must(s.Notices()) // looking twice counts nothing twice
			notices := must(s.Notices())
			require.Len(t, notices, 1)
			require.Equal(t, c.kind, notices[0].Kind)
			require.Contains(t, notices[0].Text, c.says)
			require.EqualValues(t, 1, notices[0].Count)
		})
	}
}

func TestOrdinaryUseHasNoWhy(t *testing.T) {
	s := newScene(t)
	s.dial().Heartbeat("one", raw.Consumer("readers", raw.Subscription("orders", "paid")))
	s.dial().Heartbeat("two", raw.Consumer("readers", raw.Subscription("orders", "paid")))
	s.dial().Heartbeat("three", raw.Consumer("archive", raw.Subscription("orders", "*")))
	s.send("orders", "x", raw.Props{"TAGS": "sent"}).OK()
	s.send("audit", "x", raw.Props{"TIMER_DELIVER_MS": fmt.Sprint(time.Now().UnixMilli() - 5)}).OK()
	half := s.half(s.Conn, "orders", "a")
	s.end(half, commit, false).OK()
	s.end(half, commit, true).OK()
	require.Empty(t, must(s.Notices()))
}

func TestTheLogSaysWhyOnceAndUnasked(t *testing.T) {
	t.Parallel()
	server := servers.Pair(t, servers.Options{})
	c := raw.Dial(t, server.Broker)
	c.Heartbeat("one", raw.Consumer("readers", raw.Subscription("orders", "paid")))
	for range 3 {
		c.Send(raw.Message{Topic: "orders", Body: "x", Props: raw.Props{"DELAY": "99"}}).OK()
		c.Send(raw.Message{Topic: "orders", Body: "x"}).OK()
	}
	raw.Eventually(t, "the log line", func() bool { return strings.Contains(server.Logs(), "skipped-by-all-filters") })
	require.Equal(t, 1, strings.Count(server.Logs(), "skipped-by-all-filters"))
	require.Equal(t, 1, strings.Count(server.Logs(), "level-past-the-last"))
}
