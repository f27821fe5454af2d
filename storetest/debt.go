package storetest

import (
	"math"
	"time"

	"github.com/weir/weir"
)

func (f *fixture) settle(l *weir.Limiter, reserved, cost int64, charged weir.Decision) weir.Decision {
	f.Helper()
	return f.must(l.Settle(f.Context(), "k", reserved, cost, charged))
}

var settlement = []testCase{
	{"settling refunds what was not needed, and charges what was", func(f *fixture) {
		l := f.limiter("a", 100, time.Hour)
		equal(f, "after a lower cost", f.settle(l, 50, 20, f.take(l, "k", 50)).Remaining, 80)
		equal(f, "after no cost", f.settle(l, 50, 0, f.take(l, "k", 50)).Remaining, 80)
		equal(f, "after a higher cost", f.settle(l, 10, 70, f.take(l, "k", 10)).Remaining, 10)
		f.settle(l, 20, 90, f.take(l, "k", 20))
		equal(f, "after settling a refusal", f.remaining(l, "k"), 10)
	}},
	{"a debt is paid at the rate, however large the costs", func(f *fixture) {
		const limit, reserve, cost, parallel, periods = 10_000, 1000, 12_000, 10, 60
		l := f.limiter("a", limit, time.Minute)
		var served int64
		for range periods * 4 {
			var admitted []weir.Decision
			for range parallel {
				if d := f.take(l, "k", reserve); d.Allowed {
					admitted = append(admitted, d)
				}
			}
			for _, d := range admitted {
				f.settle(l, reserve, cost, d)
				served += cost
			}
			f.clock.Advance(time.Minute / 4)
		}
		if served < limit*periods*2/3 || served > limit*(periods+1)+parallel*(cost-reserve) {
			f.Fatalf("served %d in %d periods of %d", served, periods, limit)
		}
	}},
	{"a debt follows a change of rate, and a reset forgives it", func(f *fixture) {
		small, large := f.limiter("a", 10, time.Hour), f.limiter("a", 100, time.Hour)
		f.settle(small, 1, 60, f.take(small, "k", 1))
		equal(f, "left on the larger plan", f.take(large, "k", 1).Remaining, 39)
		f.settle(large, 1, 100, f.take(large, "k", 1))
		if wait := f.take(small, "k", 1).RetryAfter; wait < 2*time.Hour && f.algorithm != weir.SlidingLog {
			f.Fatalf("the smaller plan pays a debt of 61 in %v", wait)
		}
		f.check(small.Reset(f.Context(), "k"))
		equal(f, "left after a reset", f.remaining(small, "k"), 10)
	}},
	{"a wild cost is a debt of ten years", func(f *fixture) {
		l := f.limiter("a", 7, time.Minute)
		first, second := f.take(l, "k", 1), f.take(l, "k", 1)
		f.settle(l, 1, math.MaxInt64, first)
		f.settle(l, 1, math.MaxInt64, second)
		equal(f, "years to wait", int(f.take(l, "k", 1).RetryAfter.Hours()/24/365), 10)
	}},
}

func carriesDebtThroughMonths(f *fixture) {
	l := f.open(weir.Limit{Name: "a", Count: 100, Period: weir.Month, Algorithm: weir.FixedWindow})
	f.settle(l, 1, 330, f.take(l, "k", 1)) // in March
	june := time.Date(2027, time.June, 1, 0, 0, 0, 0, time.UTC)
	equal(f, "wait", f.take(l, "k", 1).RetryAfter, june.Sub(Start))
	f.clock.Advance(june.Sub(Start) - time.Second)
	equal(f, "left in May", f.remaining(l, "k"), 0)
	f.clock.Advance(time.Second)
	equal(f, "left in June", f.remaining(l, "k"), 70)
}
