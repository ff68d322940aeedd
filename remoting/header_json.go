package remoting

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxJSONDepth bounds nesting in headers and bodies. The deepest real body has eight levels.
const maxJSONDepth = 32

// The scanner's steps take a position in the header and return the next one, or failed.
const failed = -1

// decodeJSON is written by hand because encoding/json spends more on a send header than the whole send may cost.
func (c *Command) decodeJSON(h []byte) error {
	i := expect(h, 0, '{')
	if end := expect(h, i, '}'); end != failed {
		return checkJSONEnd(h, end)
	}
	for i != failed {
		var key, value []byte
		key, i = c.scanString(h, expect(h, i, '"'))
		if i = expect(h, i, ':'); i == failed {
			break
		}
		switch string(key) {
		case "code":
			c.Code, i = c.scanInt32(h, i)
		case "flag":
			c.Flag, i = c.scanInt32(h, i)
		case "opaque":
			c.Opaque, i = c.scanInt32(h, i)
		case "version":
			c.Version, i = c.scanInt32(h, i)
		case "language":
			value, i = c.scanScalar(h, i)
			c.Language = parseLanguage(value)
		case "remark":
			c.Remark, i = c.scanScalar(h, i)
		case "extFields":
			if i = c.scanFields(h, i); len(c.Fields) > maxFields {
				return errTooManyFields
			}
		default:
			i = c.skipValue(h, i, 0)
		}
		if i == failed {
			return fmt.Errorf("%w: the JSON header's %.32q cannot be read", ErrMalformed, key)
		}
		next := expect(h, i, ',')
		if next == failed {
			return checkJSONEnd(h, expect(h, i, '}'))
		}
		i = next
	}
	return errNotJSON
}

var errNotJSON = fmt.Errorf("%w: the header is not a JSON object", ErrMalformed)

func checkJSONEnd(h []byte, i int) error {
	if i == failed || skipSpace(h, i) != len(h) {
		return errNotJSON
	}
	return nil
}

func (c *Command) scanFields(h []byte, start int) int {
	i := expect(h, start, '{')
	if i == failed {
		if value, end := c.scanScalar(h, start); value == nil {
			return end
		}
		return failed
	}
	if end := expect(h, i, '}'); end != failed {
		return end
	}
	for i = expect(h, i, '"'); i != failed && len(c.Fields) <= maxFields; {
		var key, value []byte
		if i+4 <= len(h) && string(h[i+1:i+4]) == `":"` && h[i] != '\\' && h[i] != '"' {
			key = h[i : i+1 : i+1] // the one-letter keys of a send
			value, i = c.scanString(h, i+4)
		} else if key, i = c.scanString(h, i); i != failed && i+2 <= len(h) && string(h[i:i+2]) == `:"` {
			value, i = c.scanString(h, i+2)
		} else {
			value, i = c.scanScalar(h, expect(h, i, ':'))
		}
		if i == failed {
			break
		}
		if value != nil {
			c.Fields = append(c.Fields, Field{key, value})
		}
		if i+2 <= len(h) && string(h[i:i+2]) == `,"` {
			i += 2
		} else if next := expect(h, i, ','); next != failed {
			i = expect(h, next, '"')
		} else {
			return expect(h, i, '}')
		}
	}
	return failed
}

func skipSpace(h []byte, i int) int {
	for i < len(h) && isSpace(h[i]) {
		i++
	}
	return i
}

func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\r' || b == '\t') }

// expect steps over white space and then the wanted byte.
func expect(h []byte, i int, want byte) int {
	for ; uint(i) < uint(len(h)); i++ {
		if h[i] == want {
			return i + 1
		}
		if !isSpace(h[i]) {
			break
		}
	}
	return failed
}

// scanScalar returns the text of a string, number or boolean, and nil for null.
func (c *Command) scanScalar(h []byte, i int) ([]byte, int) {
	if i == failed {
		return nil, failed
	}
	if i = skipSpace(h, i); i < len(h) && h[i] == '"' {
		return c.scanString(h, i+1)
	}
	start := i
	for i < len(h) && (h[i]-'0' <= 9 || h[i]|0x20-'a' < 26 || h[i] == '-' || h[i] == '+' || h[i] == '.') {
		i++
	}
	switch text := h[start:i:i]; {
	case len(text) > 0 && (text[0]-'0' <= 9 || text[0] == '-'), string(text) == "true", string(text) == "false":
		return text, i
	case string(text) == "null":
		return nil, i
	}
	return nil, failed
}

