package redisstore

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir"
)

const (
	// maxLedgerBytes bounds a store's debts, each taken as debtBytes and its key.
	maxLedgerBytes = 32 << 20
	debtBytes      = 200
)

// A debt is what a key spent under a lasting limit while Redis could not be asked.
type debt struct {
	limiter *weir.Limiter
	key     string
	// amount is negative if more was refunded than is owed.
	amount int64
	// until is when the charge stops counting, in Unix microseconds.
	until int64
	// carried means that it is an OpCharge, whose excess goes into later periods.
	carried bool
}

type debtName struct {
	limit, key string
	form       byte
	carried    bool
	// doubt is the receipt of a failed round trip, which may have charged this debt.
	doubt *receipt
}

func (d *debt) name(doubt *receipt) debtName {
	m := d.limiter.Meter()
	return debtName{limit: m.Limit.Name, key: d.key, form: storedForm(m), carried: d.carried, doubt: doubt}
}

// ledger holds one lane's debts, one for each key.
type ledger struct {
	budget *ledgerBudget
	// size is that of debts, for readers that take no lock.
	size atomic.Int64

	mu    sync.Mutex
	debts map[debtName]debt
}

type ledgerBudget struct {
	bytes   atomic.Int64
	dropped atomic.Uint64
}

func (l *ledger) add(d debt, doubt *receipt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d.key = strings.Clone(d.key) // it may be a small part of a large request
	m, name := d.limiter.Meter(), d.name(doubt)
	earlier, known := l.debts[name]
	switch {
	case !known && l.budget.bytes.Load() >= maxLedgerBytes:
		l.budget.dropped.Add(1)
		return
	case !known:
		l.budget.bytes.Add(int64(debtBytes + len(d.key)))
	case d.carried:
		d.amount = min(earlier.amount+d.amount, m.Size+m.MaxDebt)
		d.until = max(earlier.until, d.until)
	case m.Shape != weir.Window || earlier.until == d.until:
		d.amount = min(earlier.amount+d.amount, max(m.Size, earlier.amount))
	case earlier.until > d.until: // a later window's debt is the one that still counts
		return
	}
	if l.debts == nil {
		l.debts = map[debtName]debt{}
	}
	l.debts[name] = d
	l.size.Store(int64(len(l.debts)))
}

// forgive drops what a key is known to owe.
func (l *ledger) forgive(d debt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(d.name(nil))
	d.carried = true
	l.remove(d.name(nil))
}

// take removes and returns up to count debts.
func (l *ledger) take(count int) map[debtName]debt {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := map[debtName]debt{}
	for name, d := range l.debts {
		if len(taken) == count {
			break
		}
		taken[name] = d
		l.remove(name)
	}
	return taken
}

func (l *ledger) remove(name debtName) {
	if _, known := l.debts[name]; !known {
		return
	}
	delete(l.debts, name)
	if len(l.debts) == 0 { // a map never shrinks
		l.debts = nil
	}
	l.size.Store(int64(len(l.debts)))
	l.budget.bytes.Add(-int64(debtBytes + len(name.key)))
}
