package remoting

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const sendHeader = `{"code":310,"extFields":{"a":"order_producers","b":"OrderTopic","c":"TBW102","d":"4","e":"3","f":"0","g":"1798887787000","h":"0",` +
	`"i":"KEYS\u0001order-18273645\u0002UNIQ_KEY\u00017F00000100002A139A55418A2C3E0001\u0002WAIT\u0001true\u0002TAGS\u0001TagA\u0002",` +
	`"j":"0","k":"false","m":"false","n":"broker-a"},"flag":0,"language":"JAVA","opaque":123456,"serializeTypeCurrentRPC":"JSON","version":515}`

func rawFrame(form Serialization, header, body string) []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(form)<<24|uint32(len(header)))
	return append(append(frame, header...), body...)
}

func decoded(t require.TestingT, frame []byte) *Command {
	c := new(Command)
	require.NoError(t, c.Decode(frame))
	return c
}

func fieldMap(c *Command) map[string]string {
	fields := map[string]string{}
	for _, f := range c.Fields {
		fields[string(f.Key)] = string(f.Value)
	}
	return fields
}

func TestDecodeSendHeader(t *testing.T) {
	c := decoded(t, rawFrame(JSON, sendHeader, "body"))
	require.Equal(t, SendMessageV2, c.RequestCode())
	require.Equal(t, []int32{123456, 515, 0}, []int32{c.Opaque, c.Version, c.Flag})
	require.Equal(t, LanguageJava, c.Language)
	require.Equal(t, "body", string(c.Body))
	r := c.Reader()
	require.Equal(t, "KEYS\x01order-18273645\x02UNIQ_KEY\x017F00000100002A139A55418A2C3E0001\x02WAIT\x01true\x02TAGS\x01TagA\x02", r.String("i"))
	require.EqualValues(t, 1798887787000, r.Int64("g"))
	require.NoError(t, r.Err())
}

func TestDecodeTakesWhatJavaTakes(t *testing.T) {
	c := decoded(t, rawFrame(JSON, ` { "later" : [1, {"x": null}, "]"], "code" : "11", "language": "ZIG", "remark": null,
		"extFields" : { "n" : -5 , "b": true, "gone": null, "\u0074": "\ud83d\ude00 \ud83d 中\n" } } `, ""))
	require.Equal(t, PullMessage, c.RequestCode())
	require.Equal(t, LanguageOther, c.Language)
	require.Equal(t, map[string]string{"n": "-5", "b": "true", "t": "😀 \ufffd 中\n"}, fieldMap(c))
	require.Nil(t, c.Body)
}

func TestBinaryHeaderLayout(t *testing.T) {
	header := "\x00\x69" + "\x09" + "\x02\x03" + "\x00\x00\x00\x07" + "\x00\x00\x00\x02" + "\x00\x00\x00\x00" +
		"\x00\x00\x00\x0d" + "\x00\x05topic" + "\x00\x00\x00\x0242"
	f := BeginRequest(nil, Envelope{Opaque: 7, Serialization: Binary, OneWay: true}, GetRouteInfoByTopic)
	f.Int("topic", 42)
	require.Equal(t, rawFrame(Binary, header, "xy"), f.End([]byte("xy")))
}

func TestDecodeRefusesMalformedFrames(t *testing.T) {
	fixed := strings.Repeat("\x00", binaryFixedSize)
	for name, frame := range map[string][]byte{
		"header past the frame": {0, 0, 0, 5, 0, 0, 0, 9, '{'},
		"serialization":         rawFrame(7, "{}", ""),
		"empty header":          rawFrame(JSON, "", ""),
		"array":                 rawFrame(JSON, "[]", ""),
		"trailing text":         rawFrame(JSON, "{}x", ""),
		"open string":           rawFrame(JSON, `{"remark":"abc`, ""),
		"bad escape":            rawFrame(JSON, `{"remark":"\q"}`, ""),
		"code overflow":         rawFrame(JSON, `{"code":4294967306}`, ""),
		"nested field":          rawFrame(JSON, `{"extFields":{"a":{}}}`, ""),
		"deep nesting":          rawFrame(JSON, `{"x":`+strings.Repeat("[", 1000)+strings.Repeat("]", 1000)+"}", ""),
		"many fields":           rawFrame(JSON, `{"extFields":{`+strings.Repeat(`"a":"",`, maxFields)+`"a":""}}`, ""),
		"short binary":          rawFrame(Binary, "abc", ""),
		"negative remark":       rawFrame(Binary, fixed+"\xff\xff\xff\xff", ""),
		"many binary fields":    rawFrame(Binary, fixed+"\x00\x00\x00\x00\x00\x00\x0c\x00"+strings.Repeat("\x00", 0xc00), ""),
	} {
		require.ErrorIs(t, new(Command).Decode(frame), ErrMalformed, name)
	}
}

