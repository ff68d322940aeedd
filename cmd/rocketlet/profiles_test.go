package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProfilesAreWrittenWhenTheWorkEnds(t *testing.T) {
	p := profiles{cpu: filepath.Join(t.TempDir(), "cpu"), mutex: filepath.Join(t.TempDir(), "mutex")}
	if err := p.record(func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{p.cpu, p.mutex} {
		if text, err := os.ReadFile(path); err != nil || !strings.HasPrefix(string(text), "\x1f\x8b") {
			t.Errorf("%s is no gzipped profile: %v", path, err)
		}
	}
}

func TestABadProfilePathStopsTheStart(t *testing.T) {
	p := profiles{mutex: filepath.Join(t.TempDir(), "missing", "mutex")}
	err := p.record(func() error {
		t.Error("the work ran")
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "--mutex-profile") {
		t.Errorf("got %v, want an error that names the flag", err)
	}
}
