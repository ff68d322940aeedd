package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// anonymousMiB is a process's resident memory, leaving out mapped files, which the kernel can take back.
func anonymousMiB(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	var kib int
	if _, rest, _ := strings.Cut(string(status), "RssAnon:"); err == nil {
		_, err = fmt.Sscan(rest, &kib)
	}
	if err != nil {
		return 0, fmt.Errorf("the server has ended: %w", err)
	}
	return kib >> 10, nil
}

func limitDescriptors(pid int, limit uint64) error {
	return unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: limit}, nil)
}
