package reliability

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting/message"
)

const mountPointVariable = "SMALL_DISK_MOUNT_POINT"

// onASmallDisk runs the test again in a mount namespace of its own, where it gets a disk of 4 MiB.
func onASmallDisk(t *testing.T, test func(disk string)) {
	if disk := os.Getenv(mountPointVariable); disk != "" {
		if err := syscall.Mount("small", disk, "tmpfs", 0, "size=4m"); err != nil {
			t.Skipf("cannot mount a tmpfs: %v", err)
		}
		test(disk)
		return
	}
	t.Parallel()
	child := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), mountPointVariable+"="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}}
	output, err := child.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran || strings.Contains(string(output), "--- SKIP") {
		t.Skipf("this user cannot have a mount namespace: %v\n%s", err, output)
	}
	require.NoError(t, err, "%s", output)
}

// fill takes the rest of a disk, as another program might.
func fill(t *testing.T, disk string) (free func()) {
	var usage syscall.Statfs_t
	require.NoError(t, syscall.Statfs(disk, &usage))
	path := filepath.Join(disk, "other")
	if err := os.WriteFile(path, make([]byte, int(usage.Bavail)*int(usage.Bsize)), 0o600); !errors.Is(err, syscall.ENOSPC) {
		require.NoError(t, err)
	}
	return func() { require.NoError(t, os.Remove(path)) }
}

func TestNearAFullDiskSendsStopAndResumeByThemselves(t *testing.T) {
	onASmallDisk(t, func(disk string) {
		s := newSite(t, filepath.Join(disk, "data"), "minFreeDiskBytes=1MiB", "mappedFileSizeCommitLog=256KiB").start()
		commit := s.sendHalf("orders", "committed")
		fires := s.sendHalf("orders", "fired", message.DelayMillis, "20") // the delay starts at its commit
		big := sending("filler", strings.Repeat("x", 64<<10))
		s.await("sends are refused", func() bool { return s.call(big).Err() != nil })
		s.expectOnlySendsRefused(commit)
		s.must(fires)
		s.await("the timer fires", func() bool { return slices.Contains(s.bodies("orders"), "fired") })
		require.Zero(t, s.minOffset("filler"), "nothing is deleted to make room")

		s.configure("fileReservedTime=100ms")
		s.await("retention makes room", func() bool { return s.call(big).Err() == nil })
	})
}

func TestAFullDiskAnswersEverySendAndLosesNothing(t *testing.T) {
	for _, mode := range []string{"SYNC_FLUSH", "ASYNC_FLUSH"} {
		t.Run(mode, func(t *testing.T) {
			onASmallDisk(t, func(disk string) {
				s := newSite(t, filepath.Join(disk, "data"), "flushDiskType="+mode).start()
				var acknowledged []string
				count := 0
				send := func() error {
					count++
					body := fmt.Sprint(count, strings.Repeat("x", 1500))
					response := s.call(sending("orders", body))
					if response.Err() == nil {
						acknowledged = append(acknowledged, body)
					}
					return response.Err()
				}
				expectAllOnce := func() {
					stored := s.bodies("orders")
					require.Subset(t, stored, acknowledged)
					require.Len(t, slices.Compact(slices.Sorted(slices.Values(stored))), len(stored))
				}
				fillUp := func() (free func()) {
					require.NoError(t, send())
					free = fill(t, disk)
					// The broker learns of it only from a write that fails, so that send is answered too.
					s.await("sends are refused", func() bool { return send() != nil })
					require.ErrorContains(t, send(), "the disk is")
					return free
				}
				for range 2 {
					free := fillUp()
					expectAllOnce()
					free()
					s.await("sending resumes", func() bool { return send() == nil })
				}
				require.Empty(t, s.broker.Failed())

				free := fillUp()
				_ = s.broker.Close() // it cannot write its checkpoint
				free()
				s.start()
				expectAllOnce()
				require.Contains(t, s.logged(), "the disk is full: nothing is acknowledged")
			})
		})
	}
}
