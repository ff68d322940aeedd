// Package browser drives a headless Chromium that can reach nothing but this machine.
package browser

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/cdp"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// Program is the browser to run: the one that CHROMIUM names, or else chromium on the PATH.
func Program() string { return cmp.Or(os.Getenv("CHROMIUM"), "chromium") }

var flags = []string{
	"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
	"--disable-sync", "--disable-extensions", "--disable-dev-shm-usage", "--no-proxy-server", "--hide-scrollbars", "--remote-debugging-port=0",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
}

var listening = regexp.MustCompile(`DevTools listening on (\S+)\n`)

// Browser is a running Chromium.
type Browser struct {
	rod     *rod.Browser
	process *servers.Process
	dir     string
}

// Start runs Chromium with a new profile.
func Start() (*Browser, error) {
	dir, err := os.MkdirTemp("", "chromium-")
	if err != nil {
		return nil, err
	}
	b := &Browser{dir: dir}
	args := append([]string{"--user-data-dir=" + filepath.Join(dir, "profile")}, flags...)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses root otherwise
	}
	if b.process, err = servers.Spawn(filepath.Join(dir, "chromium.out"), nil, Program(), append(args, "about:blank")...); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := b.connect(); err != nil {
		b.Stop()
		return nil, err
	}
	return b, nil
}

func (b *Browser) connect() error {
	var match []string
	err := b.process.Await("listen", 20*time.Millisecond, func() bool {
		match = listening.FindStringSubmatch(b.process.Output())
		return match != nil
	})
	if err != nil {
		return err
	}
	client, err := cdp.StartWithURL(context.Background(), match[1], nil)
	if err != nil {
		return err
	}
	b.rod = rod.New().Client(client).NoDefaultDevice()
	return b.rod.Connect()
}

// Stop ends Chromium and removes its profile.
func (b *Browser) Stop() {
	_ = b.process.Terminate() // it is killed if it hangs
	_ = os.RemoveAll(b.dir)   // its helpers may still be writing
}
