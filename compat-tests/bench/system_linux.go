package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime is the user and system time of some processes. Their CPU clocks count nanoseconds, where /proc counts ticks of 10 ms.
func cpuTime(pids []int) (total time.Duration, err error) {
	for _, pid := range pids {
		const schedulerClock = 2
		var used unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used); err != nil {
			return 0, fmt.Errorf("process %d has ended: %w", pid, err)
		}
		total += time.Duration(used.Nano())
	}
	return total, nil
}

// compilerTime is the part of cpuTime that the processes' just-in-time compilers have used, if they are JVMs.
func compilerTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
		for _, thread := range threads {
			// A thread that has just ended reads as empty.
			if name, _ := os.ReadFile(thread + "/comm"); bytes.Contains(name, []byte("CompilerThre")) {
				var nanoseconds int64
				statistics, _ := os.ReadFile(thread + "/schedstat")
				_, _ = fmt.Sscan(string(statistics), &nanoseconds)
				total += time.Duration(nanoseconds)
			}
		}
	}
	return total
}

// anonymousMiB is the resident memory of some processes, leaving out mapped files, which the kernel can take back.
func anonymousMiB(pids []int) (total float64, err error) {
	for _, pid := range pids {
		kib, err := strconv.ParseFloat(procField(fmt.Sprintf("/proc/%d/status", pid), "RssAnon"), 64)
		if err != nil {
			return 0, fmt.Errorf("the memory of process %d: %w", pid, err)
		}
		total += kib / 1024
	}
	return total, nil
}

// procField is empty if the file or the field is missing.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*?)( kB)?$`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func describeMachine() (string, error) {
	kib, err := strconv.ParseFloat(procField("/proc/meminfo", "MemTotal"), 64)
	return fmt.Sprintf("%d cores (%s), %.0f GiB, linux/%s, %s", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"),
		kib/(1<<20), runtime.GOARCH, runtime.Version()), err
}

func syncData(file *os.File) error { return unix.Fdatasync(int(file.Fd())) }
