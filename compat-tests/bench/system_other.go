//go:build !linux

package main

import (
	"errors"
	"os"
	"time"
)

var errNeedsLinux = errors.New("measuring another process's CPU time and memory needs Linux")

func cpuTime([]int) (time.Duration, error) { return 0, errNeedsLinux }
func compilerTime([]int) time.Duration     { return 0 }
func anonymousMiB([]int) (float64, error)  { return 0, errNeedsLinux }
func describeMachine() (string, error)     { return "", errNeedsLinux }
func evict(string, []int) (int64, error)   { return 0, errNeedsLinux }
func syncData(file *os.File) error         { return file.Sync() }