func (c *Command) scanInt32(h []byte, start int) (int32, int) {
	// The usual form: too few digits to overflow, and then a comma or the end.
	small, i := int32(0), start
	for ; i < min(len(h), start+9) && h[i]-'0' <= 9; i++ {
		small = small*10 + int32(h[i]-'0')
	}
	if i > start && i < len(h) && (h[i] == ',' || h[i] == '}') {
		return small, i
	}
	text, i := c.scanScalar(h, start)
	if text == nil {
		return 0, i
	}
	n, ok := parseInt(text)
	if !ok || n < math.MinInt32 || n > math.MaxInt32 {
		return 0, failed
	}
	return int32(n), i
}

func (c *Command) skipValue(h []byte, start, depth int) int {
	closer, i := byte('}'), expect(h, start, '{')
	if i == failed {
		closer, i = ']', expect(h, start, '[')
	}
	if i == failed {
		_, i = c.scanScalar(h, start)
		return i
	}
	if end := expect(h, i, closer); end != failed {
		return end
	}
	for depth < maxJSONDepth {
		if closer == '}' {
			_, i = c.scanString(h, expect(h, i, '"'))
			i = expect(h, i, ':')
		}
		end := c.skipValue(h, i, depth+1)
		if i = expect(h, end, ','); i == failed {
			return expect(h, end, closer)
		}
	}
	return failed
}

// quoteOrEscape has its lowest set bit in the first byte of word that is a quote or a backslash.
func quoteOrEscape(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	quotes, escapes := word^(ones*'"'), word^(ones*'\\')
	return ((quotes-ones)&^quotes | (escapes-ones)&^escapes) & highs
}

// scanString reads a string whose opening quote lies just before start.
func (c *Command) scanString(h []byte, start int) ([]byte, int) {
	if start == failed {
		return nil, failed
	}
	i := start
	for ; i+8 <= len(h); i += 8 {
		if found := quoteOrEscape(binary.LittleEndian.Uint64(h[i:])); found != 0 {
			i += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for ; i < len(h); i++ {
		switch h[i] {
		case '"':
			return h[start:i:i], i + 1
		case '\\':
			return c.unescape(h, start)
		}
	}
	return nil, failed
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape copies a string into the scratch space. No text grows by being unescaped, so the header's size is room enough,
// also for copying whole words.
func (c *Command) unescape(h []byte, i int) ([]byte, int) {
	if cap(c.scratch) < len(h) {
		c.scratch = make([]byte, 0, max(len(h), 1024))
	}
	start := len(c.scratch)
	out, n := c.scratch[:len(h)], start
	for i < len(h) {
		if i+8 <= len(h) {
			word := binary.LittleEndian.Uint64(h[i:])
			binary.LittleEndian.PutUint64(out[n:], word)
			found := quoteOrEscape(word)
			if found == 0 {
				i, n = i+8, n+8
				continue
			}
			plain := bits.TrailingZeros64(found) / 8
			i, n = i+plain, n+plain
		}
		switch rest := h[i:]; {
		case rest[0] == '"':
			c.scratch = out[:n]
			return out[start:n:n], i + 1
		case rest[0] != '\\':
			out[n] = rest[0]
			i, n = i+1, n+1
		case len(rest) >= 6 && string(rest[1:5]) == "u000" && rest[5]-'0' <= 9: // the separators of message properties
			out[n] = rest[5] - '0'
			i, n = i+6, n+1
		case len(rest) >= 2 && shortEscapes[rest[1]] != 0:
			out[n] = shortEscapes[rest[1]]
			i, n = i+2, n+1
		default:
			r, size := unicodeEscape(rest)
			if size == 0 {
				return nil, failed
			}
			i, n = i+size, n+utf8.EncodeRune(out[n:], r)
		}
	}
	return nil, failed
}

// unicodeEscape reads \uXXXX, or a surrogate pair of them. The size is 0 if b starts with neither.
func unicodeEscape(b []byte) (r rune, size int) {
	r, ok := codeUnit(b)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(b[6:]); ok {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func codeUnit(b []byte) (rune, bool) {
	if len(b) < 6 || string(b[:2]) != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(unit), err == nil
}

var plainInJSON = func() (plain [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		plain[b] = b != '"' && b != '\\'
	}
	return plain
}()

// AppendJSONString appends text as a quoted JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendJSONString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(text); i++ {
		b := text[i]
		if plainInJSON[b] {
			continue
		}
		dst = append(dst, text[copied:i]...)
		switch {
		case b < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&0xF])
		case b < utf8.RuneSelf:
			dst = append(dst, '\\', b)
		default:
			r, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
			dst = utf8.AppendRune(dst, r)
			i += size - 1
		}
		copied = i + 1
	}
	return append(append(dst, text[copied:]...), '"')
}
