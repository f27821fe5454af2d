package simulate

import (
	"math"
	"time"

	"github.com/weir/weir"
)

const (
	// safeLoad is the most of the server's capacity that admissions should use.
	safeLoad = 0.9
	// rareWait makes about one wait in a thousand too long: e to the power of minus twice this.
	rareWait = 3.5
	// seatMargin keeps the room's capacity from slowing an ordinary night.
	seatMargin = 1.5
)

// Advice is what to set, and what to expect.
type Advice struct {
	// Admit is the rate that the server can bear, as weir.yaml takes it.
	Admit string `json:"admit"`
	// InForce is the admissions a second that the other figures assume.
	InForce float64 `json:"in_force_per_second"`
	// RoomCapacity is zero if the room was off.
	RoomCapacity int `json:"room_capacity"`
	// LongestWait is the seconds that the last person waits if nobody gives up.
	LongestWait float64 `json:"longest_wait"`
	// CapacityNeeded is the server's capacity at which nobody waits over Options.Within.
	CapacityNeeded float64 `json:"capacity_needed"`
}

// personCost is the work that one admission brings the server.
func (o *Options) personCost(on Defences) float64 {
	twice := float64(o.DoubleSubmit)
	if o.Plain {
		return o.Server.PageCost * (1 + twice)
	}
	cost := o.Server.submissionCost(on.has(Queue))
	if on.has(Idempotency) {
		cost += twice * o.Server.ResendCost
	} else {
		cost += twice * cost
	}
	if !on.has(CDN) {
		cost += o.Server.PageCost
	}
	return cost
}

// heaviestCost is that of the journey's slowest request.
func (o *Options) heaviestCost(on Defences) float64 {
	if o.Plain {
		return o.Server.PageCost
	}
	return o.Server.submissionCost(on.has(Queue))
}

// spareSeconds is how long the least patient could wait for a worker, and still hear their reply.
func (o *Options) spareSeconds(capacity float64, on Defences) float64 {
	return o.Patience.Seconds()/2 - o.heaviestCost(on)*float64(o.Server.Workers)/capacity
}

// rateFor returns the admissions a second that a server of some capacity can bear.
func (o *Options) rateFor(capacity float64, on Defences) float64 {
	// People submit in bunches, and not at the room's even pace. The chance of a long wait falls
	// exponentially with the spare capacity (Kingman's bound), so a small server needs more of that.
	interval := o.heaviestCost(on) / capacity
	load := min(safeLoad, 1/(1+rareWait*interval/max(o.spareSeconds(capacity, on), interval)))
	return load * capacity / o.personCost(on)
}

// leastFor returns the least value up to most for which holds is true, by bisection.
func leastFor(most float64, holds func(float64) bool) float64 {
	least := 0.0
	for range 40 {
		if middle := (least + most) / 2; holds(middle) {
			most = middle
		} else {
			least = middle
		}
	}
	return most
}

// bearable is written by the second or the minute, whichever loses little to rounding.
func (o *Options) bearable(on Defences) weir.Rate {
	rate := o.rateFor(o.Server.Capacity, on)
	if rate >= 10 {
		return weir.Rate{Count: int64(rate), Period: time.Second}
	}
	return weir.Rate{Count: max(int64(rate*60), 1), Period: time.Minute}
}

func (o *Options) admitFor(on Defences) weir.Rate {
	if o.Admit.Period != 0 {
		return o.Admit
	}
	return o.bearable(on)
}

func perSecond(rate weir.Rate) float64 { return float64(rate.Count) / rate.Period.Seconds() }

func advise(o *Options, night *Night) Advice {
	const slices = 3600
	arrivals := o.Curve.Shares(slices)
	step := o.Over.Seconds() / slices
	for i := range arrivals {
		arrivals[i] *= float64(o.Size())
	}
	a := Advice{Admit: o.bearable(night.Defences).String(), InForce: perSecond(o.admitFor(night.Defences))}
	a.RoomCapacity = min(int(math.Ceil(seatMargin*float64(night.MostInside)/100)*100), 1e6)
	a.LongestWait = longestWait(arrivals, step, a.InForce)
	isEnough := func(rate float64) bool { return longestWait(arrivals, step, rate) <= o.Within.Seconds() }
	enough := leastFor(float64(o.Size())/o.Within.Seconds(), isEnough)
	canBear := func(capacity float64) bool { return o.rateFor(capacity, night.Defences) >= enough }
	a.CapacityNeeded = math.Ceil(leastFor(enough*o.personCost(night.Defences)*(1+rareWait), canBear))
	return a
}

// longestWait is the seconds in a line that nobody leaves, with arrivals in each step of seconds.
func longestWait(arrivals []float64, step, perSecond float64) float64 {
	var waiting, most float64
	for _, count := range arrivals {
		waiting = max(waiting+count-perSecond*step, 0)
		most = max(most, waiting)
	}
	return most / perSecond
}
