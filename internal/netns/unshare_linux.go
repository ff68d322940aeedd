package netns

import "golang.org/x/sys/unix"

func unshare() (thread int, err error) { return unix.Gettid(), unix.Unshare(unix.CLONE_NEWNET) }
