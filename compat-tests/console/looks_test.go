package console

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/compat-tests/console/browser"
)

var screenshots = flag.String("screenshots", "", "save a picture of each view in this folder")

func visitEveryView(u *user, s *shop, language string) {
	for _, view := range []struct{ address, en, zh string }{
		{"messages", "Messages", "消息"}, {"messages/" + s.ids[troubled], "Half message stored", "半消息已存储"},
		{"topics", "Read and write", "可读写"}, {"topics/orders", "Latest messages", "最新消息"},
		{"groups", "Lag", "堆积量"}, {"groups/billing", "Subscriptions", "订阅关系"},
		{"transactions", "Next check", "下次回查"}, {"timers", "Countdown", "倒计时"}, {"dead-letters", "Attempts", "投递次数"},
		{"clients", "Heartbeat", "心跳"}, {"publish", "Body", "消息体"}, {"controls", "No faults", "没有故障"}, {"overview", "Warnings", "警告"},
	} {
		u.open(view.address)
		u.sees("main", map[string]string{"en": view.en, "zh": view.zh}[language])
		for _, blemish := range []string{"undefined", "NaN", "[object"} {
			u.lacks("body", blemish)
		}
		u.until(`() => [document.documentElement, ...document.querySelectorAll('.scroll')].every((e) => e.scrollWidth <= e.clientWidth)`)
		u.until(`() => [...document.querySelectorAll('a, button, input, select, textarea')].every((e) => e.ariaLabel || e.textContent || e.labels?.length)`)
		section, item, _ := strings.Cut(view.address, "/")
		if item != "" {
			section += "-one"
		}
		u.photograph(section + "-" + language)
	}
}

func (u *user) photograph(name string) {
	if *screenshots == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		u.check(u.tab.SetDark(theme == "dark"))
		picture, err := u.tab.Screenshot(strings.HasPrefix(name, "messages-one"), nil)
		u.check(err)
		require.NoError(u, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s.png", name, theme)), picture, 0o644))
	}
}

func TestPreferencesFollowTheBrowserUntilChosen(t *testing.T) {
	u := newUser(t, begin(t, false), browser.Reader{Language: "fr,zh-TW,en", Dark: true, Width: 400})
	isDark := func(wanted bool) {
		t.Helper()
		u.until(`(wanted) => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128 === wanted`, wanted)
	}
	u.open("messages")
	u.sees("html[lang=zh-CN] .empty", "还没有消息")
	u.until(`() => document.documentElement.scrollWidth <= 400`)
	u.photograph("phone")
	u.check(u.tab.SetDark(false))
	isDark(false)
	u.check(u.tab.SetDark(true))
	isDark(true)

	u.click("#theme")
	u.click("#language")
	u.sees("h1", "Messages")
	u.check(u.tab.Open(u.site + "?again#/timers"))
	u.sees("html[lang=en] h1", "Timers")
	isDark(false)
}
