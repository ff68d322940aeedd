package settings

import (
	"errors"
	"math"
	"time"
)

// Scheduling holds the rules for transactions, delay levels and timers.
type Scheduling struct {
	TransactionTimeOut       time.Duration
	TransactionCheckInterval time.Duration
	TransactionCheckMax      int
	RejectTransactionMessage bool
	// MessageDelayLevel holds the delay of level 1 first.
	MessageDelayLevel   []time.Duration
	TimerMaxDelay       time.Duration
	RecallMessageEnable bool
}

func (s *Scheduling) declare() (string, []Setting) {
	return "Transactions, delays and timers", []Setting{
		declare("transactionTimeOut", duration(&s.TransactionTimeOut, "ms", 0), "6000",
			"Age at which an undecided transaction is first checked.").live(),
		declare("transactionCheckInterval", duration(&s.TransactionCheckInterval, "ms", time.Millisecond), "30000",
			"Time between later checks.").live(),
		declare("transactionCheckMax", integer(&s.TransactionCheckMax, 0, math.MaxInt32), "15",
			"Checks without a verdict after which a transaction is parked.").live(),
		declare("rejectTransactionMessage", boolean(&s.RejectTransactionMessage), "false",
			"Refuse transactional sends.").live(),
		declare("messageDelayLevel", list(&s.MessageDelayLevel, " ", parseDelayLevel, formatDuration),
			"1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h",
			"The delay of each level, from level 1. Consumer retries start at level 3."),
		declare("timerMaxDelaySec", duration(&s.TimerMaxDelay, "s", time.Second), "259200",
			"How far ahead a timer may be set.").live(),
		declare("recallMessageEnable", boolean(&s.RecallMessageEnable), "true",
			"Let producers recall a timer message before it fires.").live(),
	}
}

func (s *Scheduling) validate() error {
	if len(s.MessageDelayLevel) == 0 {
		return errors.New("messageDelayLevel: want at least one level, such as 1s")
	}
	return nil
}

func parseDelayLevel(text string) (time.Duration, error) {
	delay, ok := parseDuration(text)
	if !ok {
		return 0, errors.New("want a whole number that ends in ms, s, m, h or d")
	}
	return delay, nil
}
