package main

import (
	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// A fault takes a member out of its group until heal is called.
type fault struct {
	name, title string
	inflict     func(g *servers.Group, victim *servers.Server) (heal func() error, err error)
}

var (
	kill = fault{"kill", "kill -9", func(_ *servers.Group, victim *servers.Server) (func() error, error) {
		victim.Kill()
		return victim.Restart, nil
	}}
	wipe = fault{"wipe", "kill -9, and its data removed", func(_ *servers.Group, victim *servers.Server) (func() error, error) {
		victim.Kill()
		return func() error {
			if err := victim.Wipe(); err != nil {
				return err
			}
			return victim.Restart()
		}, nil
	}}
	// stop does not wait for the exit, so that the handover is timed and not the shutdown.
	stop = fault{"stop", "SIGTERM", func(_ *servers.Group, victim *servers.Server) (func() error, error) {
		ended := make(chan error, 1)
		go func() { ended <- victim.Terminate() }()
		return func() error {
			if err := <-ended; err != nil {
				return err
			}
			return victim.Restart()
		}, nil
	}}
	pause = fault{"pause", "SIGSTOP", func(_ *servers.Group, victim *servers.Server) (func() error, error) {
		return victim.Pause()
	}}
	cut = fault{"cut", "Cut off from its peers only", func(g *servers.Group, victim *servers.Server) (func() error, error) {
		return g.Cut(victim, g.Others(victim)...)
	}}
	isolate = fault{"isolate", "Cut off from everything", func(g *servers.Group, victim *servers.Server) (func() error, error) {
		return g.Cut(victim, append(g.Others(victim), g.Nameserver)...)
	}}

	allFaults = []fault{kill, wipe, stop, pause, cut, isolate}
)
