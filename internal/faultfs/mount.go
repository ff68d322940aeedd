package faultfs

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Mount is one process's view of a disk. Paths are relative.
type Mount struct {
	disk *Disk
	dead bool
}

var _ vfs.FS = (*Mount)(nil)

// Mount starts a process.
func (d *Disk) Mount() *Mount { return &Mount{disk: d} }

// Kill ends the process: none of its later changes reaches the disk.
func (m *Mount) Kill() {
	defer m.lock()()
	m.dead = true
}

// Dead reports whether the process was killed or has crashed.
func (m *Mount) Dead() bool {
	defer m.lock()()
	return m.dead
}

func (m *Mount) lock() (unlock func()) {
	m.disk.mu.Lock()
	return m.disk.mu.Unlock
}

func (m *Mount) find(name string) (*node, error) {
	if n := m.disk.names[path.Clean(name)]; n != nil {
		return n, nil
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

func (m *Mount) add(name string, n *node) error {
	_, err := m.find(path.Dir(name))
	if err == nil {
		err = m.change(FailedWrite)
	}
	if err == nil {
		m.disk.setName(path.Clean(name), n)
	}
	return err
}

// Create implements vfs.FS, as do the methods that follow.
func (m *Mount) Create(name string, _ vfs.DiskWriteCategory) (vfs.File, error) {
	defer m.lock()()
	n := new(node)
	if err := m.add(name, n); err != nil {
		return nil, err
	}
	return &file{mount: m, name: name, node: n}, nil
}

func (m *Mount) Open(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	defer m.lock()()
	n, err := m.find(name)
	if err != nil {
		return nil, err
	}
	return &file{mount: m, name: path.Clean(name), node: n}, nil
}

func (m *Mount) OpenReadWrite(name string, category vfs.DiskWriteCategory, _ ...vfs.OpenOption) (vfs.File, error) {
	if f, err := m.Open(name); err == nil {
		return f, nil
	}
	return m.Create(name, category)
}

func (m *Mount) OpenDir(name string) (vfs.File, error) { return m.Open(name) }

func (m *Mount) Remove(name string) error {
	defer m.lock()()
	if _, err := m.find(name); err != nil {
		return err
	}
	// Pebble deletes in the background, so counting that would make a run depend on timing.
	if m.dead || !inCheckpoint(name) {
		if err := m.change(FailedWrite); err != nil {
			return err
		}
	}
	m.disk.setName(name, nil)
	return nil
}

// RemoveAll counts a folder as one change. If that fails, any of the files are gone.
func (m *Mount) RemoveAll(name string) error {
	if info, err := m.Stat(name); err != nil {
		return nil
	} else if !info.IsDir() {
		return m.Remove(name)
	}
	defer m.lock()()
	if m.dead {
		return syscall.EIO
	}
	d, err := m.disk, m.change(FailedWrite)
	for other, n := range d.names {
		if within(other, name) && (err == nil || !n.isDir && d.dice(other).IntN(2) == 0) {
			d.setName(other, nil)
		}
	}
	return err
}

func (m *Mount) Rename(from, to string) error {
	defer m.lock()()
	n, err := m.find(from)
	if err != nil {
		return err
	}
	if n.isDir {
		if err = m.change(FailedWrite); err == nil {
			m.disk.moveFolder(from, to)
		}
		return err
	}
	if err = m.add(to, n); err == nil {
		m.disk.setName(from, nil)
	}
	return err
}

func (m *Mount) MkdirAll(dir string, mode fs.FileMode) error {
	if _, err := m.Stat(dir); err == nil {
		return nil
	}
	if err := m.MkdirAll(path.Dir(dir), mode); err != nil {
		return err
	}
	defer m.lock()()
	return m.add(dir, &node{isDir: true})
}

// Lock keeps nobody out, since a test runs one process at a time.
func (m *Mount) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (m *Mount) List(dir string) (names []string, err error) {
	defer m.lock()()
	prefix := path.Clean(dir) + "/"
	for name := range m.disk.names {
		if rest, inside := strings.CutPrefix(name, prefix); inside && !strings.Contains(rest, "/") {
			names = append(names, rest)
		}
	}
	slices.Sort(names)
	_, err = m.find(dir)
	return names, err
}

func (m *Mount) Stat(name string) (vfs.FileInfo, error) {
	f, err := m.Open(name)
	if err != nil {
		return nil, err
	}
	return f.Stat()
}

func (m *Mount) GetDiskUsage(string) (vfs.DiskUsage, error) {
	defer m.lock()()
	return vfs.DiskUsage{AvailBytes: m.disk.free, TotalBytes: 1 << 40}, nil
}

func (*Mount) Link(string, string) error { return errors.ErrUnsupported }
func (*Mount) ReuseForWrite(string, string, vfs.DiskWriteCategory) (vfs.File, error) {
	return nil, errors.ErrUnsupported
}
func (*Mount) PathBase(name string) string     { return path.Base(name) }
func (*Mount) PathJoin(names ...string) string { return path.Join(names...) }
func (*Mount) PathDir(name string) string      { return path.Dir(name) }
func (*Mount) Unwrap() vfs.FS                  { return nil }

type file struct {
	mount  *Mount
	name   string
	node   *node
	offset int64
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	defer f.mount.lock()()
	if n = copy(p, f.node.data[min(int(offset), len(f.node.data)):]); n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.offset)
	if f.offset += int64(n); n > 0 {
		err = nil
	}
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	defer f.mount.lock()()
	if f.mount.dead {
		return 0, syscall.EIO
	}
	d, err := f.mount.disk, f.mount.change(FailedWrite)
	if err == nil && int(offset)+len(p) > len(f.node.data) && d.refuses(f.name) {
		err = syscall.ENOSPC
	}
	if err != nil && len(p) > 0 {
		p = p[:d.dice(f.name).IntN(len(p))]
	}
	f.node.write(p, int(offset))
	return len(p), err
}

func (f *file) Write(p []byte) (int, error) {
	n, err := f.WriteAt(p, f.offset)
	f.offset += int64(n)
	return n, err
}

func (f *file) Sync() error {
	defer f.mount.lock()()
	d, err := f.mount.disk, f.mount.change(FailedSync)
	switch {
	case f.mount.dead:
	case err != nil:
		if f.node.tear(d.dice(f.name)); d.Lie == HidesSyncFailure {
			return nil
		}
	case f.node.isDir && d.Lie != SkipsFolderSync:
		d.syncFolder(f.name)
	case !f.node.isDir && d.Lie != SkipsFileSync:
		f.node.writeBack(func() bool { return true })
	}
	return err
}

func (f *file) Stat() (vfs.FileInfo, error) {
	defer f.mount.lock()()
	return fileInfo{size: int64(len(f.node.data)), isDir: f.node.isDir}, nil
}

func (f *file) SyncData() error              { return f.Sync() }
func (*file) SyncTo(int64) (bool, error)     { return false, nil }
func (*file) Preallocate(int64, int64) error { return nil }
func (*file) Prefetch(int64, int64) error    { return nil }
func (*file) Close() error                   { return nil }
func (*file) Fd() uintptr                    { return vfs.InvalidFd }

// fileInfo has only what the store and Pebble ask for.
type fileInfo struct {
	vfs.FileInfo
	size  int64
	isDir bool
}

func (i fileInfo) Size() int64          { return i.size }
func (i fileInfo) IsDir() bool          { return i.isDir }
func (fileInfo) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }
