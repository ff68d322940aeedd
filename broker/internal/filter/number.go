package filter

import (
	"bytes"
	"math"
	"strconv"
)

// Properties are read as numbers the way Java reads them, and their syntax is
// checked here first because strconv allocates for every error.

// decimalLength measures the unsigned decimal number that starts text: digits
// with an optional point and exponent. It is 0 when there is none.
func decimalLength[T string | []byte](text T) int {
	digits := span(text, isDigit)
	n := digits
	if n < len(text) && text[n] == '.' {
		fraction := span(text[n+1:], isDigit)
		digits += fraction
		n += 1 + fraction
	}
	if digits == 0 {
		return 0
	}
	if n < len(text) && (text[n] == 'e' || text[n] == 'E') {
		start := n + 1 + signLength(text[n+1:])
		if exponent := span(text[start:], isDigit); exponent > 0 {
			return start + exponent
		}
	}
	return n
}

func signLength[T string | []byte](text T) int {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		return 1
	}
	return 0
}

// readInteger gives a value of kind kindInt32 or kindInt64, or a failure.
func readInteger(text []byte, k kind) value {
	digits := text[signLength(text):]
	if len(digits) == 0 || span(digits, isDigit) < len(digits) {
		return failure
	}
	highest := uint64(math.MaxInt64)
	if k == kindInt32 {
		highest = math.MaxInt32
	}
	negative := text[0] == '-'
	if negative {
		highest++
	}
	var n uint64
	for _, c := range digits {
		digit := uint64(c - '0')
		if n > (highest-digit)/10 {
			return failure
		}
		n = n*10 + digit
	}
	if negative {
		n = -n
	}
	return value{kind: k, integer: int64(n)}
}

// readFloat gives a value of kind kindFloat, or a failure.
func readFloat(text []byte) value {
	text = bytes.TrimSpace(text)
	sign := signLength(text)
	length := sign + decimalLength(text[sign:])
	switch suffix := string(text[length:]); suffix {
	case "", "d", "D", "f", "F":
		if length == sign {
			return failure
		}
	case "Infinity":
		if length > sign {
			return failure
		}
		length = len(text)
	default:
		return failure
	}
	// The only error left is overflow, whose result is the infinity that we want.
	f, _ := strconv.ParseFloat(string(text[:length]), 64)
	return value{kind: kindFloat, float: f}
}
