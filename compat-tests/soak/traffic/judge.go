package traffic

import (
	"fmt"
	"io"

	"github.com/rocketlet/rocketlet/compat-tests/ledger"
)

// Judge prints a report, and fails if it has a fault or a message that was never consumed.
func Judge(w io.Writer, report ledger.Report) error {
	_, _ = fmt.Fprintln(w, "| Messages | Acknowledged | Of those, rolled back | Unacknowledged | Of those, published | Published |\n|---|--:|--:|--:|--:|--:|")
	unconsumed := 0
	for _, topic := range Topics {
		t := report.Topics[topic]
		_, _ = fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %d |\n", topic, t.Acknowledged, t.RolledBack, t.Unacknowledged, t.Survived, t.Published)
		unconsumed += t.Unconsumed
	}
	_, _ = fmt.Fprintln(w)
	const shownOfEachKind = 10
	counts := map[ledger.Kind]int{}
	for _, fault := range report.Faults {
		if counts[fault.Kind]++; counts[fault.Kind] <= shownOfEachKind {
			_, _ = fmt.Fprintln(w, fault)
		}
	}
	if len(counts) > 0 || unconsumed > 0 {
		return fmt.Errorf("faults: %v; published and never consumed: %d", counts, unconsumed)
	}
	_, _ = fmt.Fprintln(w, "Every message is accounted for.")
	return nil
}
