package remoting

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Java writes map keys as it writes values, so bodies hold bare numbers and whole objects as keys, which is not JSON.
// MarshalBody and UnmarshalBody translate between that and what encoding/json can handle.

// These bound the objects, members of objects and array elements in a body. A few bytes of text can become a large struct,
// so the frame size alone would not bound memory. It leaves room for a registration of 100,000 topics.
const (
	maxBodyObjects  = 1 << 18
	maxBodyElements = 1 << 18
	maxBodyMembers  = 1 << 20
)

// rawKeyMark opens a key that MarshalBody must write bare; the key follows in hex. No user's text can pose as one,
// since encoding/json never lets a byte that is not UTF-8 out of a string.
const rawKeyMark = "\"\xff"

// MarshalBody is json.Marshal for bodies, which may hold a [QueueMap] or [BrokerAddrs] at any depth. The result is compact,
// which the Go client's hand-written parsers depend on.
func MarshalBody(body any) ([]byte, error) {
	rest, err := json.Marshal(body)
	if err != nil || !bytes.Contains(rest, []byte(rawKeyMark)) {
		return rest, err
	}
	out := make([]byte, 0, len(rest))
	for {
		before, after, found := bytes.Cut(rest, []byte(rawKeyMark))
		if out = append(out, before...); !found {
			return out, nil
		}
		var key []byte
		key, rest, _ = bytes.Cut(after, []byte(`"`))
		if out, err = hex.AppendDecode(out, key); err != nil {
			return nil, fmt.Errorf("the body holds raw JSON that is not UTF-8: %w", err)
		}
	}
}

// JSONResponse returns a successful response with a body written by [MarshalBody].
func JSONResponse(body any) *Command {
	data, err := MarshalBody(body)
	if err != nil {
		return NewResponse(SystemError, err.Error())
	}
	return NewResponse(Success, "").WithBody(data)
}

// UnmarshalBody is json.Unmarshal for bodies. It takes numbers and objects as keys, and refuses deep or vast input quickly.
func UnmarshalBody(data []byte, into any) error {
	if len(data) == 0 {
		return errors.New("the body is missing")
	}
	data, err := quoteKeys(data)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("the body cannot be read: %w", err)
	}
	return nil
}

// quoteKeys turns each key that is not a string into a string of its text. Other faults are left for encoding/json to name.
func quoteKeys(data []byte) ([]byte, error) {
	var (
		out                        []byte
		open                       = make([]byte, 0, maxJSONDepth)
		copied                     int
		wantKey                    bool
		objects, members, elements int
	)
	for i := 0; i < len(data); i++ {
		b := data[i]
		if isSpace(b) {
			continue
		}
		if wantKey && b != '"' && b != '}' {
			end := bareKeyEnd(data, i)
			out = AppendJSONString(append(out, data[copied:i]...), data[i:end])
			copied, i, wantKey = end, end-1, false
			continue
		}
		wantKey = false
		switch b {
		case '"':
			i = stringEnd(data, i)
		case '{', '[':
			if open = append(open, b); len(open) > maxJSONDepth {
				return nil, fmt.Errorf("it nests more than %d levels deep", maxJSONDepth)
			}
			if wantKey = b == '{'; wantKey {
				objects++
			}
		case '}', ']':
			open = open[:max(len(open)-1, 0)]
		case ',':
			if wantKey = len(open) > 0 && open[len(open)-1] == '{'; wantKey {
				members++
			} else {
				elements++
			}
		}
		if objects > maxBodyObjects || members > maxBodyMembers || elements > maxBodyElements {
			return nil, errors.New("it has too many items")
		}
	}
	if out == nil {
		return data, nil
	}
	return append(out, data[copied:]...), nil
}

// stringEnd returns the index of the quote that closes the string opened at start.
func stringEnd(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(data)
}

// bareKeyEnd returns the index just after a key that is a number or an object.
func bareKeyEnd(data []byte, start int) int {
	depth := 0
	for i := start; i < len(data); i++ {
		switch b := data[i]; {
		case b == '"':
			i = stringEnd(data, i)
		case b == '{':
			depth++
		case b == '}':
			depth--
		case depth <= 0 && (b == ':' || isSpace(b)):
			return i
		}
	}
	return len(data)
}

func marshalBareKeys[K comparable, V any](m map[K]V, compare func(K, K) int, keyText func(K) []byte) ([]byte, error) {
	out := []byte{'{'}
	for i, key := range slices.SortedFunc(maps.Keys(m), compare) {
		value, err := json.Marshal(m[key])
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = hex.AppendEncode(append(out, rawKeyMark...), keyText(key))
		out = append(append(out, '"', ':'), value...)
	}
	return append(out, '}'), nil
}

// MasterID is the broker id of a master.
const MasterID = 0

// BrokerAddrs maps broker ids to host:port. Write it only through [MarshalBody], which leaves the ids bare.
type BrokerAddrs map[int64]string

// MarshalJSON is a step of [MarshalBody].
func (a BrokerAddrs) MarshalJSON() ([]byte, error) {
	return marshalBareKeys(a, cmp.Compare, func(id int64) []byte { return strconv.AppendInt(nil, id, 10) })
}
