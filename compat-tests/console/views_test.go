package console

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/console/browser"
	"github.com/rocketlet/rocketlet/compat-tests/raw"
)

func TestViews(t *testing.T) {
	s := busyShop(t, begin(t, true))
	for name, visit := range map[string]func(*user, *shop){
		"overview": visitOverview, "catalog": visitCatalog, "search": visitSearch, "stories": visitStories,
		"backlogs": visitBacklogs, "bodies": visitBodies, "keyboard": visitByKeyboard,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := *s
			own.T = t
			visit(newUser(t, s.server, browser.Reader{}), &own)
		})
	}
	for _, language := range []string{"en", "zh"} {
		t.Run("looks in "+language, func(t *testing.T) {
			t.Parallel()
			visitEveryView(newUser(t, s.server, browser.Reader{Language: language}), s, language)
		})
	}
}

func visitOverview(u *user, _ *shop) {
	u.check(u.tab.Open(u.site))
	u.sees(".figure", "Pending timers 2")
	u.sees(".figure", "Open transactions 2", "1 parked")
	u.sees(".figure", "Disk", "KiB", "free")
	u.counts(".chart .line", 4)
	u.sees(".notices li", "A delay level is past the last one", "asks for delay level 60")
	u.click(".notices a", "Parked transactions")
	u.sees("tbody tr", "refund-parked", "refunds", "checkout")
	u.open("clients")
	u.sees("tbody tr", "billing-", "GO")
}

func visitCatalog(u *user, s *shop) {
	u.open("topics")
	u.sees("tbody tr", "clicks", "Read and write 4 60")
	u.counts("tbody tr", 6)
	u.click(".tabs a", "System")
	u.sees("tbody tr", s.server.BrokerName)
	u.open("topics?contains=ORD")
	u.counts("tbody tr", 1)
	u.check(u.find("tbody td", "Read and write").Click(proto.InputMouseButtonLeft, 1))
	u.sees("h1", "orders")
	u.counts(`[data-key="Queues"] tbody tr`, 4)
	u.sees(`[data-key="Latest messages"]`, troubled, "周五前")
	u.sees(`[data-key="Consumer groups"] tr`, "shipping 1 online 0")
	u.click(`[data-key="Consumer groups"] a`, "billing")
	u.sees("h1", "billing", "1 online")
	u.sees(`[data-key="Members"] tr`, "push", "orders", "paid || placed")
	u.click("a.figure", "Dead letters 1")
	u.sees("tbody tr", troubled, "billing", "orders")

	u.open("groups")
	u.sees("tbody tr", "analytics clicks Offline 55")
	u.click("tbody a", "analytics")
	u.sees(`[data-key="Progress"] tr`, "clicks 0 10 5 15")
	u.open("topics/%DLQ%billing")
	u.sees("tbody tr", troubled)
}

func visitSearch(u *user, s *shop) {
	u.open("messages?topic=clicks")
	u.counts("tbody tr", 50)
	u.sees("tbody tr:first-child", fmt.Sprint("visit-", clicks-1))
	u.click("a", "Next page")
	u.counts("tbody tr", clicks-50)

	other := newUser(u.T, s.server, browser.Reader{})
	other.check(other.tab.Open(u.address()))
	other.sees("tbody tr:last-child", "visit-0")
	other.counts("tbody tr", clicks-50)
	require.Equal(u, "clicks", other.eval(`() => document.querySelector('[name=topic]').value`))

	stored := url.QueryEscape(s.story(s.ids["photo"]).Message.StoreTime.Format(time.RFC3339Nano))
	for query, key := range inOrder(map[string]string{
		"key=visit-7": "visit-7", "id=" + s.ids["visit-8"]: "visit-8", "tag=placed": "order-1040", "bodyContains=C-2290": "order-1041",
		"tag=png&from=" + stored + "&to=" + stored: "photo", "key=payment-open&system=true": "payment-open",
	}) {
		u.open("messages?" + query)
		u.sees("tbody tr", key)
		u.counts("tbody tr", 1)
	}
	u.open("messages?key=payment-open")
	u.sees(".empty", "No message matches", "system topics")
	u.open("messages")
	u.until(`() => (document.querySelector('[name=to]').value = '2001-02-03T04:05:06')`)
	u.click("button", "Search")
	u.sees(".empty", "No message matches")
	require.Equal(u, "2001-02-03T04:05:06", u.eval(`() => document.querySelector('[name=to]').value`))
	u.open("messages?topic=no%20spaces")
	u.sees("main [role=alert]", "illegal characters")

	u.search(s.ids["order-1041"])
	u.sees("h1", "order-1041")
	u.search("clicks")
	u.sees("h1", "clicks")
	u.search("shipping")
	u.sees("h1", "shipping")
	u.search("reminder-soon")
	u.sees("tbody tr", "reminder-soon", "reminders")
}

