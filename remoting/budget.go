package remoting

import (
	"sync"
	"time"
)

// DefaultBudgetBytes leaves room for the garbage collector's headroom and for the store within 256 MiB.
const DefaultBudgetBytes = 64 << 20

// Budget caps the bytes that all peers together can make a process hold. Its limit applies to each of two kinds.
//
// Charged bytes are on their way, as frames and answers are. Too many evict the account with the most bytes times the time since
// it last gave any back, so stalled peers go first and a busy one keeps being served.
//
// Kept bytes are meant to stay, as subscriptions and held pulls are. Their age says nothing, so too many evict the largest account.
type Budget struct {
	limit int64

	mu      sync.Mutex
	used    int64
	holders map[*Account]struct{}
	kept    int64
	keepers map[*Account]struct{}
}

// NewBudget returns a budget of so many bytes.
func NewBudget(limit int64) *Budget {
	return &Budget{limit: limit, holders: map[*Account]struct{}{}, keepers: map[*Account]struct{}{}}
}

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes now charged.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Kept returns the bytes now kept.
func (b *Budget) Kept() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.kept
}

// Account is one peer's share of a [Budget]. It is safe for concurrent use.
type Account struct {
	budget *Budget
	evict  func()

	// Guarded by the budget's lock.
	held   int64
	kept   int64
	since  time.Time
	closed bool
}

// Open returns an empty account. If it is evicted, it is closed and evict is called once, from inside some account's Charge or Keep.
// Evict must drop what the peer holds, and must not block.
func (b *Budget) Open(evict func()) *Account { return &Account{budget: b, evict: evict} }

// Charge adds n bytes, evicts until the budget holds again, and reports whether this account is still open.
// The caller must hold no lock that any evict function takes.
func (a *Account) Charge(n int) bool {
	a.add(n)
	a.budget.enforce()
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return !a.closed
}

// Release gives back n charged bytes, which counts as progress.
func (a *Account) Release(n int) { a.add(-n) }

// Keep adds n kept bytes, or gives some back if n is negative. It evicts as Charge does.
func (a *Account) Keep(n int) {
	for victim := a.keep(n); victim != nil; victim = a.keep(0) {
		victim.evict()
	}
}

// keep returns the account that it has closed to make room, if any. Among equals that is a itself.
func (a *Account) keep(n int) (largest *Account) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if !a.closed && n != 0 {
		if a.kept == 0 {
			b.keepers[a] = struct{}{}
		}
		a.kept += int64(n)
		b.kept += int64(n)
	}
	if b.kept <= b.limit || n < 0 {
		return nil
	}
	largest = a
	for other := range b.keepers {
		if other.kept > largest.kept {
			largest = other
		}
	}
	largest.closeLocked()
	return largest
}

// Close gives back everything. Later charges and releases do nothing.
func (a *Account) Close() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.closeLocked()
}

func (a *Account) closeLocked() {
	a.budget.used -= a.held
	a.budget.kept -= a.kept
	a.held, a.kept, a.closed = 0, 0, true
	delete(a.budget.keepers, a)
	delete(a.budget.holders, a)
}

// add never evicts, so it may be called under any lock.
func (a *Account) add(n int) {
	if n == 0 {
		return
	}
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.closed {
		return
	}
	if a.held == 0 {
		b.holders[a] = struct{}{}
	}
	if a.held == 0 || n < 0 {
		a.since = time.Now()
	}
	a.held += int64(n)
	b.used += int64(n)
	if a.held == 0 {
		delete(b.holders, a)
	}
}

func (b *Budget) enforce() {
	for victim := b.closeWorst(); victim != nil; victim = b.closeWorst() {
		victim.evict()
	}
}

func (b *Budget) closeWorst() (worst *Account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used <= b.limit {
		return nil
	}
	// The extra millisecond lets size decide among accounts that have all just moved.
	now, highest := time.Now().Add(time.Millisecond), 0.0
	for a := range b.holders {
		if score := float64(a.held) * float64(now.Sub(a.since)); score > highest {
			worst, highest = a, score
		}
	}
	if worst != nil {
		worst.closeLocked()
	}
	return worst
}
