package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStoreVerifyNamesDamageAndRepairNamesWhatIsLost(t *testing.T) {
	dir := t.TempDir()
	run := func(wantCode int, args ...string) string {
		p := start(t, append([]string{"store"}, args...)...)
		require.Equal(t, wantCode, p.ExitCode(t))
		return p.Stdout.String() + p.Stderr.String()
	}
	require.Contains(t, run(1, "verify", dir), "holds no Rocketlet store")
	s := startServer(t, "storePathRootDir="+dir, "brokerName=probed")
	expectHealthy(t, "--addresses-file", string(s.file))
	require.Contains(t, run(1, "repair", dir), "in use by another broker")
	terminate(t, s.Process)
	require.Contains(t, run(0, "verify", dir), "damaged places: 0")

	segment := filepath.Join(dir, "log", "0000000000.log")
	data, err := os.ReadFile(segment)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(segment, bytes.Replace(data, []byte("health"), []byte("wealth"), 1), 0o600))
	require.Contains(t, run(1, "verify", dir), segment+" is corrupt at offset 0")
	config := filepath.Join(t.TempDir(), "broker.conf")
	require.NoError(t, os.WriteFile(config, []byte("brokerName=probed\nstorePathRootDir="+filepath.ToSlash(dir)), 0o600))
	require.Contains(t, run(0, "repair", "-c", config), "lost: topic probed, queue 0, offsets 0 to 0")
	run(0, "verify", dir)
	expectHealthy(t, "--addresses-file", string(startServer(t, "-c", config).file))
}
