package store

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const scanChunk = 1 << 20

// scanner walks the batches of one segment file.
type scanner struct {
	file     *mappedFile
	start    int64 // the segment's first position
	fileSize int64
	offset   int64 // of the next batch
	data     []byte
}

func (f folder) openScanner(number int64) (*scanner, error) {
	path := f.segmentPath(number, segmentSuffix)
	info, err := f.fs.Stat(path)
	if err != nil {
		return nil, err
	}
	file, err := openMapped(f.fs, path, info.Size())
	return &scanner{file: file, start: number << segmentBits, fileSize: info.Size()}, err
}

func (sc *scanner) read(offset, size int64) (err error) {
	sc.data, err = sc.file.appendRange(sc.data[:0], offset, min(size, sc.fileSize-offset))
	return err
}

// next loads the batch at offset into data and steps over it. It reports false
// where there is no intact batch.
func (sc *scanner) next() (header batchHeader, intact bool, err error) {
	if sc.fileSize-sc.offset < batchHeaderSize {
		return header, false, nil
	}
	if err := sc.read(sc.offset, batchHeaderSize); err != nil {
		return header, false, err
	}
	header, intact = decodeBatchHeader(sc.data, sc.start+sc.offset)
	if !intact || header.size > sc.fileSize-sc.offset {
		return header, false, nil
	}
	if err := sc.read(sc.offset, header.size); err != nil || !intactEntries(sc.data[batchHeaderSize:], header.entriesSum) {
		return header, false, err
	}
	sc.offset += header.size
	return header, true, nil
}

// restIsBlank reports whether only zeros follow offset.
func (sc *scanner) restIsBlank() (bool, error) {
	for at := sc.offset; at < sc.fileSize; at += scanChunk {
		if err := sc.read(at, scanChunk); err != nil || slices.Max(sc.data) != 0 {
			return false, err
		}
	}
	return true, nil
}

// eachLaterHeader searches from offset on for batch headers, whatever lies between them, until visit returns false.
func (sc *scanner) eachLaterHeader(visit func(batchHeader) bool) error {
	for chunk := sc.offset; chunk < sc.fileSize; chunk += scanChunk {
		if err := sc.read(chunk, scanChunk+batchHeaderSize); err != nil {
			return err
		}
		for at := 0; ; at++ {
			found := bytes.Index(sc.data[at:], []byte(batchMagic))
			if at += found; found < 0 || at >= scanChunk {
				break
			}
			if header, ok := decodeBatchHeader(sc.data[at:], sc.start+chunk+int64(at)); ok && !visit(header) {
				return nil
			}
		}
	}
	return nil
}

// settle makes what lies before offset durable, and overwrites the rest with zeros. It writes
// the bytes from unproven on even where they look right: after a failed fsync, the kernel
// shows pages that it will never write.
func (sc *scanner) settle(f folder, unproven int64) error {
	file, err := f.fs.OpenReadWrite(sc.file.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	for at := min(max(unproven, 0), sc.offset); at < sc.fileSize && err == nil; at += scanChunk {
		if err = sc.read(at, scanChunk); err != nil {
			break
		}
		tail := sc.data[min(max(sc.offset-at, 0), int64(len(sc.data))):]
		looksRight := len(tail) == 0 || slices.Max(tail) == 0
		clear(tail)
		if _, err = file.WriteAt(sc.data, at); looksRight && isDiskFull(err) {
			err = nil // a hole, or a file system that copies on write
		}
	}
	return errors.Join(err, f.sync(file), file.Close())
}
