package traffic

import (
	"context"
	"slices"
	"time"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
	"github.com/rocketlet/rocketlet/remoting"
)

// Settle stops the senders and audits a broker's queues and offset ids. It waits until nothing is missing or unconsumed and
// the queues have stood still for Quiet, or else for as long as patience.
func (t *Traffic) Settle(ctx context.Context, broker string, patience time.Duration) (ledger.Report, error) {
	t.StopSending()
	c, err := remoting.Dial(ctx, broker, remoting.ClientOptions{})
	if err != nil {
		return ledger.Report{}, err
	}
	defer func() { _ = c.Close() }()
	var next []ledger.Place
	for _, topic := range Topics {
		for queue := range int32(Queues) {
			next = append(next, ledger.Place{Topic: topic, Queue: queue})
		}
	}
	var contents []ledger.Sighting
	for deadline := time.Now().Add(patience); ; {
		time.Sleep(Quiet)
		before := len(contents)
		for i := range next {
			more, err := ledger.ReadQueue(ctx, c, next[i])
			if err != nil {
				return ledger.Report{}, err
			}
			contents = append(contents, more...)
			next[i].Offset += int64(len(more))
		}
		if late := time.Now().After(deadline); late || len(contents) == before {
			if report := t.Ledger.Audit(contents); late || complete(report) {
				unfindable, err := t.Ledger.LookUp(ctx, c)
				report.Faults = append(report.Faults, unfindable...)
				return report, err
			}
		}
	}
}

func complete(report ledger.Report) bool {
	for _, totals := range report.Topics {
		if totals.Unconsumed > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(report.Faults, func(f ledger.Fault) bool { return f.Kind == ledger.Lost })
}
