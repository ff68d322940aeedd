package remoting

import (
	"encoding/binary"
	"slices"
	"strconv"
)

// Envelope is all that must be kept of a request in order to answer it.
type Envelope struct {
	Opaque        int32
	Serialization Serialization
	OneWay        bool
}

// Envelope returns what a response to c needs.
func (c *Command) Envelope() Envelope { return Envelope{c.Opaque, c.Serialization, c.IsOneWay()} }

// Reply appends a response with no fields and no body, or nothing if the request was one-way.
func (e Envelope) Reply(dst []byte, code ResponseCode, remark string) []byte {
	f := BeginResponse(dst, e, code, remark)
	return f.End(nil)
}

// Append appends response as the answer to the request, or nothing if that was one-way.
func (e Envelope) Append(dst []byte, response *Command) []byte {
	f := BeginResponse(dst, e, response.ResponseCode(), string(response.Remark))
	f.fields(response.Fields)
	return f.End(response.Body)
}

// AppendTo appends c's frame exactly as c describes it.
func (c *Command) AppendTo(dst []byte) []byte {
	f := begin(dst, c.Serialization, c.Code, c.Language, c.Version, c.Opaque, c.Flag, string(c.Remark))
	f.fields(c.Fields)
	return f.End(c.Body)
}

// Frame is a frame being appended to a caller's slice:
//
//	f := BeginResponse(out, envelope, Success, "")
//	f.Int("offset", 42)
//	out = f.End(body)
//
// or, to build the body in place:
//
//	out = f.EndHeader()
//	out = append(out, ...)
//	out = f.Finish(out)
//
// The answer to a one-way request is cut off again by End and Finish, so handlers need not tell the two apart.
type Frame struct {
	buf           []byte
	start         int
	fieldsStart   int
	serialization Serialization
	unwanted      bool
}

// BeginResponse starts the response to a request, in the request's serialization.
func BeginResponse(dst []byte, to Envelope, code ResponseCode, remark string) Frame {
	f := begin(dst, to.Serialization, int32(code), LanguageGo, Version, to.Opaque, FlagResponse, remark)
	f.unwanted = to.OneWay
	return f
}

// BeginRequest starts a request.
func BeginRequest(dst []byte, as Envelope, code RequestCode) Frame {
	var flag int32
	if as.OneWay {
		flag = FlagOneWay
	}
	return begin(dst, as.Serialization, int32(code), LanguageGo, Version, as.Opaque, flag, "")
}

func begin(b []byte, form Serialization, code int32, language Language, version, opaque, flag int32, remark string) Frame {
	start := len(b)
	b = append(b, 0, 0, 0, 0, 0, 0, 0, 0)
	if form == Binary {
		b = append(binary.BigEndian.AppendUint16(b, uint16(code)), byte(language))
		b = binary.BigEndian.AppendUint16(b, uint16(version))
		b = binary.BigEndian.AppendUint32(b, uint32(opaque))
		b = binary.BigEndian.AppendUint32(b, uint32(flag))
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(remark))), remark...)
		b = append(b, 0, 0, 0, 0)
	} else {
		b = strconv.AppendInt(append(b, `{"code":`...), int64(code), 10)
		b = strconv.AppendInt(append(b, `,"flag":`...), int64(flag), 10)
		b = append(append(b, `,"language":"`...), language.String()...)
		b = strconv.AppendInt(append(b, `","opaque":`...), int64(opaque), 10)
		b = strconv.AppendInt(append(b, `,"version":`...), int64(version), 10)
		if remark != "" {
			b = AppendJSONString(append(b, `,"remark":`...), remark)
		}
	}
	return Frame{buf: b, start: start, fieldsStart: len(b), serialization: form}
}

// String adds a field. Here and in Bytes, Int and Bool, the key must need no JSON escaping.
func (f *Frame) String(key, value string) { f.buf = appendValue(f.key(key), f.serialization, value) }

// Bytes adds a field.
func (f *Frame) Bytes(key string, value []byte) {
	f.buf = appendValue(f.key(key), f.serialization, value)
}

// Bool adds a true or false field.
func (f *Frame) Bool(key string, value bool) { f.String(key, strconv.FormatBool(value)) }

// Int adds a numeric field.
func (f *Frame) Int(key string, value int64) {
	b := f.key(key)
	if f.serialization == Binary {
		f.buf = strconv.AppendInt(append(b, 0, 0, 0, 0), value, 10)
		binary.BigEndian.PutUint32(f.buf[len(b):], uint32(len(f.buf)-len(b)-4))
		return
	}
	f.buf = append(strconv.AppendInt(append(b, '"'), value, 10), '"')
}

func (f *Frame) fields(fields []Field) {
	for _, field := range fields {
		if f.serialization == Binary {
			f.Bytes(string(field.Key), field.Value)
			continue
		}
		f.buf = AppendJSONString(append(AppendJSONString(f.separator(), field.Key), ':'), field.Value)
	}
}

func (f *Frame) key(key string) []byte {
	if f.serialization == Binary {
		return append(binary.BigEndian.AppendUint16(f.buf, uint16(len(key))), key...)
	}
	return append(append(append(f.separator(), '"'), key...), '"', ':')
}

func (f *Frame) separator() []byte {
	if len(f.buf) == f.fieldsStart {
		return append(f.buf, `,"extFields":{`...)
	}
	return append(f.buf, ',')
}

func appendValue[T string | []byte](b []byte, form Serialization, value T) []byte {
	if form == Binary {
		return append(binary.BigEndian.AppendUint32(b, uint32(len(value))), value...)
	}
	return AppendJSONString(b, value)
}

// EndHeader returns the slice for the caller to append the body to and pass to Finish.
func (f *Frame) EndHeader() []byte {
	b := f.buf
	switch {
	case f.serialization == Binary:
		binary.BigEndian.PutUint32(b[f.fieldsStart-4:], uint32(len(b)-f.fieldsStart))
	case len(b) > f.fieldsStart:
		b = append(b, '}', '}')
	default:
		b = append(b, '}')
	}
	binary.BigEndian.PutUint32(b[f.start+lengthSize:], uint32(f.serialization)<<24|uint32(len(b)-f.start-prefixSize))
	return b
}

// Finish completes the frame in b, which is EndHeader's result with the body appended.
func (f *Frame) Finish(b []byte) []byte {
	if f.unwanted {
		return b[:f.start]
	}
	binary.BigEndian.PutUint32(b[f.start:], uint32(len(b)-f.start-lengthSize))
	return b
}

// End completes the frame with a body, which may be nil.
func (f *Frame) End(body []byte) []byte { return f.Finish(append(f.EndHeader(), body...)) }

// EndBefore completes the frame around a body that was built first, because the header depends on it.
// The body is b[start+room:], and the frame starts at b[start]. If room is the header's size, which
// is returned for the next guess, the body is not copied.
func (f *Frame) EndBefore(b []byte, start, room int) (frames []byte, headerSize int) {
	header := f.EndHeader()[f.start:]
	if f.unwanted {
		return b[:start], room
	}
	b = slices.Replace(b, start, start+room, header...)
	binary.BigEndian.PutUint32(b[start:], uint32(len(b)-start-lengthSize))
	return b, len(header)
}
