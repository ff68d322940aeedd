package store

import (
	"hash/crc32"
	"slices"
	"sort"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A key file is a segment's key entries, sorted, in pages of 512 bytes:
//
//	checksum of the rest 4 | count 4 | entries 8 each | zeros
//
// It has at least one page. A missing file is rebuilt from its segment on the next start.
const (
	keyPageSize = 512
	keysPerPage = (keyPageSize - 8) / 8
)

func encodeKeyFile(sorted []uint64) []byte {
	data := make([]byte, max(1, (len(sorted)+keysPerPage-1)/keysPerPage)*keyPageSize)
	for page := range slices.Chunk(data, keyPageSize) {
		count := min(len(sorted), keysPerPage)
		be.PutUint32(page[4:], uint32(count))
		for i, entry := range sorted[:count] {
			be.PutUint64(page[8+8*i:], entry)
		}
		be.PutUint32(page, crc32.Checksum(page[4:], castagnoli))
		sorted = sorted[count:]
	}
	return data
}

type keyFile struct {
	*mappedFile
	pages int
}

func openKeyFile(fs vfs.FS, path string) (*keyFile, error) {
	info, err := fs.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 || info.Size()%keyPageSize != 0 {
		return nil, &CorruptionError{File: path, Offset: info.Size(), Reason: "it ends inside a page"}
	}
	file, err := openMapped(fs, path, info.Size())
	if err != nil {
		return nil, err
	}
	return &keyFile{mappedFile: file, pages: int(info.Size() / keyPageSize)}, nil
}

// keyPage is a reusable buffer for one page.
type keyPage struct {
	data    []byte
	entries []uint64
}

func (f *keyFile) read(page *keyPage, number int) (err error) {
	offset := int64(number) * keyPageSize
	page.entries = page.entries[:0]
	if page.data, err = f.appendRange(page.data[:0], offset, keyPageSize); err != nil {
		return err
	}
	count := be.Uint32(page.data[4:])
	if be.Uint32(page.data) != crc32.Checksum(page.data[4:], castagnoli) || count > keysPerPage {
		return &CorruptionError{File: f.path, Offset: offset, Reason: "a page fails its checksum"}
	}
	for i := range count {
		page.entries = append(page.entries, be.Uint64(page.data[8+8*i:]))
	}
	return nil
}

func (f *keyFile) lookup(low, high uint64, limit int) (found []uint64, err error) {
	page := keyPage{data: make([]byte, 0, keyPageSize), entries: make([]uint64, 0, keysPerPage)}
	after := sort.Search(f.pages, func(number int) bool {
		if err == nil {
			err = f.read(&page, number)
		}
		return len(page.entries) == 0 || page.entries[0] > high
	})
	for number := after - 1; err == nil && number >= 0 && len(found) < limit; number-- {
		if err = f.read(&page, number); err == nil {
			if found = collectDescending(found, page.entries, low, high, limit); len(page.entries) == 0 || page.entries[0] < low {
				break
			}
		}
	}
	return found, err
}
