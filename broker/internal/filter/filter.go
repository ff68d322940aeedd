// Package filter decides which messages a subscription wants, by tag or by an
// SQL92 condition on their properties.
package filter

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rocketlet/rocketlet/remoting/message"
)

// The kinds of expression, as clients name them.
const (
	KindTag   = "TAG"
	KindSQL92 = "SQL92"
)

// MaxExpressionBytes bounds the work that one subscription adds to each message.
const MaxExpressionBytes = 64 << 10

const tagsProperty = "TAGS"

// Filter is a compiled subscription. A nil *Filter wants every message.
// It is safe for concurrent use.
type Filter struct {
	tags      []string
	condition expression
	textBytes int
}

// Compile reads an expression of the given kind, where "" means [KindTag].
// It returns nil for a subscription to everything.
func Compile(kind, text string) (*Filter, error) {
	if len(text) > MaxExpressionBytes {
		return nil, fmt.Errorf("the expression has %d bytes, and the limit is %d", len(text), MaxExpressionBytes)
	}
	switch kind {
	case "", KindTag:
		return compileTags(text)
	case KindSQL92:
		condition, err := parse(text)
		if err != nil {
			return nil, err
		}
		return &Filter{condition: condition, textBytes: len(text)}, nil
	}
	return nil, fmt.Errorf("unknown expression type %.40q: want TAG or SQL92", kind)
}

func compileTags(text string) (*Filter, error) {
	if text = trimJava(text); text == "" || text == "*" {
		return nil, nil
	}
	var tags []string
	set := stringSet{}
	for tag := range strings.SplitSeq(text, "||") {
		if tag = trimJava(tag); tag != "" && !set[tag] {
			set[tag] = true
			tags = append(tags, tag)
		}
	}
	if len(tags) == 0 {
		return nil, errors.New(`the expression names no tag: write "*" for all, or "a || b"`)
	}
	return &Filter{tags: tags, condition: membership{property(tagsProperty), set}, textBytes: len(text)}, nil
}

// trimJava cuts what Java clients cut from their copy of a tag, which leaves Unicode spaces alone.
func trimJava(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

// Footprint is about how many bytes of memory the filter takes.
func (f *Filter) Footprint() int {
	const fixed, perByteOfText = 256, 16
	if f == nil {
		return 0
	}
	return fixed + perByteOfText*f.textBytes
}

// Tags returns the tags that a tag filter wants, and nil for any other filter.
// The caller must not change the result.
func (f *Filter) Tags() []string {
	if f == nil {
		return nil
	}
	return f.tags
}

// Match reports whether the filter wants a message with these properties, given as stored.
func (f *Filter) Match(properties []byte) bool {
	return f == nil || f.condition.evaluate(message.Properties(properties)).is(true)
}
