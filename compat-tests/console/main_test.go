// Package console drives the web console in Chromium, against traffic from rocketmq-client-go.
package console

import (
	"flag"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/rlog"
	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/console/browser"
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

var (
	started  *browser.Browser
	chromium = sync.OnceValues(func() (_ *browser.Browser, err error) {
		started, err = browser.Start()
		return started, err
	})
)

func TestMain(m *testing.M) {
	rlog.SetLogLevel("fatal")
	_ = flag.Set("test.parallel", "6") // the tests mostly wait for the next refresh
	code := m.Run()
	if started != nil {
		started.Stop()
	}
	os.Exit(code)
}

// begin makes the test parallel, and starts a broker whose checks and retries come only when the test moves time.
func begin(t *testing.T, dev bool) *servers.Server {
	t.Helper()
	return beginWith(t, servers.Options{Dev: dev, Settings: map[string]string{
		"transactionTimeOut": "3600000", "transactionCheckInterval": "3600000", "transactionCheckMax": "2",
		"messageDelayLevel": "1h 2h 3h 4h", "recallMessageEnable": "true",
	}})
}

func beginWith(t *testing.T, options servers.Options) *servers.Server {
	t.Helper()
	needBrowser(t)
	return servers.Pair(t, options)
}

// needBrowser makes the test parallel, or skips it.
func needBrowser(t *testing.T) {
	t.Helper()
	if servers.Target() == servers.Apache {
		t.Skip("the console is Rocketlet's own")
	}
	servers.RequireTools(t, browser.Program())
	t.Parallel()
}

// user sits at one tab. A script error or a violation of the security policy fails the test.
type user struct {
	*testing.T
	tab  *browser.Tab
	site string
	// provoked is part of the one problem that the test caused on purpose.
	provoked string
}

func newUser(t *testing.T, server *servers.Server, reader browser.Reader) *user {
	t.Helper()
	b, err := chromium()
	require.NoError(t, err)
	tab, err := b.NewTab(reader)
	require.NoError(t, err)
	u := &user{T: t, tab: tab, site: "http://" + server.HTTP + "/"}
	t.Cleanup(func() {
		for _, problem := range tab.Problems() {
			assert.True(t, u.provoked != "" && strings.Contains(problem, u.provoked), problem)
		}
		assert.NoError(t, tab.Close())
	})
	return u
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatalf("%v\n%s shows:\n%s", err, u.address(), u.eval(`() => document.body.innerText`))
	}
}

func (u *user) open(view string) {
	u.Helper()
	u.check(u.tab.Open(u.site + "#/" + view))
}

func (u *user) eval(function string, args ...any) string {
	u.Helper()
	result, err := u.tab.Eval(function, args...)
	require.NoError(u, err)
	return result.Value.Str()
}

func (u *user) until(function string, args ...any) {
	u.Helper()
	u.check(u.tab.Until(function, args...))
}

func (u *user) address() string { return u.eval(`() => location.href`) }

// withTexts finds the element that matches a selector and shows all of some texts. Any white space counts as one blank.
const withTexts = `(selector, texts) => [...document.querySelectorAll(selector)]
	.find((e) => (texts ?? []).every((text) => e.innerText.replace(/\s+/g, ' ').includes(text)))`

func (u *user) sees(selector string, texts ...string) {
	u.Helper()
	u.until(withTexts, selector, texts)
}

func (u *user) lacks(selector string, texts ...string) {
	u.Helper()
	u.until(`(...args) => !(`+withTexts+`)(...args)`, selector, texts)
}

func (u *user) counts(selector string, n int) {
	u.Helper()
	u.until(`(selector, n) => document.querySelectorAll(selector).length === n`, selector, n)
}

func (u *user) find(selector string, texts ...string) *rod.Element {
	u.Helper()
	u.sees(selector, texts...)
	element, err := u.tab.Timeout(browser.Patience).ElementByJS(rod.Eval(withTexts, selector, texts))
	u.check(err)
	return element
}

// click activates an element in one step, since a live list can move between aiming a mouse and pressing it.
func (u *user) click(selector string, texts ...string) {
	u.Helper()
	u.until(`(...args) => { const e = (`+withTexts+`)(...args); e?.click(); return e }`, selector, texts)
}

// fill replaces what a field holds, and leaves the focus in it.
func (u *user) fill(selector, text string) {
	u.Helper()
	u.until(`(selector) => { const e = document.querySelector(selector); e?.focus(); e?.select(); return e }`, selector)
	u.check(u.tab.InsertText(text))
}

func (u *user) press(keys ...input.Key) {
	u.Helper()
	u.check(u.tab.Keyboard.Type(keys...))
}

func (u *user) search(text string) {
	u.Helper()
	u.fill("#search", text)
	u.press(input.Enter)
}

func (u *user) readsStory(outcome string, steps ...string) {
	u.Helper()
	u.sees("#outcome", outcome)
	u.until(`(steps) => [...document.querySelectorAll('[data-step]')].map((e) => e.dataset.step).join(' ') === steps`, strings.Join(steps, " "))
}
