package remoting

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"hash"
	"slices"
)

// The header fields that signing adds.
const (
	AccessKeyField     = "AccessKey"
	SignatureField     = "Signature"
	SecurityTokenField = "SecurityToken"
)

// SignAs returns a [ClientOptions.Sign] hook, or nil for an empty key.
func SignAs(accessKey, secret string) func(*Command) {
	if accessKey == "" {
		return nil
	}
	return func(request *Command) {
		var signer Signer
		request.With(SignatureField, string(signer.signature(request.With(AccessKeyField, accessKey), secret, "")))
	}
}

// Signer computes Apache RocketMQ's signature: HMAC-SHA1 over the field values, in the order of their keys, and the body.
// It allocates nothing while the secret stays the same, and serves one goroutine at a time.
type Signer struct {
	secret  string
	mac     hash.Hash
	order   []int
	values  []byte
	sum     [sha1.Size]byte
	encoded [28]byte
}

// Verify reports whether the request was signed with this secret.
func (s *Signer) Verify(request *Command, secret string) bool {
	given := request.Field(SignatureField)
	if len(given) != len(s.encoded) {
		return false
	}
	// The Go client sends a token without signing it, and old Java clients do so with the mark of a query by id.
	for _, unsigned := range [...]string{"", SecurityTokenField, "_UNIQUE_KEY_QUERY"} {
		if (unsigned == "" || request.Field(unsigned) != nil) && hmac.Equal(given, s.signature(request, secret, unsigned)) {
			return true
		}
	}
	return false
}

func (s *Signer) signature(request *Command, secret, unsigned string) []byte {
	if s.mac == nil || s.secret != secret {
		s.secret, s.mac = secret, hmac.New(sha1.New, []byte(secret))
	}
	fields := request.Fields
	s.order, s.values = s.order[:0], s.values[:0]
	for i := range fields {
		if key := fields[i].Key; string(key) != SignatureField && (unsigned == "" || string(key) != unsigned) {
			s.order = append(s.order, i)
		}
	}
	slices.SortStableFunc(s.order, func(a, b int) int { return bytes.Compare(fields[a].Key, fields[b].Key) })
	for _, i := range s.order {
		s.values = append(s.values, fields[i].Value...)
	}
	s.mac.Reset()
	s.mac.Write(s.values)
	s.mac.Write(request.Body)
	base64.StdEncoding.Encode(s.encoded[:], s.mac.Sum(s.sum[:0]))
	// One vast header must not cost an idle connection its size for good.
	if cap(s.values) > 4<<10 || cap(s.order) > 256 {
		s.order, s.values = nil, nil
	}
	return s.encoded[:]
}
