package filter

import (
	"bytes"
	"cmp"
)

type kind uint8

// The numeric kinds come last, from narrow to wide.
const (
	kindNull    kind = iota // a missing property, and UNKNOWN in logic
	kindFailure             // ends the evaluation, and the message is skipped
	kindBool
	kindText
	kindInt32
	kindInt64
	kindFloat
)

type value struct {
	kind    kind
	truth   bool
	integer int64
	float   float64
	text    []byte
}

var (
	null    = value{kind: kindNull}
	failure = value{kind: kindFailure}
)

func boolean(truth bool) value { return value{kind: kindBool, truth: truth} }

func (v value) is(truth bool) bool { return v.kind == kindBool && v.truth == truth }

func (v value) isNumber() bool { return v.kind >= kindInt32 }

func (v value) asFloat() float64 {
	if v.kind == kindFloat {
		return v.float
	}
	return float64(v.integer)
}

// readAs reads text as a number of the given kind. Other values stay as they are.
func (v value) readAs(k kind) value {
	switch {
	case v.kind != kindText:
		return v
	case k == kindInt32 || k == kindInt64:
		return readInteger(v.text, k)
	}
	return readFloat(v.text)
}

// compareNumbers orders two values that are numbers or text. Text is read as
// the other side's kind of number, or as a float when both are text.
func compareNumbers(left, right value) (order int, ok bool) {
	left, right = left.readAs(right.kind), right.readAs(left.kind)
	switch {
	case !left.isNumber() || !right.isNumber():
		return 0, false
	case left.kind == kindFloat || right.kind == kindFloat:
		return cmp.Compare(left.asFloat(), right.asFloat()), true
	}
	return cmp.Compare(left.integer, right.integer), true
}

// equal is not symmetric, because Apache RocketMQ's is not, and a filter must pick the same messages on both.
func equal(left, right value) value {
	switch {
	case left.kind == kindFailure || right.kind == kindFailure:
		return failure
	case right.kind == kindNull:
		return boolean(left.kind == kindNull)
	case left.kind == kindNull:
		return null
	case left.kind == kindText && right.kind == kindText:
		return boolean(bytes.Equal(left.text, right.text))
	case left.kind == kindText && right.kind == kindBool:
		return boolean(bytes.EqualFold(left.text, []byte("true")) == right.truth)
	case left.kind == kindBool && right.kind == kindText:
		return failure
	case left.kind == kindBool || right.kind == kindBool:
		return boolean(left.kind == right.kind && left.truth == right.truth)
	}
	order, ok := compareNumbers(left, right)
	if !ok {
		return failure
	}
	return boolean(order == 0)
}
