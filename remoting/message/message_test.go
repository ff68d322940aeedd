package message

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func sample(topic, born string) Record {
	return Record{
		Topic: []byte(topic), Body: []byte("订单"), Properties: Properties(nil).With(Tags, "paid"),
		BornHost: netip.MustParseAddrPort(born), QueueOffset: 7, Position: 1 << 33, PreparedPosition: 9,
		BornTime: 11, StoreTime: 12, QueueID: 3, Flag: -1, ReconsumeTimes: 2, BodyCRC: CRC([]byte("订单")),
	}
}

func TestRecordsSurviveEncodingAndTakeTheStoreHost(t *testing.T) {
	host := netip.MustParseAddrPort("127.0.0.9:10911")
	records := []Record{sample("orders", "127.0.0.1:5"), sample(strings.Repeat("t", 200), "[::1]:6")}
	data := records[1].Append(records[0].Append(nil))
	StampStoreHost(data, host)

	records[1].SysFlag = FlagBornHostV6
	for _, want := range records {
		var got Record
		var err error
		data, err = got.Decode(data)
		require.NoError(t, err)
		want.StoreHost = host
		require.Equal(t, want, got)
	}
	require.Empty(t, data)
}

func TestOffsetID(t *testing.T) {
	id := string(AppendOffsetID(nil, netip.MustParseAddrPort("127.0.0.1:10911"), 0xAB))
	require.Equal(t, "7F00000100002A9F00000000000000AB", id)
	position, ok := ParseOffsetID(id)
	require.True(t, ok)
	require.EqualValues(t, 0xAB, position)
	_, ok = ParseOffsetID("7F00")
	require.False(t, ok)
}

func TestPropertiesAreReadAsClientsReadThem(t *testing.T) {
	p := Properties("a\x011\x02\x01nameless\x02empty\x01\x02junk\x02a\x012\x02b\x01last")
	require.Equal(t, map[string]string{"a": "2", "b": "last"}, p.Map())
	require.Equal(t, "2", string(p.Get("a")))
	require.Equal(t, "b\x01last\x02n\x01-4\x02", string(Properties(nil).WithAllOf(p, "a").WithInt("n", -4)))
}

func FuzzRecord(f *testing.F) {
	seed := sample("orders", "127.0.0.1:5")
	f.Add(seed.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Record
		if _, err := first.Decode(data); err != nil {
			return
		}
		_, err := second.Decode(first.Append(nil))
		require.NoError(t, err)
		require.Equal(t, first.Body, second.Body)
		require.Equal(t, first.Properties, second.Properties)
	})
}

func FuzzBatchItem(f *testing.F) {
	f.Add((&BatchItem{Flag: 1, Body: []byte("x"), Properties: Properties("a\x01b")}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var item BatchItem
		if rest, err := item.Decode(data); err == nil {
			require.Equal(t, data[12:len(data)-len(rest)], item.Append(nil)[12:])
		}
	})
}

func FuzzProperties(f *testing.F) {
	f.Add([]byte("a\x011\x02b\x01\x012"))
	f.Fuzz(func(t *testing.T, data []byte) {
		require.Equal(t, Properties(data).Map(), Properties(nil).WithAllOf(data).Map())
	})
}
