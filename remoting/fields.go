package remoting

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// FieldError names a header field that is missing or cannot be read.
type FieldError struct {
	Key   string
	Value string // empty when the field is missing
	Want  string
}

func (e *FieldError) Error() string {
	if e.Value == "" {
		return fmt.Sprintf("the header field %s is missing", e.Key)
	}
	return fmt.Sprintf("the header field %s is %.64q, which is not %s", e.Key, e.Value, e.Want)
}

// FieldReader reads a command's fields and remembers the first failure, so that callers check once, with Err.
// An empty value counts as absent: the Go client sends one where Java leaves the key out.
type FieldReader struct {
	command *Command
	err     *FieldError
	letters [26]uint16 // 1 + the index of each one-letter key, as sends use them
}

// Reader returns a reader over c's fields.
func (c *Command) Reader() FieldReader {
	r := FieldReader{command: c}
	for i := range c.Fields {
		if key := c.Fields[i].Key; len(key) == 1 && key[0]-'a' < 26 {
			r.letters[key[0]-'a'] = uint16(i + 1)
		}
	}
	return r
}

// Err returns a [*FieldError] for the first field that was missing or unreadable, or nil.
func (r *FieldReader) Err() error {
	if r.err == nil {
		return nil
	}
	return r.err
}

func (r *FieldReader) fail(key string, value []byte, want string) {
	if r.err == nil {
		r.err = &FieldError{key, string(value), want}
	}
}

// Has reports whether the field is present.
func (r *FieldReader) Has(key string) bool { return len(r.OptionalBytes(key)) > 0 }

// OptionalBytes returns a field, empty if absent. The result aliases the command.
func (r *FieldReader) OptionalBytes(key string) []byte {
	if len(key) != 1 || key[0]-'a' >= 26 {
		return r.command.Field(key)
	}
	if at := r.letters[key[0]-'a']; at != 0 {
		return r.command.Fields[at-1].Value
	}
	return nil
}

// Bytes returns a required field. The result aliases the command.
func (r *FieldReader) Bytes(key string) []byte {
	value := r.OptionalBytes(key)
	if len(value) == 0 {
		r.fail(key, nil, "")
	}
	return value
}

// String returns a copy of a required field.
func (r *FieldReader) String(key string) string { return string(r.Bytes(key)) }

// OptionalString returns a copy of a field, empty if absent.
func (r *FieldReader) OptionalString(key string) string { return string(r.OptionalBytes(key)) }

// Int64 returns a required number.
func (r *FieldReader) Int64(key string) int64 { return r.int64(key, r.OptionalBytes(key)) }

// Int32 returns a required number.
func (r *FieldReader) Int32(key string) int32 { return r.int32(key, r.OptionalBytes(key)) }

// Int64Or returns a number, or fallback if it is absent.
func (r *FieldReader) Int64Or(key string, fallback int64) int64 {
	if value := r.OptionalBytes(key); len(value) > 0 {
		return r.int64(key, value)
	}
	return fallback
}

// Int32Or returns a number, or fallback if it is absent.
func (r *FieldReader) Int32Or(key string, fallback int32) int32 {
	if value := r.OptionalBytes(key); len(value) > 0 {
		return r.int32(key, value)
	}
	return fallback
}

// BoolOr returns a boolean, or fallback if it is absent. As in Java, all but "true" in any case is false.
func (r *FieldReader) BoolOr(key string, fallback bool) bool {
	if value := r.OptionalBytes(key); len(value) > 0 {
		return len(value) == len("true") && bytes.EqualFold(value, []byte("true"))
	}
	return fallback
}

func (r *FieldReader) int64(key string, value []byte) int64 {
	n, ok := parseInt(value)
	if !ok {
		r.fail(key, value, "a 64-bit integer")
		return 0
	}
	return n
}

func (r *FieldReader) int32(key string, value []byte) int32 {
	n, ok := parseInt(value)
	if !ok || n < math.MinInt32 || n > math.MaxInt32 {
		r.fail(key, value, "a 32-bit integer")
		return 0
	}
	return int32(n)
}

// parseInt leaves signs, and lengths that might overflow, to strconv.
func parseInt(text []byte) (n int64, ok bool) {
	if len(text) == 0 || len(text) > 18 || text[0] < '0' {
		n, err := strconv.ParseInt(string(text), 10, 64)
		return n, err == nil
	}
	for _, digit := range text {
		if digit-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(digit-'0')
	}
	return n, true
}
