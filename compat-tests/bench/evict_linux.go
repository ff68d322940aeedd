package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// evict takes one server's store files out of the page cache, and returns how many of their bytes are still there.
func evict(dir string, pids []int) (cached int64, err error) {
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return 0, err
	}
	if err := eachFile(dir, func(file *os.File) error { return file.Sync() }); err != nil {
		return 0, err
	}
	for _, pid := range pids {
		if err := pageOut(pid, dir); err != nil {
			return 0, fmt.Errorf("paging out the store's mapped files, which takes CAP_SYS_NICE: %w", err)
		}
	}
	err = eachFile(dir, func(file *os.File) error {
		if err := unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
			return err
		}
		bytes, err := cachedBytes(file)
		cached += bytes
		return err
	})
	return cached, err
}

func eachFile(dir string, visit func(*os.File) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var file *os.File
			if file, err = os.Open(path); err == nil {
				return errors.Join(visit(file), file.Close())
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the server has just deleted it
		}
		return err
	})
}

// pageOut releases a process's mappings of the files under dir: posix_fadvise passes over pages that are mapped.
func pageOut(pid int, dir string) error {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return err
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(process) }()
	for line := range strings.Lines(string(maps)) {
		if !strings.Contains(line, " "+dir+"/") {
			continue
		}
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err != nil {
			return err
		}
		span := [2]uintptr{start, end - start}
		_, _, errno := unix.Syscall6(unix.SYS_PROCESS_MADVISE, uintptr(process), uintptr(unsafe.Pointer(&span)), 1, unix.MADV_PAGEOUT, 0, 0)
		if errno != 0 && errno != unix.ENOMEM { // which means that it has just been unmapped
			return errno
		}
	}
	return nil
}

func cachedBytes(file *os.File) (cached int64, err error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return 0, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Munmap(data) }()
	pageSize := os.Getpagesize()
	pages := make([]byte, (len(data)+pageSize-1)/pageSize)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), uintptr(unsafe.Pointer(&pages[0])))
	if errno != 0 {
		return 0, errno
	}
	for _, page := range pages {
		cached += int64(page&1) * int64(pageSize)
	}
	return cached, nil
}
