// Package faultfs is a disk in memory that fails as real ones do, the same way for the same seed.
//
// A [Disk] outlives processes. Each process reaches it through a [Mount] of its own, which
// dies with it. What was written and not synced survives that, as the page cache does,
// until a power cut keeps any sectors of it and drops the rest.
package faultfs

import (
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// sectorSize is far below a real disk's, so that small writes tear too.
const sectorSize = 64

// Fault is something that can go wrong with one change to the disk.
type Fault int

// The faults.
const (
	None       Fault = iota
	Crash            // the process dies in the middle of the change
	FailedSync       // an fsync fails, and the pages that it did not write count as clean, as on Linux
	FailedWrite
)

// Lie is a promise that a disk breaks, to show that a test notices.
type Lie int

// The lies.
const (
	Honest Lie = iota
	SkipsFileSync
	SkipsFolderSync
	HidesSyncFailure
)

// Disk is safe for concurrent use.
type Disk struct {
	// Lie must be set before the first Mount.
	Lie Lie

	mu      sync.Mutex
	seed    uint64
	names   map[string]*node
	durable map[string]*node
	journal []naming // not yet synced, oldest first
	changes int

	fault    Fault
	faultAt  int
	struck   bool
	free     uint64
	full     bool
	refusals int
}

type node struct {
	isDir        bool
	data, stable []byte
	dirty        []int // sectors
}

// naming gives a name to a node, or takes it away if that is nil.
type naming struct {
	name   string
	node   *node
	change int
}

// New returns an empty disk with plenty of room.
func New(seed uint64) *Disk {
	root := map[string]*node{".": {isDir: true}}
	return &Disk{seed: seed, names: root, durable: maps.Clone(root), free: 1 << 40}
}

// Copy returns a new disk with the files that a process would see on this one, all synced.
func (d *Disk) Copy(seed uint64) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	copied := New(seed)
	for name, n := range d.names {
		copied.names[name] = &node{isDir: n.isDir, data: slices.Clone(n.data), stable: slices.Clone(n.data)}
	}
	copied.durable = maps.Clone(copied.names)
	return copied
}

// Arm makes the fault strike once, at the first change that it suits after so many others.
func (d *Disk) Arm(fault Fault, after int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault, d.faultAt, d.struck = fault, d.changes+after, false
}

// Struck reports whether the fault that was last armed has happened.
func (d *Disk) Struck() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.struck
}

// SetFree sets the room that the disk reports. It limits no write.
func (d *Disk) SetFree(bytes uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.free = bytes
}

// SetFull makes the writes that need room fail part way. Those of the checkpoint, which
// waits for room, succeed at the third try.
func (d *Disk) SetFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

func inCheckpoint(name string) bool { return strings.Contains(name, "/checkpoint") }

func (d *Disk) refuses(name string) bool {
	if !d.full || !inCheckpoint(name) {
		return d.full
	}
	d.refusals++
	return d.refusals%3 != 0
}

// dice depend on the name and not on earlier throws, so a file that Pebble deletes sooner or later changes no other.
func (d *Disk) dice(name string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	return rand.New(rand.NewPCG(d.seed+uint64(d.changes)<<32, hash.Sum64()))
}

func (d *Disk) setName(name string, n *node) {
	entry := naming{name, n, d.changes}
	entry.applyTo(d.names)
	d.journal = append(d.journal, entry)
}

func (n naming) applyTo(names map[string]*node) {
	if n.node == nil {
		delete(names, n.name)
	} else {
		names[n.name] = n.node
	}
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// moveFolder renames a folder over one that has been removed. Both changes are durable at once.
func (d *Disk) moveFolder(from, to string) {
	d.journal = slices.DeleteFunc(d.journal, func(entry naming) bool { return within(entry.name, to) })
	for i, entry := range d.journal {
		if within(entry.name, from) {
			d.journal[i].name = to + entry.name[len(from):]
		}
	}
	for _, names := range []map[string]*node{d.names, d.durable} {
		maps.DeleteFunc(names, func(name string, _ *node) bool { return within(name, to) })
		for name, n := range maps.Clone(names) {
			if within(name, from) {
				delete(names, name)
				names[to+name[len(from):]] = n
			}
		}
	}
}

func (d *Disk) syncFolder(dir string) {
	d.journal = slices.DeleteFunc(d.journal, func(entry naming) bool {
		inside := path.Dir(entry.name) == dir
		if inside {
			entry.applyTo(d.durable)
		}
		return inside
	})
}

func (n *node) write(data []byte, offset int) {
	if len(data) == 0 {
		return
	}
	n.data = grow(n.data, offset+len(data))
	copy(n.data[offset:], data)
	for sector := offset / sectorSize; sector*sectorSize < offset+len(data); sector++ {
		n.dirty = append(n.dirty, sector)
	}
}

// writeBack takes the chosen dirty sectors to the platter, and forgets that the others are dirty.
func (n *node) writeBack(chosen func() bool) {
	for _, sector := range n.dirty {
		if chosen() {
			from, to := sector*sectorSize, min((sector+1)*sectorSize, len(n.data))
			n.stable = grow(n.stable, to)
			copy(n.stable[from:], n.data[from:to])
		}
	}
	n.dirty = n.dirty[:0]
}

func grow(data []byte, size int) []byte {
	return append(data, make([]byte, max(0, size-len(data)))...)
}

// tear writes back none of the dirty sectors, all, a run from the first, or any.
func (n *node) tear(dice *rand.Rand) {
	left := dice.IntN(len(n.dirty) + 1)
	n.writeBack([]func() bool{
		func() bool { return false },
		func() bool { return true },
		func() bool { left--; return left >= 0 },
		func() bool { return dice.IntN(4) > 0 },
	}[dice.IntN(4)])
}

// CutPower loses any part of what is not synced. Each folder keeps its changes up to some point.
// Every Mount must be dead.
func (d *Disk) CutPower() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes++
	for _, entry := range d.journal {
		if entry.change < d.changes-d.dice(path.Dir(entry.name)).IntN(3)*d.dice("").IntN(40) {
			entry.applyTo(d.durable)
		}
	}
	d.journal = nil
	for _, name := range slices.Sorted(maps.Keys(d.durable)) {
		n, dice := d.durable[name], d.dice(name)
		if d.durable[path.Dir(name)] == nil {
			delete(d.durable, name)
			continue
		}
		if n.tear(dice); dice.IntN(2) == 0 {
			n.stable = grow(n.stable, len(n.data)) // the size got there before the data
		}
		n.data = slices.Clone(n.stable)
	}
	d.names = maps.Clone(d.durable)
}

// change counts one change, and returns the error that it meets. It needs mu.
func (m *Mount) change(suits Fault) error {
	d := m.disk
	if m.dead {
		return syscall.EIO
	}
	if d.changes++; d.fault == None || d.changes <= d.faultAt || d.fault != Crash && d.fault != suits {
		return nil
	}
	m.dead, d.fault, d.struck = d.fault == Crash, None, true
	return syscall.EIO
}
