// Package inflate undoes the compression that clients apply to message bodies, up to a stated size.
package inflate

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// MaxBody is the largest body that a client's frame can carry, and so the usual limit.
const MaxBody = 16 << 20

// ErrTooLarge reports data that would grow past the limit. No more than the limit was produced to find out.
var ErrTooLarge = errors.New("the body is too large when decompressed")

// Body returns a record's body as its producer wrote it. One that is not compressed is returned as it is.
func Body(r *message.Record, limit int) ([]byte, error) {
	if r.SysFlag&message.FlagCompressed == 0 {
		return r.Body, nil
	}
	return Bytes(r.Body, limit)
}

// Bytes decompresses zlib, gzip, an LZ4 frame or zstd. The data's first bytes say which, as they do for the gRPC
// clients, whose protocol has one label for all four.
func Bytes(compressed []byte, limit int) ([]byte, error) {
	plain, _, err := Prefix(compressed, limit+1)
	switch {
	case len(plain) > limit, errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	case err != nil:
		return nil, fmt.Errorf("the body cannot be decompressed: %w", err)
	}
	return plain, nil
}

// Prefix is Bytes for a caller who wants no more than the first limit bytes. It also names the codec.
func Prefix(compressed []byte, limit int) (plain []byte, codec string, err error) {
	reader, codec, err := open(compressed, limit)
	if err != nil {
		return nil, codec, err
	}
	defer func() { _ = reader.Close() }() // it can only repeat the error of the read
	plain, err = io.ReadAll(io.LimitReader(reader, int64(limit)))
	return plain, codec, err
}

func open(compressed []byte, limit int) (reader io.ReadCloser, codec string, err error) {
	// usualWindow is what a streaming zstd encoder may ask for, however little it goes on to write.
	const usualWindow = 8 << 20
	source := bytes.NewReader(compressed)
	switch {
	case bytes.HasPrefix(compressed, []byte{0x1F, 0x8B}):
		reader, err = gzip.NewReader(source)
		return reader, "gzip", err
	case bytes.HasPrefix(compressed, []byte{0x04, 0x22, 0x4D, 0x18}):
		return io.NopCloser(lz4.NewReader(source)), "lz4", nil
	case bytes.HasPrefix(compressed, []byte{0x28, 0xB5, 0x2F, 0xFD}):
		decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(limit, usualWindow))))
		if err != nil {
			return nil, "zstd", err
		}
		return decoder.IOReadCloser(), "zstd", nil
	}
	reader, err = zlib.NewReader(source)
	return reader, "zlib", err
}
