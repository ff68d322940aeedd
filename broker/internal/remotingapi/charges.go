package remotingapi

// About how many bytes each of these takes.
const (
	heldPullCost = 512
	strayCost    = 320
	// These are mostly a goroutine's stack.
	offLoopCost  = 12 << 10
	diskReadCost = 3 << 10
)

// chargeStep keeps small changes from the budget's lock, which all connections share.
const chargeStep = 2 << 10

// charges is what a session's event loop has told the budget.
type charges struct{ waiting, kept int }

// settleCharges tells the budget what the last read has left the connection holding.
func (s *session) settleCharges() {
	waiting := s.acks.footprint() / chargeStep * chargeStep
	if grown := waiting - s.charged.waiting; grown > 0 {
		s.conn.Account().Charge(grown)
	} else if grown < 0 {
		s.conn.Account().Release(-grown)
	}
	kept := (s.client.Footprint() + s.pulls.footprint()) / chargeStep * chargeStep
	if kept != s.charged.kept {
		s.conn.Account().Keep(kept - s.charged.kept)
	}
	s.charged = charges{waiting, kept}
}
