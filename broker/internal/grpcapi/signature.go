package grpcapi

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/hex"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/access"
)

// readAuthorization takes apart "MQv2-HMAC-SHA1 Credential=KEY/..., SignedHeaders=x-mq-date-time, Signature=HEX".
func readAuthorization(header string) (key string, signature []byte) {
	_, parts, _ := strings.Cut(header, " ")
	for part := range strings.SplitSeq(parts, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "Credential":
			key, _, _ = strings.Cut(value, "/")
		case "Signature":
			signature, _ = hex.DecodeString(value) // what is not hex matches no secret
		}
	}
	return key, signature
}

// authorize checks the signature, which covers only the date, and then the caller's policy.
// The date is not checked, because clients disagree on its time zone.
func (c *call) authorize(asked Access) error {
	key, signature := readAuthorization(c.Header("authorization"))
	caller, err := c.core.Access.Identify(key, c.Address.Addr(), func(secret string) bool {
		mac := hmac.New(sha1.New, []byte(secret))
		mac.Write([]byte(c.Header("x-mq-date-time")))
		return hmac.Equal(signature, mac.Sum(nil))
	})
	if err != nil {
		return err
	}
	var actions access.Action
	if asked.Action&Publish != 0 {
		actions |= access.Pub
	}
	if asked.Action&Subscribe != 0 {
		actions |= access.Sub
	}
	for _, topic := range asked.Topics {
		if err := caller.Check(access.OnTopic(topic, actions)); err != nil {
			return err
		}
	}
	if asked.Group != "" {
		if err := caller.Check(access.OnGroup(asked.Group, access.Sub)); err != nil {
			return err
		}
	}
	c.signer.Store(&caller)
	return nil
}

// mayBeChecked keeps a half's body from a stream whose user may not, or may no longer, publish to its topic.
func (c *call) mayBeChecked(topic []byte) bool {
	if !c.core.Access.Enabled() {
		return true
	}
	signer := c.signer.Load()
	return signer != nil && signer.Again().May(access.OnTopic(string(topic), access.Pub))
}
