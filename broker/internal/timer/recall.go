package timer

import (
	"context"
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// AppendHandle appends the handle that recalls a timer: URL-safe base64 of
// "v1 topic broker due+1 uniqueKey", as in Apache.
func AppendHandle(dst, topic []byte, broker string, due int64, uniqueKey []byte) []byte {
	var buffer [256]byte
	text := append(append(append(append(buffer[:0], "v1 "...), topic...), ' '), broker...)
	text = append(append(strconv.AppendInt(append(text, ' '), due+1, 10), ' '), uniqueKey...)
	return base64.URLEncoding.AppendEncode(dst, text)
}

// handleFields returns nil for a malformed handle.
func handleFields(handle string) []string {
	text, err := base64.URLEncoding.DecodeString(handle)
	if fields := strings.SplitN(string(text), " ", 5); err == nil && len(fields) == 5 && fields[0] == "v1" {
		return fields
	}
	return nil
}

// BrokerOfHandle returns the name of the broker that a handle is from, or "".
func BrokerOfHandle(handle string) string {
	if fields := handleFields(handle); fields != nil {
		return fields[2]
	}
	return ""
}

// Recall cancels the timer that a handle names, and returns its unique key.
// It succeeds only if the message will never be delivered, and may be repeated.
func (t *Timers) Recall(ctx context.Context, topic, handle string) (uniqueKey string, err error) {
	current := t.settings()
	if !current.RecallMessageEnable {
		return "", refusal.Forbidden.Errorf("recall is off: recallMessageEnable is false")
	}
	if _, err := t.topics.Require(topic); err != nil {
		return "", err
	}
	fields := handleFields(handle)
	if fields == nil {
		return "", refusal.IllegalOperation.Errorf("the recall handle is invalid")
	}
	if fields[1] != topic || fields[2] != current.BrokerName {
		return "", refusal.IllegalOperation.Errorf("the recall handle is for the topic %.127q on the broker %.127q", fields[1], fields[2])
	}
	afterDue, err := strconv.ParseInt(fields[3], 10, 64)
	if err != nil {
		return "", refusal.IllegalOperation.Errorf("the recall handle has an invalid time")
	}
	uniqueKey = fields[4]
	// A message that the client sent twice is held twice, under one handle.
	targets, err := t.find(topic, uniqueKey, func(due int64) bool { return due == afterDue-1 })
	if err != nil {
		return "", err
	}
	return uniqueKey, t.store.Commit(ctx, func(tx *store.Tx) error {
		if len(targets) == 0 {
			return refusal.IllegalOperation.Errorf("no timer message matches the recall handle")
		}
		t.cancelAll(tx, targets)
		for _, target := range targets {
			if _, recalled := t.RecalledAt(tx, target.id); !recalled {
				return refusal.IllegalOperation.Errorf("it is too late to recall the message: it has been delivered")
			}
		}
		return nil
	})
}

// Target is a held timer that a delete key or a recall may cancel.
type Target struct{ id, due int64 }

// maxTargets bounds the timers with one unique key that a delete key or a recall looks at.
const maxTargets = 1024

// Targets finds the timers that a request's delete key names. It must not be called inside a move.
func (t *Timers) Targets(topic string, r *Request) ([]Target, error) {
	uniqueKey := strings.TrimPrefix(string(r.DeleteKey), topic+"+")
	return t.find(topic, uniqueKey, func(int64) bool { return true })
}

// Delete stores a message with a delete key, which is never delivered, and cancels
// the targets that are due in the same second as it is.
func (t *Timers) Delete(tx *store.Tx, r *message.Record, plan Plan, targets []Target) {
	second := func(due int64) int64 { return (due - 1) / 1000 }
	for i, target := range targets {
		if second(target.due) == second(plan.Due) {
			t.cancelAll(tx, targets[i:i+1])
		}
	}
	t.hold(tx, r, plan)
}

func (t *Timers) cancelAll(tx *store.Tx, targets []Target) {
	for _, target := range targets {
		if d, pending := t.Deadline(tx, target.id, target.due); pending {
			t.Cancel(tx, d)
		}
	}
}

func (t *Timers) find(topic, uniqueKey string, wanted func(due int64) bool) (targets []Target, err error) {
	query := store.KeyQuery{Topic: topics.Timer, Kind: store.ByUniqueKey, Value: uniqueKey, To: math.MaxInt64}
	err = t.store.Lookup(query, func(m *store.Message, _ int64) bool {
		isTimer := m.Properties.Get(message.TimerDeleteKey) == nil
		if due := DueOf(&m.Record); isTimer && wanted(due) && string(m.Properties.Get(message.RealTopic)) == topic {
			targets = append(targets, Target{m.Position, due})
		}
		return len(targets) < maxTargets
	})
	return targets, err
}
