package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir"
)

const (
	modelSeeds = 25
	modelSteps = 120
)

// RandomLimit returns a small limit whose rate rarely divides evenly.
func RandomLimit(random *rand.Rand, name string) weir.Limit {
	periods := []time.Duration{50 * time.Millisecond, time.Second, 7 * time.Second, time.Minute}
	limit := weir.Limit{
		Name: name, Count: 1 + random.Int64N(12),
		Period: periods[random.IntN(len(periods))], Algorithm: Algorithms[random.IntN(len(Algorithms))],
	}
	if limit.Algorithm <= weir.LeakyBucket && random.IntN(2) == 0 {
		limit.Burst = 1 + random.Int64N(15)
	}
	return limit
}

// RandomPause is often nothing, and often lands on or beside an edge of the limit.
func RandomPause(random *rand.Rand, limit weir.Limit) time.Duration {
	pauses := []time.Duration{
		0, 0, 0, 0, time.Microsecond, limit.Period, limit.Period - time.Microsecond,
		limit.Period / time.Duration(limit.Count),
		time.Duration(random.Int64N(int64(limit.Period) / 4)), time.Duration(random.Int64N(int64(limit.Period) / 20)),
	}
	return pauses[random.IntN(len(pauses))].Truncate(time.Microsecond)
}

type subject struct {
	limiter *weir.Limiter
	key     string
	model   *model
	// charged are the admissions that have not been refunded.
	charged []refundable
}

type refundable struct {
	decision weir.Decision
	charge   *charge
}

func agreesWithModel(f *fixture) {
	for seed := range uint64(modelSeeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		var subjects []*subject
		for i := range 3 {
			limit := RandomLimit(random, fmt.Sprint(seed, "-", i))
			subjects = append(subjects, &subject{
				limiter: f.open(limit), key: fmt.Sprint(random.IntN(2)), model: &model{limit: limit},
			})
		}
		for step := range modelSteps {
			random.Shuffle(len(subjects), func(i, j int) { subjects[i], subjects[j] = subjects[j], subjects[i] })
			s := subjects[0]
			f.clock.Advance(RandomPause(random, s.model.limit))
			roll := random.IntN(40)
			switch {
			case roll == 0:
				f.check(s.limiter.Reset(f.Context(), s.key))
				s.model, s.charged = &model{limit: s.model.limit}, nil
			case roll < 7 && len(s.charged) > 0:
				i := max(len(s.charged)-1-random.IntN(4), 0)
				f.check(s.limiter.Refund(f.Context(), s.key, s.charged[i].charge.cost, s.charged[i].decision))
				s.model.refund(f.clock.Now().UnixMicro(), s.charged[i].charge, s.charged[i].charge.cost)
				s.charged = slices.Delete(s.charged, i, i+1)
			case roll < 12 && len(s.charged) > 0 && seed%2 == 1:
				compareSettlement(f, random, s, fmt.Sprintf("seed %d, step %d", seed, step))
			default:
				compareGroup(f, random, subjects[:1+random.IntN(3)], fmt.Sprintf("seed %d, step %d", seed, step))
			}
		}
	}
}

func compareSettlement(f *fixture, random *rand.Rand, s *subject, where string) {
	i := max(len(s.charged)-1-random.IntN(4), 0)
	reserved, m, now := s.charged[i], s.model, f.clock.Now().UnixMicro()
	s.charged = slices.Delete(s.charged, i, i+1)
	cost := random.Int64N([]int64{4, m.size() + 1, 4 * m.size()}[random.IntN(3)])
	got := f.must(s.limiter.Settle(f.Context(), s.key, reserved.charge.cost, cost, reserved.decision))
	extra := cost - reserved.charge.cost
	switch {
	case extra > 0:
		m.chargeAnyway(now, extra)
	case extra < 0:
		m.refund(now, reserved.charge, -extra)
	default:
		return
	}
	where = fmt.Sprintf("%s: %v %v, settled at %d", where, m.limit.Algorithm, m.limit.Rate(), cost)
	equal(f, where+": remaining", got.Remaining, m.remaining(now))
	equal(f, where+": reset", got.ResetAfter, m.untilNew(now))
}

func compareGroup(f *fixture, random *rand.Rand, subjects []*subject, where string) {
	now, admitted := f.clock.Now().UnixMicro(), true
	checks, fits := make([]weir.Check, len(subjects)), make([]bool, len(subjects))
	for i, s := range subjects {
		checks[i] = weir.Check{
			Limiter: s.limiter, Key: s.key, Cost: max(random.Int64N(8)-3, 1), Shadow: random.IntN(10) == 0,
		}
		if random.IntN(10) == 0 {
			checks[i].Op = weir.OpPeek
		}
		fits[i] = s.model.remaining(now) >= checks[i].Cost
		admitted = admitted && (fits[i] || checks[i].Shadow)
	}
	equal(f, where+": admitted", f.must(weir.AllowAll(f.Context(), checks...)).Allowed, admitted)

	for i, s := range subjects {
		m, c, got := s.model, checks[i], checks[i].Decision
		if !admitted && got.Allowed { // a store may stop at the first refusal
			equal(f, where+": charged in a refused group", got.Stamp, 0)
			continue
		}
		want := weir.Decision{Allowed: fits[i], Limit: m.size()}
		if fits[i] && m.limit.Algorithm == weir.LeakyBucket {
			want.Delay = m.untilNew(now)
		}
		if !fits[i] {
			want.RetryAfter = m.untilFits(now, c.Cost)
		} else if c.Op == weir.OpTake {
			s.charged, want.Stamp = append(s.charged, refundable{got, m.charge(now, c.Cost)}), got.Stamp
		}
		want.Remaining, want.ResetAfter = m.remaining(now), m.untilNew(now)
		if !fits[i] && c.Cost > 1 { // a remembered refusal may understate what smaller costs have left
			want.Remaining = min(want.Remaining, got.Remaining)
		}
		equal(f, fmt.Sprintf("%s: %v %v, cost %d", where, m.limit.Algorithm, m.limit.Rate(), c.Cost), got, want)
	}
}
