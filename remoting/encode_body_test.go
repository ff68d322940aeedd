package remoting

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHeaderIsPutBeforeItsBodyWhateverRoomWasLeft(t *testing.T) {
	for _, to := range []Envelope{{Opaque: 7}, {Opaque: 7, Serialization: Binary}, {OneWay: true}} {
		want := to.Append([]byte("earlier"), NewResponse(Success, "").WithInt("next", 12).WithBody([]byte("body")))
		for room := range 200 {
			frame := BeginResponse(nil, to, Success, "")
			frame.Int("next", 12)
			built := append(append([]byte("earlier"), make([]byte, room)...), "body"...)
			got, _ := frame.EndBefore(built, len("earlier"), room)
			require.Equal(t, string(want), string(got), "room %d", room)
		}
	}
}
