package timer

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/notices"
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/broker/internal/schedule"
	"github.com/rocketlet/rocketlet/broker/internal/topics"
	"github.com/rocketlet/rocketlet/remoting/message"
	"github.com/rocketlet/rocketlet/store"
)

// Request is the properties with which a message asks to be delayed. It aliases them.
type Request struct {
	level, seconds, millis, at []byte
	// DeleteKey names a pending timer that this message cancels instead of being delivered.
	DeleteKey []byte
}

// Observe notes a property if it is one of ours.
func (r *Request) Observe(name, value []byte) {
	switch string(name) {
	case message.DelayLevel:
		r.level = value
	case message.DelaySeconds:
		r.seconds = value
	case message.DelayMillis:
		r.millis = value
	case message.DeliverAtMillis:
		r.at = value
	case message.TimerDeleteKey:
		r.DeleteKey = value
	}
}

// AsksForDelay reports whether the message names a level or a timer, valid or not.
func (r *Request) AsksForDelay() bool {
	if r.level != nil {
		if level, err := strconv.Atoi(string(r.level)); err != nil || level > 0 {
			return true
		}
	}
	return r.seconds != nil || r.millis != nil || r.at != nil || r.DeleteKey != nil
}

// RequestOf reads a whole property string.
func RequestOf(properties message.Properties) (r Request) {
	for name, value := range properties.All() {
		r.Observe(name, value)
	}
	return r
}

// Plan is when to deliver. The zero value means now.
type Plan struct {
	Due   int64
	Level int32 // 0 for a timer
}

// Delayed reports whether the message has to wait.
func (p Plan) Delayed() bool { return p.Due != 0 }

// Check is Plan for a message that is arriving, with the limits that apply only then.
func (t *Timers) Check(tx *store.Tx, topic []byte, r *Request) (Plan, error) {
	plan, err := t.Plan(tx, topic, r)
	if limit := t.settings().TimerMaxDelay; plan.Level == 0 && plan.Due > schedule.After(tx, limit) {
		return Plan{}, refusal.IllegalMessage.Errorf("the timer is %d s ahead, and timerMaxDelaySec is %d",
			(plan.Due-tx.Now())/1000, limit/time.Second)
	}
	if err == nil && r.DeleteKey != nil && (!plan.Delayed() || plan.Level != 0) {
		return Plan{}, refusal.IllegalMessage.Errorf("%s needs a timer in the future", message.TimerDeleteKey)
	}
	return plan, err
}

// Plan reads a request as of a move. A level beats a timer.
func (t *Timers) Plan(tx *store.Tx, topic []byte, r *Request) (Plan, error) {
	if r.level != nil {
		level, err := strconv.ParseInt(string(r.level), 10, 32)
		if err != nil {
			return Plan{}, refusal.Failed.Errorf("the property %s is %.40q, which is not a delay level", message.DelayLevel, r.level)
		}
		if last := len(t.settings().MessageDelayLevel); int(level) > last && !bytes.HasPrefix(topic, []byte(topics.RetryPrefix)) {
			t.board.Report(notices.Cause{Kind: notices.LevelPastTheLast, Topic: cut(topic)},
				"a message for %.127q asks for delay level %d, and gets the last one, %d (%v): a level is an index into messageDelayLevel, not a duration",
				topic, level, last, t.settings().MessageDelayLevel[last-1])
		}
		if level > 0 {
			return t.AtLevel(tx, int32(level)), nil
		}
	}
	switch {
	case r.seconds != nil:
		return relativePlan(tx, message.DelaySeconds, r.seconds, time.Second)
	case r.millis != nil:
		return relativePlan(tx, message.DelayMillis, r.millis, time.Millisecond)
	case r.at != nil:
		due, err := parseTimer(message.DeliverAtMillis, r.at)
		if err != nil || due <= tx.Now() {
			t.explainPastTime(tx, topic, due)
			return Plan{}, err
		}
		return Plan{Due: due}, nil
	}
	return Plan{}, nil
}

// AtLevel plans a delay by level, lowered to the last one if need be.
func (t *Timers) AtLevel(tx *store.Tx, level int32) Plan {
	levels := t.settings().MessageDelayLevel
	level = min(level, int32(len(levels)))
	return Plan{Due: schedule.After(tx, levels[level-1]), Level: level}
}

func relativePlan(tx *store.Tx, name string, text []byte, unit time.Duration) (Plan, error) {
	count, err := parseTimer(name, text)
	if err != nil || count <= 0 {
		return Plan{}, err
	}
	if count > math.MaxInt64/int64(unit) {
		return Plan{}, refusal.IllegalMessage.Errorf("the property %s is %d, which overflows", name, count)
	}
	return Plan{Due: schedule.After(tx, time.Duration(count)*unit)}, nil
}

func parseTimer(name string, text []byte) (int64, error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, refusal.IllegalMessage.Errorf("the property %s is %.40q, which is not a whole number of 64 bits", name, text)
	}
	return n, nil
}

// explainPastTime names the two common mistakes behind a deliver time in 1970.
func (t *Timers) explainPastTime(tx *store.Tx, topic []byte, due int64) {
	nowSeconds := tx.Now() / 1000
	looksLike := "a duration: add the current time to it, or set " + message.DelayMillis
	if due <= 0 || due > 10*nowSeconds {
		return
	} else if due > nowSeconds/2 {
		looksLike = "seconds: multiply it by 1000"
	}
	t.board.Report(notices.Cause{Kind: notices.OddDeliverTime, Topic: cut(topic)},
		"a message for %.127q has the deliver time %d, which is in 1970, so it is delivered at once. It looks like %s", topic, due, looksLike)
}

// cut bounds a topic name that has not been checked yet.
func cut(topic []byte) string { return string(topic[:min(len(topic), message.MaxShortTopic)]) }
