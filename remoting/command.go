// Package remoting speaks RocketMQ's remoting protocol: frames, both header forms, the JSON bodies, a server and a small client.
//
// A frame, with big-endian integers:
//
//	| length 4 | serialization 1 | header length 3 | header | body |
//
// The length does not count itself. Hot paths decode into a reused [Command], read it through a [FieldReader] and answer with
// [BeginResponse], none of which allocates. Cold paths build commands with [NewRequest] and [NewResponse].
package remoting

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

// Version is the protocol version on every frame we write: that of Apache RocketMQ 5.5.1.
const Version = 515

// Serialization is the form of a header.
type Serialization uint8

// The two header forms.
const (
	JSON   Serialization = 0
	Binary Serialization = 1 // Apache calls it ROCKETMQ
)

// The bits of [Command.Flag].
const (
	FlagResponse int32 = 1
	FlagOneWay   int32 = 2
)

// Language is what a peer says it is written in.
type Language uint8

// The languages that are told apart in code. The rest only have names.
const (
	LanguageJava  Language = 0
	LanguageOther Language = 7
	LanguageGo    Language = 9
)

var languageNames = [...]string{"JAVA", "CPP", "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY", "OTHER", "HTTP", "GO", "PHP", "OMS", "RUST", "NODE_JS"}

func (l Language) String() string {
	if int(l) >= len(languageNames) {
		l = LanguageOther
	}
	return languageNames[l]
}

func parseLanguage(name []byte) Language {
	for l, known := range &languageNames {
		if string(name) == known {
			return Language(l)
		}
	}
	return LanguageOther
}

// Field is one entry of a header's extFields.
type Field struct{ Key, Value []byte }

// Command is a request or a response. After [Command.Decode] its slices alias the frame and the command's own scratch space.
type Command struct {
	Code          int32
	Language      Language
	Serialization Serialization
	Version       int32
	Opaque        int32
	Flag          int32
	Remark        []byte
	Fields        []Field
	Body          []byte

	scratch []byte // holds unescaped JSON strings
}

// NewRequest returns a request to be completed by the With methods.
func NewRequest(code RequestCode) *Command {
	return &Command{Code: int32(code), Language: LanguageGo, Version: Version}
}

// NewResponse returns a response to be completed by the With methods and written by [Envelope.Append].
func NewResponse(code ResponseCode, remark string) *Command {
	return &Command{Code: int32(code), Language: LanguageGo, Version: Version, Flag: FlagResponse, Remark: []byte(remark)}
}

// With adds a field and returns c.
func (c *Command) With(key, value string) *Command {
	c.Fields = append(c.Fields, Field{[]byte(key), []byte(value)})
	return c
}

// WithInt adds a numeric field and returns c.
func (c *Command) WithInt(key string, value int64) *Command {
	return c.With(key, strconv.FormatInt(value, 10))
}

// WithBool adds a true or false field and returns c.
func (c *Command) WithBool(key string, value bool) *Command {
	return c.With(key, strconv.FormatBool(value))
}

// WithBody sets the body and returns c.
func (c *Command) WithBody(body []byte) *Command {
	c.Body = body
	return c
}

// RequestCode returns the code of a request.
func (c *Command) RequestCode() RequestCode { return RequestCode(c.Code) }

// ResponseCode returns the code of a response.
func (c *Command) ResponseCode() ResponseCode { return ResponseCode(c.Code) }

// IsResponse tells a response from a request.
func (c *Command) IsResponse() bool { return c.Flag&FlagResponse != 0 }

// IsOneWay reports whether the sender wants no response.
func (c *Command) IsOneWay() bool { return c.Flag&FlagOneWay != 0 }

// Field returns a field's value, or nil. Of repeated keys the last one counts, as in Java.
func (c *Command) Field(key string) []byte {
	for i := len(c.Fields) - 1; i >= 0; i-- {
		if f := &c.Fields[i]; string(f.Key) == key {
			return f.Value
		}
	}
	return nil
}

// Clone returns a copy that shares no memory with c.
func (c *Command) Clone() *Command {
	size := len(c.Remark)
	for _, f := range c.Fields {
		size += len(f.Key) + len(f.Value)
	}
	text := make([]byte, 0, size)
	keep := func(b []byte) []byte {
		text = append(text, b...)
		return slices.Clip(text[len(text)-len(b):])
	}
	clone := *c
	clone.scratch = nil
	clone.Remark, clone.Body = keep(c.Remark), bytes.Clone(c.Body)
	clone.Fields = make([]Field, len(c.Fields))
	for i, f := range c.Fields {
		clone.Fields[i] = Field{keep(f.Key), keep(f.Value)}
	}
	return &clone
}

// ResponseError is a response other than SUCCESS.
type ResponseError struct {
	Code   ResponseCode
	Remark string
}

func (e *ResponseError) Error() string { return fmt.Sprintf("%s: %s", e.Code, e.Remark) }

// Err returns nil for a successful response, and a [*ResponseError] for any other.
func (c *Command) Err() error {
	if c.ResponseCode() == Success {
		return nil
	}
	return &ResponseError{c.ResponseCode(), string(c.Remark)}
}
