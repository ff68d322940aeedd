package store

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// KeyKind says which property of a message a lookup matches.
type KeyKind uint64

// The kinds of key in the index.
const (
	ByKey KeyKind = iota + 1 // one word of KEYS
	ByUniqueKey
	ByTag
)

// A key entry is 33 bits of hash over 31 bits of offset in the segment.
const (
	keyOffsetBits = 31
	keyOffsetMask = 1<<keyOffsetBits - 1
	keysPerRun    = 8192
	// maxKeyRuns seals a segment early if its messages have so many keys that its index takes 12 MiB.
	maxKeyRuns = 192
)

// keyHash counts the topic only for a tag, which many topics share. So one lookup finds a key in all of them.
func keyHash(topicHash uint64, kind KeyKind, valueHash uint64) uint64 {
	const oddMultiplier = 0x9E3779B97F4A7C15
	if kind != ByTag {
		topicHash = 0
	}
	return ((topicHash+uint64(kind))*oddMultiplier ^ valueHash) &^ keyOffsetMask
}

// keyIndex finds a segment's messages by key: from memory until the segment is
// sealed, and from a file after.
type keyIndex struct {
	mu      sync.Mutex
	runs    [][]uint64 // full, oldest first
	sorted  int        // how many runs a lookup has sorted
	current []uint64
	file    *keyFile

	held atomic.Int64 // len(runs), for reading without the lock
}

// addRecord indexes r, and returns the hash of its tag.
func (k *keyIndex) addRecord(r *message.Record, position int64) (tag uint32) {
	topic, offset := xxhash.Sum64(r.Topic), uint64(position)%segmentSpan
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, value := range r.Properties.All() {
		switch string(name) {
		case message.UniqueKey:
			k.add(keyHash(topic, ByUniqueKey, xxhash.Sum64(value)) | offset)
		case message.Tags:
			hash := xxhash.Sum64(value)
			k.add(keyHash(topic, ByTag, hash) | offset)
			tag = uint32(hash)
		case message.Keys:
			for len(value) > 0 {
				var word []byte
				if word, value, _ = bytes.Cut(value, []byte{' '}); len(word) > 0 {
					k.add(keyHash(topic, ByKey, xxhash.Sum64(word)) | offset)
				}
			}
		}
	}
	return tag
}

func (k *keyIndex) add(entry uint64) {
	if k.file != nil {
		return // recovery is replaying a segment that already has its file
	}
	if k.current = append(k.current, entry); len(k.current) == keysPerRun {
		k.runs = append(k.runs, k.current)
		k.held.Add(1)
		k.current = make([]uint64, 0, keysPerRun)
	}
}

// lookup returns up to limit of the highest entries in [low, high], highest first.
func (k *keyIndex) lookup(low, high uint64, limit int) (found []uint64, err error) {
	k.sortRuns()
	k.mu.Lock()
	file := k.file
	found = collectDescending(found, k.current, low, high, limit)
	for i := len(k.runs) - 1; i >= 0 && len(found) < limit; i-- {
		run := k.runs[i]
		if i < k.sorted {
			run = narrow(run, low, high)
		}
		found = collectDescending(found, run, low, high, limit)
	}
	k.mu.Unlock()
	if file != nil {
		return file.lookup(low, high, limit)
	}
	return found, nil
}

// sortRuns sorts copies, so that neither appends nor a save in progress wait for it.
func (k *keyIndex) sortRuns() {
	for {
		k.mu.Lock()
		next, runs := k.sorted, k.runs
		var run []uint64
		if next < len(runs) {
			run = runs[next]
		}
		k.mu.Unlock()
		if run == nil {
			return
		}
		run = sortByHash(slices.Clone(run))
		k.mu.Lock()
		if k.sorted == next && next < len(k.runs) {
			k.runs[next] = run
			k.sorted++
		}
		k.mu.Unlock()
	}
}

func narrow(sorted []uint64, low, high uint64) []uint64 {
	from, _ := slices.BinarySearch(sorted, low)
	to, _ := slices.BinarySearch(sorted, high+1)
	return sorted[from:to]
}

func collectDescending(found, entries []uint64, low, high uint64, limit int) []uint64 {
	for i := len(entries) - 1; i >= 0 && len(found) < limit; i-- {
		if entries[i]-low <= high-low {
			found = append(found, entries[i])
		}
	}
	return found
}

// sortByHash is a stable radix sort, several times quicker than comparing.
// Entries arrive in offset order, so they end up wholly sorted.
func sortByHash(entries []uint64) []uint64 {
	const digitBits = 11
	spare := make([]uint64, len(entries))
	for shift := keyOffsetBits; shift < 64; shift += digitBits {
		var starts [1 << digitBits]uint32
		for _, entry := range entries {
			starts[entry>>shift%(1<<digitBits)]++
		}
		var total uint32
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, entry := range entries {
			digit := entry >> shift % (1 << digitBits)
			spare[starts[digit]] = entry
			starts[digit]++
		}
		entries, spare = spare, entries
	}
	return entries
}

// save writes the file of a sealed segment, once, and frees the memory.
func (k *keyIndex) save(f folder, segmentNumber int64) error {
	k.mu.Lock()
	saved, runs := k.file != nil, append(slices.Clone(k.runs), k.current)
	k.mu.Unlock()
	if saved {
		return nil
	}
	path := f.segmentPath(segmentNumber, keysSuffix)
	if err := f.writeAtomically(path, encodeKeyFile(sortByHash(slices.Concat(runs...)))); err != nil {
		return err
	}
	file, err := openKeyFile(f.fs, path)
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.file, k.runs, k.sorted, k.current = file, nil, 0, nil
	k.held.Store(0)
	return nil
}

func (k *keyIndex) close() error {
	if k.file == nil {
		return nil
	}
	return k.file.close()
}
