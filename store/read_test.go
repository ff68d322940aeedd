package store

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARunEndsAtItsRoomAtItsSegmentAndBeforeDamage(t *testing.T) {
	s := open(t, Options{Dir: t.TempDir(), Manual: true})
	var positions []int64
	var records [][]byte
	for i, letter := range "abcde" {
		if i == 4 {
			update(t, s, (*Tx).Roll)
		}
		r := send(t, s, "orders", strings.Repeat(string(letter), 100))
		positions, records = append(positions, r.Position), append(records, r.Append(nil))
	}
	size := len(records[0])
	for room, want := range map[int]int{0: 1, 2*size - 1: 1, 2 * size: 2, 9 * size: 4} {
		run, err := s.ReadRun([]byte("before"), positions, room)
		require.NoError(t, err)
		require.Equal(t, "before"+string(slices.Concat(records[:want]...)), string(run), "room %d", room)
	}

	first := s.segments.snapshot()[0]
	file, err := os.OpenFile(first.path, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte("!"), positions[2]-first.start()+100)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	run, err := s.ReadRun(nil, positions, 9*size)
	require.Equal(t, slices.Concat(records[:2]...), run)
	var damage *CorruptionError
	require.ErrorAs(t, err, &damage)
	require.Equal(t, positions[2]-first.start(), damage.Offset)
}
