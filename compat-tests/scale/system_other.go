//go:build !linux

package main

import "errors"

var errNeedsLinux = errors.New("measuring and limiting another process needs Linux")

func anonymousMiB(int) (int, error) { return 0, errNeedsLinux }

func limitDescriptors(int, uint64) error { return errNeedsLinux }
