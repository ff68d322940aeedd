package filter

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenInvalid
	tokenSymbol // an operator, a bracket, a comma, or a keyword in upper case
	tokenProperty
	tokenString
	tokenInteger
	tokenFloat
)

type token struct {
	kind   tokenKind
	text   string // for tokenInvalid, what is wrong
	offset int
}

func (t token) String() string {
	if t.kind == tokenEnd {
		return "the end"
	}
	return fmt.Sprintf("%.40q", t.text)
}

var keywords = stringSet{
	"AND": true, "OR": true, "NOT": true, "IS": true, "IN": true, "BETWEEN": true,
	"CONTAINS": true, "STARTSWITH": true, "ENDSWITH": true, "TRUE": true, "FALSE": true, "NULL": true,
}

// symbols lists the longer spellings first.
var symbols = []string{"<>", "<=", ">=", "<", ">", "=", "(", ")", ",", "+", "-"}

type lexer struct {
	source string
	offset int
}

func (l *lexer) next() token {
	closed := l.skipBlanksAndComments()
	t := token{offset: l.offset}
	rest := l.source[l.offset:]
	length := 0
	switch {
	case !closed:
		t.kind, t.text = tokenInvalid, "this comment is never closed"
	case rest == "":
	case rest[0] == '\'':
		t.kind, t.text, length = scanString(rest)
	case isDigit(rest[0]) || len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]):
		t.kind, t.text, length = scanNumber(rest)
	case isWordByte(rest[0]):
		t.kind, t.text, length = scanWord(rest)
	default:
		t.kind, t.text, length = scanSymbol(rest)
	}
	l.offset += length
	return t
}

// skipBlanksAndComments reports false at a comment that is never closed.
func (l *lexer) skipBlanksAndComments() bool {
	for {
		rest := strings.TrimLeft(l.source[l.offset:], " \t\r\n\f")
		l.offset = len(l.source) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			l.offset += span(rest, func(c byte) bool { return c != '\n' && c != '\r' })
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				return false
			}
			l.offset += len("/*") + end + len("*/")
		default:
			return true
		}
	}
}

func scanString(source string) (tokenKind, string, int) {
	for i := 1; i < len(source); i++ {
		if source[i] != '\'' {
			continue
		}
		if i+1 == len(source) || source[i+1] != '\'' {
			return tokenString, strings.ReplaceAll(source[1:i], "''", "'"), i + 1
		}
		i++
	}
	return tokenInvalid, "this string is never closed", 0
}

func scanNumber(source string) (tokenKind, string, int) {
	digits := span(source, isDigit)
	if length := decimalLength(source); length > digits {
		return tokenFloat, source[:length], length
	}
	if source[0] == '0' && digits > 1 {
		return tokenInvalid, "an integer cannot start with 0: drop the zeros, or quote it to compare text", 0
	}
	if digits < len(source) && (source[digits] == 'L' || source[digits] == 'l') {
		return tokenInteger, source[:digits], digits + 1
	}
	return tokenInteger, source[:digits], digits
}

func scanWord(source string) (tokenKind, string, int) {
	word := source[:span(source, isWordByte)]
	if upper := strings.ToUpper(word); keywords[upper] {
		return tokenSymbol, upper, len(word)
	}
	return tokenProperty, word, len(word)
}

func scanSymbol(source string) (tokenKind, string, int) {
	for _, symbol := range symbols {
		if strings.HasPrefix(source, symbol) {
			return tokenSymbol, symbol, len(symbol)
		}
	}
	r, _ := utf8.DecodeRuneInString(source)
	return tokenInvalid, fmt.Sprintf("unexpected %q%s", r, hints[r]), 0
}

var hints = map[rune]string{
	'!': ": write <> or NOT",
	'"': ": strings take single quotes",
	'&': ": write AND",
	'|': ": write OR",
	'*': ": for every message, write TRUE or subscribe by tag",
}

// span counts the leading bytes of text that pass test.
func span[T string | []byte](text T, test func(byte) bool) int {
	n := 0
	for n < len(text) && test(text[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c == '$' || isDigit(c)
}
