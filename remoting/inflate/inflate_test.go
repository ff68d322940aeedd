package inflate

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"runtime"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"

	"github.com/rocketlet/rocketlet/remoting/message"
)

var codecs = map[string]func(io.Writer) io.WriteCloser{
	"zlib": func(w io.Writer) io.WriteCloser { z, _ := zlib.NewWriterLevel(w, 1); return z },
	"gzip": func(w io.Writer) io.WriteCloser { z, _ := gzip.NewWriterLevel(w, 1); return z },
	"lz4":  func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) },
	"zstd": func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
}

func compress(t testing.TB, codec string, plain []byte) []byte {
	var out bytes.Buffer
	w := codecs[codec](&out)
	_, err := w.Write(plain)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestEachCodecUpToTheLimit(t *testing.T) {
	plain := bytes.Repeat([]byte("an order "), 1000)
	for codec := range codecs {
		compressed := compress(t, codec, plain)
		got, err := Body(&message.Record{SysFlag: message.FlagCompressed, Body: compressed}, len(plain))
		require.NoError(t, err, codec)
		require.Equal(t, plain, got, codec)

		_, err = Bytes(compressed, len(plain)-1)
		require.ErrorIs(t, err, ErrTooLarge, codec)
		_, err = Bytes(compressed[:len(compressed)/2], MaxBody)
		require.ErrorContains(t, err, "cannot be decompressed", codec)

		got, err = Body(&message.Record{Body: compressed}, 1)
		require.NoError(t, err)
		require.Equal(t, compressed, got, "a body without the flag is the user's own")
	}
}

func TestABombCostsNoMoreThanTheLimit(t *testing.T) {
	for codec := range codecs {
		bomb := compress(t, codec, make([]byte, 64<<20))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Bytes(bomb, 1<<20)
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, ErrTooLarge, codec)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(24<<20), codec)
	}
}
