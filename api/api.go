// Package api holds the plain data of Rocketlet's HTTP API, which the Go API in package standalone shares.
package api

import (
	_ "embed" // for OpenAPI
	"fmt"
	"time"
)

// OpenAPI describes the HTTP API. It is generated from the routes and from this package, comments included.
//
//go:embed openapi.json
var OpenAPI []byte

// Paging asks for one page of a list.
type Paging struct {
	Cursor string `json:"cursor,omitempty"` // From the page before. Empty means the start.
	Limit  int    `json:"limit,omitempty"`  // The most items to return: 100 by default, at most 1000.
}

// Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"` // The next page's cursor, absent at the end. A search may return a short or empty page before the end.
}

// Error is the body of every answer that is not a success.
type Error struct {
	Error string `json:"error"` // The cause.
}

// Duration is written as text, such as "1h30m" or "250ms".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a duration such as 250ms, 30s or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}
