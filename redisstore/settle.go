package redisstore

import (
	"context"
	"time"

	"github.com/weir/weir"
)

// opCatchUp is an operation that only the script knows. It charges what a node admitted by itself,
// whether or not it fits. That was no fault of the client's, so nothing is carried to later periods.
const opCatchUp = weir.OpCharge + 1

// owe notes what a decision without Redis did to a lasting limit.
func (s *Store) owe(e *entry, doubt *receipt) {
	m := e.meter()
	if !m.Lasting() {
		return
	}
	ledger := &s.laneOf(e).ledger
	d := debt{limiter: e.Limiter, key: e.Key, amount: e.Cost, until: s.countsUntil(m)}
	if m.Shape == weir.Window && e.Decision.Stamp < 0 {
		d.until = -e.Decision.Stamp
	}
	switch {
	case e.Op == weir.OpReset:
		ledger.forgive(d)
	case e.Op == weir.OpTake && e.Decision.Stamp < 0:
		ledger.add(d, doubt)
	case e.Op == weir.OpRefund && e.Decision.Stamp < 0:
		d.amount = -d.amount
		ledger.add(d, nil)
	}
}

// oweCharge keeps an OpCharge for Redis, for as long as the limit would need to pay it.
func (s *Store) oweCharge(e *entry, doubt *receipt) {
	m := e.meter()
	if !m.Lasting() || m.Size == 0 {
		return
	}
	until := s.countsUntil(m) + e.Cost/m.Limit.Count*m.Period
	s.laneOf(e).ledger.add(debt{limiter: e.Limiter, key: e.Key, amount: e.Cost, until: until, carried: true}, doubt)
}

func (s *Store) countsUntil(m *weir.Meter) int64 {
	now := s.now().UnixMicro()
	if m.Shape == weir.Window {
		return m.WindowEnd(now)
	}
	return now + lifetimeMillis(m)*1000
}

// settle charges the lane's debts to Redis. When it returns nil, none is left from before the call.
func (l *lane) settle(ctx context.Context) error {
	select {
	case l.settling <- struct{}{}:
		defer func() { <-l.settling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var refunds []debt
	defer func() { l.putBack(refunds, nil) }()
	// While the breaker is open, new debts keep coming, so the ledger may never be empty.
	for more := true; more; {
		more = l.ledger.size.Load() > maxBatch
		debts, err := l.takeCertain(ctx)
		if err != nil {
			return err
		}
		var charges []debt
		for _, d := range debts {
			if d.amount < 0 {
				refunds = append(refunds, d)
			} else {
				charges = append(charges, d)
			}
		}
		if err := l.pay(ctx, charges); err != nil {
			return err
		}
	}
	// Refunds go last, so that each finds the charge that it undoes.
	for len(refunds) > 0 {
		count := min(len(refunds), maxBatch)
		some := refunds[:count]
		refunds = refunds[count:]
		if err := l.pay(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// takeCertain takes some debts, and leaves out those that a failed round trip did charge.
func (l *lane) takeCertain(ctx context.Context) (debts []debt, err error) {
	ran := map[*receipt]bool{nil: false}
	for name, d := range l.ledger.take(maxBatch) {
		if _, asked := ran[name.doubt]; !asked && err == nil {
			ran[name.doubt], err = name.doubt.ran(ctx, l.store.client)
		}
		switch {
		case err != nil:
			l.ledger.add(d, name.doubt)
		case !ran[name.doubt] && d.amount != 0 && d.until > l.store.now().UnixMicro():
			debts = append(debts, d)
		}
	}
	if err != nil {
		l.putBack(debts, nil)
	}
	return debts, err
}

func (l *lane) putBack(debts []debt, doubt *receipt) {
	for _, d := range debts {
		l.ledger.add(d, doubt)
	}
}

// pay sends debts to Redis, and returns to the ledger any that may not have arrived.
func (l *lane) pay(ctx context.Context, debts []debt) error {
	s := l.store
	var calls []*call
	owed := map[*call]debt{}
	for _, d := range debts {
		e := s.newEntry(d.check())
		if other := s.laneOf(&e); other != l { // the salt was not yet agreed when it was noted
			other.ledger.add(d, nil)
			continue
		}
		c := &call{entries: []entry{e}, queued: time.Now()}
		calls = append(calls, c)
		owed[c] = d
	}
	var err error
	for len(calls) > 0 && err == nil {
		calls, err = l.exchange(ctx, calls)
	}
	for c, d := range owed {
		if !c.answered {
			l.ledger.add(d, c.doubt)
		}
	}
	return err
}

func (d *debt) check() *weir.Check {
	check := &weir.Check{Limiter: d.limiter, Key: d.key, Op: opCatchUp, Cost: d.amount}
	if d.carried {
		check.Op = weir.OpCharge
	}
	if d.amount < 0 {
		check.Op, check.Cost = weir.OpRefund, -d.amount
	}
	check.Decision.Stamp = weir.LatestCharge
	if d.limiter.Meter().Shape == weir.Window {
		check.Decision.Stamp = d.until
	}
	return check
}
