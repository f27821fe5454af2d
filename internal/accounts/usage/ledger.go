package usage

import (
	"slices"
	"strconv"
	"sync"

	"github.com/weir/weir/internal/accounts/lines"
)

// talliesAtOnce is how many are written out before requests get their turn.
const talliesAtOnce = 256

// An Account has an Index that no other has in this process. Indexes start at 0 and leave few gaps.
type Account struct {
	Index int32
	Name  string
}

// A ledger is this process's counts for the day, in memory.
type ledger struct {
	mu sync.Mutex
	// byAccount goes by the account's index, and has nil for one with no use yet.
	byAccount []*tally
	// all has every tally, and changed those with an amount pending.
	all, changed []*tally
}

type tally struct {
	account   string
	isChanged bool
	counts    []count
	// room holds the counts of most accounts, which saves an allocation and a cache miss.
	room [2]count
}

// A count is the spending under a rule or, without one, the requests.
type count struct {
	rule string
	// written is in the day's sheet, and pending is not yet.
	written, pending int64
}

func (l *ledger) add(account Account, rule string, amount int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if missing := int(account.Index) + 1 - len(l.byAccount); missing > 0 {
		l.byAccount = append(l.byAccount, make([]*tally, missing)...)
	}
	t := l.byAccount[account.Index]
	if t == nil {
		t = &tally{account: account.Name}
		t.counts = t.room[:0]
		l.byAccount[account.Index] = t
		l.all = append(l.all, t)
	}
	if !t.isChanged {
		t.isChanged = true
		l.changed = append(l.changed, t)
	}
	for i := range t.counts {
		if t.counts[i].rule == rule {
			t.counts[i].pending += amount
			return
		}
	}
	t.counts = append(t.counts, count{rule: rule, pending: amount})
}

func (l *ledger) hasPending() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.changed) > 0
}

// endDay returns the tallies so far, and starts afresh.
func (l *ledger) endDay() *ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	ended := &ledger{all: l.all, changed: l.changed}
	l.byAccount = nil
	l.all = nil
	l.changed = nil
	return ended
}

// appendPending adds lines for what has been counted since the last call.
func (l *ledger) appendPending(text []byte) []byte {
	l.mu.Lock()
	changed := l.changed
	l.changed = make([]*tally, 0, len(changed))
	l.mu.Unlock()
	return l.appendLines(text, changed, func(t *tally, c *count) int64 {
		amount := c.pending
		c.written += amount
		c.pending = 0
		t.isChanged = false
		return amount
	})
}

// appendWritten adds a line for each account, with the sums of all that appendPending has written.
func (l *ledger) appendWritten(text []byte) []byte {
	l.mu.Lock()
	all := l.all
	l.mu.Unlock()
	return l.appendLines(text, all, func(_ *tally, c *count) int64 { return c.written })
}

func (l *ledger) appendLines(text []byte, tallies []*tally, take func(*tally, *count) int64) []byte {
	var fields []string
	for some := range slices.Chunk(tallies, talliesAtOnce) {
		// Copying a long text must not hold requests up.
		text = slices.Grow(text, 128*len(some))
		l.mu.Lock()
		for _, t := range some {
			fields = append(fields[:0], t.account)
			for i := range t.counts {
				if amount := take(t, &t.counts[i]); amount != 0 {
					fields = append(fields, t.counts[i].rule, strconv.FormatInt(amount, 10))
				}
			}
			if len(fields) > 1 {
				text = lines.Append(text, fields...)
			}
		}
		l.mu.Unlock()
	}
	return text
}