func TestCommandsSurviveARoundTrip(t *testing.T) {
	reused := new(Command)
	rapid.Check(t, func(t *rapid.T) {
		sent := NewResponse(ResponseCode(rapid.Int16().Draw(t, "code")), rapid.String().Draw(t, "remark"))
		fields := rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "fields")
		for key, value := range fields {
			sent.With(key, value)
		}
		sent.Body = rapid.SliceOf(rapid.Byte()).Draw(t, "body")
		to := Envelope{Opaque: rapid.Int32().Draw(t, "opaque"), Serialization: Serialization(rapid.IntRange(0, 1).Draw(t, "form"))}
		frame := to.Append([]byte("before"), sent)[len("before"):]

		require.NoError(t, reused.Decode(frame))
		got := reused.Clone()
		clear(frame)
		require.Equal(t, to, got.Envelope())
		require.True(t, got.IsResponse())
		require.Equal(t, []any{sent.Code, int32(Version), string(sent.Remark), string(sent.Body)},
			[]any{got.Code, got.Version, string(got.Remark), string(got.Body)})
		require.Equal(t, fields, fieldMap(got))
	})
}

func TestOneWayRequestsGetNoBytes(t *testing.T) {
	require.Equal(t, "kept", string(Envelope{OneWay: true}.Reply([]byte("kept"), SystemError, "no")))
}

func TestFieldReaderNamesTheFirstFault(t *testing.T) {
	c := NewRequest(PullMessage).With("empty", "").With("big", "2147483648").With("q", "1").With("q", "-2").With("yes", "TRUE")
	r := c.Reader()
	require.EqualValues(t, -2, r.Int32("q"))
	require.EqualValues(t, 9, r.Int64Or("empty", 9))
	require.True(t, r.BoolOr("yes", false))
	require.False(t, r.Has("empty"))
	require.NoError(t, r.Err())
	r.Int32("big")
	r.Bytes("empty")
	require.EqualError(t, r.Err(), `the header field big is "2147483648", which is not a 32-bit integer`)

	r = c.Reader()
	r.Int64("empty")
	require.EqualError(t, r.Err(), "the header field empty is missing")
}

func answerSend(c *Command, out []byte) []byte {
	r := c.Reader()
	f := BeginResponse(out, c.Envelope(), Success, "")
	f.Bytes("msgId", r.Bytes("a"))
	f.Int("queueId", int64(r.Int32("e")))
	f.Int("queueOffset", r.Int64("g"))
	f.String("MSG_REGION", "DefaultRegion")
	f.Bool("TRACE_ON", !r.BoolOr("m", false))
	return f.End(nil)
}

func TestHotPathDoesNotAllocate(t *testing.T) {
	c, out := decoded(t, rawFrame(JSON, sendHeader, "body")), make([]byte, 0, 1024)
	inJSON := c.AppendTo(nil)
	c.Serialization = Binary
	for _, frame := range [][]byte{inJSON, c.AppendTo(nil)} {
		require.Zero(t, testing.AllocsPerRun(100, func() {
			if c.Decode(frame) != nil || len(answerSend(c, out)) == 0 {
				t.Fail()
			}
		}))
	}
}

func BenchmarkDecodeSend(b *testing.B) {
	c, frame := new(Command), rawFrame(JSON, sendHeader, "body")
	for b.Loop() {
		if err := c.Decode(frame); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkAnswerSend(b *testing.B) {
	c, out := decoded(b, rawFrame(JSON, sendHeader, "body")), make([]byte, 0, 1024)
	for b.Loop() {
		answerSend(c, out)
	}
}

// requireStable checks that what was decoded can be written and read again unchanged.
func requireStable(t *testing.T, c *Command) {
	c.Serialization = Binary
	for _, f := range c.Fields {
		if len(f.Key) > 0xFFFF {
			return
		}
	}
	again := decoded(t, c.AppendTo(nil))
	require.Equal(t, fieldMap(c), fieldMap(again))
	require.Equal(t, []any{c.Opaque, string(c.Remark), string(c.Body)}, []any{again.Opaque, string(again.Remark), string(again.Body)})
}

func FuzzFrame(f *testing.F) {
	f.Add(rawFrame(JSON, sendHeader, "body"))
	f.Add([]byte{0x7f, 0xff, 0xff, 0xff, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := ReadCommand(bytes.NewReader(data)); err == nil {
			requireStable(t, c)
		}
	})
}

func FuzzBinaryHeader(f *testing.F) {
	f.Add(string(Envelope{Serialization: Binary}.Append(nil, NewResponse(1, "why").With("k", "v"))[prefixSize:]))
	f.Fuzz(func(t *testing.T, header string) {
		if c := new(Command); c.Decode(rawFrame(Binary, header, "")) == nil {
			requireStable(t, c)
		}
	})
}

// FuzzJSONHeader holds the scanner to encoding/json wherever both can read the header.
func FuzzJSONHeader(f *testing.F) {
	f.Add(sendHeader)
	f.Add(`{"remark":"\ud83d\ude00\\\"\u00e9","extFields":{"":"","a":"\/","\n":"x"},"x":[{"y":1e3}]}`)
	f.Fuzz(func(t *testing.T, header string) {
		c := new(Command)
		if c.Decode(rawFrame(JSON, header, "")) != nil {
			return
		}
		var top map[string]any
		if utf8.ValidString(header) && json.Unmarshal([]byte(header), &top) == nil {
			if remark, ok := top["remark"].(string); ok {
				require.Equal(t, remark, string(c.Remark))
			}
			fields, _ := top["extFields"].(map[string]any)
			for key, value := range fields {
				if text, ok := value.(string); ok {
					require.Equal(t, text, string(c.Field(key)))
				}
			}
		}
		written := c.AppendTo(nil)[prefixSize:]
		require.True(t, json.Valid(written) && utf8.Valid(written))
		requireStable(t, c)
	})
}