func visitStories(u *user, s *shop) {
	u.open("messages/" + s.ids[troubled])
	whole := []string{"half", "answered", "checked", "answered", "checked", "answered", "published", "sent-back", "retried", "dead-lettered"}
	u.readsStory("Dead letter", whole...)
	u.sees("[data-step=answered]", "unknown", "own word")
	u.sees("[data-step=answered]", "commit", "answer to a check")
	u.sees("[data-step=published]", "billing Failed", "returns Filtered out", "shipping Consumed")
	u.sees("[data-step=retried]", "Retry 1", "billing Failed")
	u.sees(`[data-key="Record"]`, "Topic orders")
	records := 0
	for _, step := range s.story(s.ids[troubled]).Steps {
		if step.OffsetID != "" {
			records++
			u.open("messages/" + step.OffsetID)
			u.readsStory("Dead letter", whole...)
			u.sees(`[data-key="Record"]`, step.OffsetID)
		}
	}
	require.Equal(u, 5, records)

	for key, story := range inOrder(map[string][]string{
		"payment-open":    {"Awaiting a verdict", "half", "answered", "next-check"},
		"payment-doubted": {"Rolled back", "half", "answered", "checked", "answered", "will-lapse"},
		"refund-parked":   {"Parked", "half", "answered", "checked", "answered", "checked", "answered", "parked", "will-lapse"},
		"reminder-soon":   {"Delayed", "held", "due"},
		"recalled":        {"Recalled", "held", "recalled"},
		"visit-59":        {"Awaiting consumers", "published"},
	}) {
		u.open("messages/" + s.ids[key])
		u.readsStory(story[0], story[1:]...)
	}
	u.open("messages/" + s.ids["photo"])
	u.sees(".readings li", "scanner", "Delivered, not confirmed", "Attempt 1", "visible again in")
	u.open("messages/0000")
	u.sees(".empty", "Not found", "no stored message")
}

func visitBacklogs(u *user, _ *shop) {
	u.open("transactions")
	u.counts("tbody tr", 2)
	u.sees("tbody tr:first-child", "payment-open", "payments", "checkout")
	u.click(".tabs a", "Doubted")
	u.sees("tbody tr", "payment-doubted")
	u.open("timers")
	u.sees("tbody tr:first-child", "reminder-soon", "Level 1")
	u.sees("tbody tr:last-child", "reminder-late", "Level 4", "in 3h")
	u.sees("tbody tr:first-child .countdown", "in 5")
	u.lacks("tbody tr:first-child .countdown", u.eval(`() => document.querySelector('.countdown').innerText`))
	u.open("dead-letters")
	u.counts("tbody tr", 1)
	u.click("tbody a", troubled)
	u.sees("#outcome", "Dead letter")
}

func visitBodies(u *user, s *shop) {
	body := func() string { return u.eval(`() => document.querySelector('pre').textContent`) }
	u.open("messages/" + s.ids[troubled])
	require.Contains(u, body(), "{\n  \"order\": 9007199254740993,\n")
	require.Contains(u, body(), "\n      \"quantity\": 2\n    }\n  ],\n  \"total\": 58.50,")
	u.click(".segments button", "Text")
	require.Equal(u, orderBody, body())
	u.click(".segments button", "Hex")
	u.sees("pre", `00000 7b 22 6f 72 64 65 72 22`, `{"order":9007199`)
	u.open("messages/" + s.ids["photo"])
	u.sees("pre", "89 50 4e 47", ".PNG")
	u.open("messages/" + s.ids["catalogue"])
	u.sees(`[data-key="Body"] footer`, "zlib", "Only the first 256 KiB")
	u.until(`() => document.querySelector('pre').textContent.length === 256 << 10`)
	downloads := u.TempDir()
	u.check(u.tab.SaveDownloadsIn(downloads))
	u.click("[title=Download]")
	path := filepath.Join(downloads, s.story(s.ids["catalogue"]).Message.OffsetID+".bin")
	raw.Eventually(u, "the whole body is saved", func() bool {
		saved, _ := os.ReadFile(path)
		return string(saved) == catalogue
	})

	staysText := func() {
		u.Helper()
		u.sees("main", markupKey, markupBody, "<i>tag</i>")
		u.counts("main :is(img, script, b, i, u, [href=x])", 0)
	}
	u.search(markupKey)
	u.counts("tbody tr", 1)
	staysText()
	u.click("tbody a")
	u.sees(".properties", "<u>name</u> <a href=x>value</a>")
	staysText()
	u.open("topics/" + url.PathEscape(markupKey))
	u.sees(".empty", markupKey)

	// The policy is a second line: even the page's own scripts cannot make markup.
	require.Equal(u, "TypeError", u.eval(`() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }`))
	raw.Eventually(u, "the violation is reported", func() bool { return len(u.tab.Problems()) > 0 })
	u.provoked = "TrustedHTML"
}

func visitByKeyboard(u *user, _ *shop) {
	focused := func(selector string) {
		u.Helper()
		u.until(`(selector) => document.activeElement.matches(selector)`, selector)
	}
	u.open("overview")
	u.press('g', 'i')
	u.sees("tbody tr", "reminder-late")
	u.press('j', 'j', 'k')
	focused("tbody tr:first-child a")
	// The focus outlasts a refresh that changes its row.
	u.lacks("tbody tr:first-child .countdown", u.eval(`() => document.querySelector('.countdown').innerText`))
	u.press(input.Enter)
	u.sees("h1", "reminder-soon")

	u.press('g', 'g')
	u.sees("h1", "Consumer groups")
	u.press(input.Tab, 's', 'h', 'i', 'p', input.Enter)
	u.until(`() => location.hash === '#/groups?contains=ship'`)
	u.counts("tbody tr", 1)
	focused("[name=contains]")
	u.press(input.Escape, '/')
	focused("#search")
	u.press(input.Escape, '?')
	u.sees("dialog[open]", "Keyboard shortcuts", "Dead letters")
	u.press(input.Escape)
	u.lacks("dialog")
}
