package browser

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
)

// Patience is how long a tab waits for anything. It is reached only by failures.
const Patience = 2 * time.Minute

// Reader is what a browser says about its user. The zero value reads English, in the light, on a laptop.
type Reader struct {
	Language string
	Dark     bool
	Width    int
}

// Tab is a page with storage of its own.
type Tab struct {
	*rod.Page
	profile *rod.Browser

	mu       sync.Mutex
	problems []string
}

// NewTab opens a blank tab.
func (b *Browser) NewTab(reader Reader) (*Tab, error) {
	profile, err := b.rod.Incognito()
	if err != nil {
		return nil, err
	}
	page, err := profile.Page(proto.TargetCreateTarget{})
	if err != nil {
		return nil, err
	}
	t := &Tab{Page: page, profile: profile}
	go page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) { t.note(e.ExceptionDetails.Exception.Description) },
		func(e *proto.RuntimeConsoleAPICalled) { t.note(e.Args[0].Description) },
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source == proto.LogLogEntrySourceSecurity {
				t.note(e.Entry.Text)
			}
		},
	)()
	return t, errors.Join(
		proto.EmulationSetUserAgentOverride{UserAgent: "Chromium", AcceptLanguage: cmp.Or(reader.Language, "en-US")}.Call(page),
		proto.EmulationSetFocusEmulationEnabled{Enabled: true}.Call(page),
		proto.EmulationSetDeviceMetricsOverride{Width: cmp.Or(reader.Width, 1360), Height: 860, DeviceScaleFactor: 1}.Call(page),
		t.SetDark(reader.Dark))
}

// SetDark changes the system's colour scheme.
func (t *Tab) SetDark(dark bool) error {
	scheme := &proto.EmulationMediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	return proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{scheme}}.Call(t.Page)
}

func (t *Tab) note(problem string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.problems = append(t.problems, problem)
}

// Problems returns the uncaught errors, the console's output and the violations of the security policy so far.
func (t *Tab) Problems() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.problems)
}

// Until waits for a JavaScript function to return something true.
func (t *Tab) Until(function string, args ...any) error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(25 * time.Millisecond) {
		result, err := t.Timeout(Patience).Eval(`(...args) => Boolean((`+function+`)(...args))`, args...)
		if err == nil && result.Value.Bool() {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("still false after %v: %s with %q", Patience, function, args), err)
		}
	}
}

// Open goes to an address of the console, and waits until its view is drawn.
func (t *Tab) Open(address string) error {
	// The old view stays for a moment after the address has changed, and the same address draws nothing new.
	_, err := t.Eval(`address => {
		document.querySelector('main')?.replaceChildren()
		if (location.href === new URL(address).href) history.replaceState(null, '', '#')
	}`, address)
	if err != nil {
		return err
	}
	if err := t.Timeout(Patience).Navigate(address); err != nil {
		return err
	}
	return t.Until(`() => document.querySelector('main')?.firstChild && !document.querySelector('[aria-busy]')`)
}

// SaveDownloadsIn makes downloads go to a folder, under the names that the page gives them.
func (t *Tab) SaveDownloadsIn(dir string) error {
	return proto.BrowserSetDownloadBehavior{Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllow,
		BrowserContextID: t.profile.BrowserContextID, DownloadPath: dir}.Call(t.profile)
}

// Close closes the tab and drops its storage.
func (t *Tab) Close() error { return t.profile.Close() }
