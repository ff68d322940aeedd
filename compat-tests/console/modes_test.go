package console

import (
	"fmt"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/compat-tests/console/browser"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

func TestADurableBrokerStartsEmptyAndOnlyReads(t *testing.T) {
	server := begin(t, false)
	u := newUser(t, server, browser.Reader{})
	for view, advice := range inOrder(map[string]string{
		"messages": "Send one from any RocketMQ client", "topics": "mqadmin updateTopic", "groups": "Start a consumer",
		"transactions": "Send a transactional message", "timers": "with a delay level", "dead-letters": "used up its retries",
		"clients": "nameserver address", "overview": "nameserver address", "publish": "rocketlet --dev", "controls": "rocketlet --dev",
		"nowhere": "Go to the overview",
	}) {
		u.open(view)
		u.sees(".empty", advice)
		u.counts(`[href*="publish"], [href*="controls"], .form`, 0)
		if view == "overview" {
			u.photograph("empty")
		}
	}
	u.sees(".identity", "Read-only")

	s := newShop(t, server, "orders")
	s.send(newMessage("orders", "delayed", "t", "body").WithDelayTimeLevel(1))
	s.sendHalves(newMessage("orders", "undecided", "t", "body"))
	for view, key := range inOrder(map[string]string{
		"timers": "delayed", "transactions": "undecided", "messages/" + s.ids["delayed"]: "delayed", "messages/" + s.ids["undecided"]: "undecided",
	}) {
		u.open(view)
		u.sees("main", key)
		u.counts("main button.button:not(.filters *)", 0)
	}

	u.open("timers?topic=orders")
	u.open("timers?topic=orders") // the same address twice
	require.NoError(t, server.Terminate())
	u.sees(".banner", "does not answer")
	u.sees("tbody tr", "delayed")
	require.NoError(t, server.Restart())
	u.lacks(".banner", "does not answer")
}

func TestTheTailAndTheChartsAreLive(t *testing.T) {
	server := begin(t, true)
	s, u := newShop(t, server, "orders"), newUser(t, server, browser.Reader{})
	s.subscribe("shipping", "orders", "*")
	u.open("messages")
	u.sees(".empty", "No messages yet")
	s.send(newMessage("orders", "first", "t", "body"))
	s.send(newMessage(server.BrokerName, "probe", "t", "body"))
	u.sees("tbody tr", "first")

	u.click("#pause")
	s.send(newMessage("orders", "second", "t", "body"))
	for range 2 { // two refreshes, of which the second began after the send
		u.lacks("tbody time", u.eval(`() => document.querySelector('tbody time').innerText`))
	}
	u.counts("tbody tr", 1)
	u.click("#pause", "Resume")
	u.sees("tbody tr:first-child", "second")
	u.counts("tbody tr", 2)

	for n := range 55 {
		s.send(newMessage("orders", fmt.Sprint("burst-", n), "t", "body"))
	}
	u.sees("tbody tr:first-child", "burst-54")
	u.counts("tbody tr", 50)
	u.click("a", "Next page")
	u.sees("tbody tr:first-child", "burst-4")
	u.counts("tbody tr", 7)

	u.open("overview")
	u.sees(`[data-key="Consumed"]`, "57 since the start")
	u.until(`() => ['sent', 'consumed'].every((way) => document.querySelector('.chart.' + way + ' .line')?.getBBox().y < 100)`)
	u.photograph("rates")

	u.open("messages")
	u.counts("tbody tr", 50)
	s.call("reset", struct{}{}, nil)
	u.sees(".empty", "No messages yet")
}

func TestTheTestControls(t *testing.T) {
	server := begin(t, true)
	s, u := newShop(t, server, "orders"), newUser(t, server, browser.Reader{})
	s.subscribe("shipping", "orders", "*")

	u.open("publish?topic=orders")
	u.fill("[name=body]", "by hand")
	u.fill("[name=properties]", " region = east\n\n")
	u.fill("[name=delay]", "soon")
	u.press(input.Enter)
	u.sees(".toast.bad", "not a duration")
	u.fill("[name=delay]", "2h")
	u.press(input.Enter)
	u.readsStory("Delayed", "held", "due")
	u.sees(".properties", "region east")
	u.click("button", "Fast-forward to this")
	u.sees("[data-step=published]", "shipping")
	s.call("wait/groups/shipping?topic=orders&timeout=2m", nil, nil)
	u.readsStory("Consumed", "held", "published")

	s.sendHalves(newMessage("orders", "undecided", "t", "body"))
	u.open("transactions")
	u.click("tbody button", "Check now")
	u.sees("tbody tr", "checkout 1")
	u.click("tbody button", "Commit")
	u.sees(".empty", "No open transactions")
	u.open("messages/" + s.ids["undecided"])
	u.sees("[data-step=answered]", "commit", "Decided by an operator")

	s.send(newMessage("orders", "delayed", "t", "body").WithDelayTimeLevel(1))
	u.open("controls")
	u.fill("[name=by]", "90m")
	u.press(input.Enter)
	s.await("delayed", "published", 1)
	u.fill("[name=code]", "16")
	u.press(input.Enter)
	u.sees("tbody tr", "Refuse sends 16")
	_, err := s.producer.SendSync(t.Context(), newMessage("orders", "refused", "t", "body"))
	require.ErrorContains(t, err, "16")
	u.sees("tbody tr", "all all 1")
	u.click("tbody button", "Remove")
	u.sees(".empty", "No faults")
	s.send(newMessage("orders", "accepted", "t", "body"))

	u.click("button", "Reset…")
	u.click("dialog button", "Cancel")
	u.lacks("dialog")
	s.story(s.ids["accepted"])
	u.click("button", "Reset…")
	u.click("dialog button", "Reset")
	u.sees(".toast", "The broker is reset")
	u.open("messages")
	u.sees(".empty", "No messages yet")
	u.open("messages/" + s.ids["accepted"])
	u.sees(".empty", "Not found")
}

func TestResumingAndRollingBack(t *testing.T) {
	server := begin(t, true)
	s, u := newShop(t, server, "orders"), newUser(t, server, browser.Reader{})
	s.sendHalves(newMessage("orders", "stuck", "t", "body"))
	s.checkUntilAnswers("stuck", 3)
	s.skipAhead("orders")

	u.open("transactions?state=parked")
	u.sees("tbody tr", "stuck")
	u.lacks("tbody button", "Check now")
	u.click("tbody button", "Resume")
	u.sees(".toast", "Resumed")
	u.lacks("tbody tr", "stuck")
	s.await("stuck", api.StepAnswered, 4) // the new round begins with a check

	u.open("messages/" + s.ids["stuck"])
	u.sees("#outcome", "Awaiting a verdict")
	u.click("button", "Roll back")
	u.readsStory("Rolled back", "half", "answered", "checked", "answered", "checked", "answered", "parked", "resumed", "checked", "answered", "answered")
	u.sees("[data-step=answered]", "Decided by an operator")
	u.lacks("button", "Commit")
	var published api.Page[api.Message]
	s.call("messages?topic=orders", nil, &published)
	require.Empty(t, published.Items)
}

func TestTheBrowsersLoginOpensAGuardedBroker(t *testing.T) {
	server := beginWith(t, servers.Options{Dev: true, Settings: map[string]string{
		"authenticationEnabled": "true", "authorizationEnabled": "true", "initAuthenticationUser": `{"username":"root","password":"root-secret"}`,
	}})
	u := newUser(t, server, browser.Reader{})
	u.site = "http://root:root-secret@" + server.HTTP + "/"
	u.open("publish?topic=orders")
	u.fill("[name=body]", "guarded")
	u.click("button", "Publish")
	u.readsStory("Published, with no readers", "published")
}
