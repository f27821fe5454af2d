package crowd

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Curve says how arrivals are spread: by Name, or by the Weights of equal
// slices of the time.
type Curve struct {
	// With `surge`, half arrive in the first seventh of the time. The others are `even` and `ramp`. Default: `surge`.
	Name string `yaml:"name"`
	// The weights of equal slices of the time, like `[1, 10, 4]`, instead of a name.
	Weights []float64 `yaml:"weights"`
}

type shape struct {
	words  string
	weight func(x float64) float64 // x runs from 0 to 1
}

var shapes = map[string]shape{
	"surge": {"a surge, with half in the first seventh", func(x float64) float64 { return math.Exp(-5 * x) }},
	"even":  {"at an even rate", func(float64) float64 { return 1 }},
	"ramp":  {"at a rate that climbs from nothing", func(x float64) float64 { return x }},
}

// UnmarshalText reads a name.
func (c *Curve) UnmarshalText(text []byte) error {
	*c = Curve{Name: strings.ToLower(string(text))}
	return c.validate()
}

func (c Curve) validate() error {
	if c.Weights == nil {
		if _, found := shapes[c.Name]; !found {
			const known = "surge, even, ramp or, in a scenario, {weights: [5, 3, 1]}"
			return fmt.Errorf("there is no curve %q; use %s", c.Name, known)
		}
		return nil
	}
	if len(c.Weights) == 0 || slices.Min(c.Weights) < 0 || slices.Max(c.Weights) == 0 || slices.Max(c.Weights) > 1e15 {
		return errors.New("the curve's weights must be from 0 to 1e15, and not all 0")
	}
	return nil
}

func (c Curve) describe() string {
	if c.Weights != nil {
		return fmt.Sprintf("by %d given weights", len(c.Weights))
	}
	return shapes[c.Name].words
}

// Shares returns the share of arrivals in each of count equal slices of the time.
func (c Curve) Shares(count int) []float64 {
	shares := make([]float64, count)
	total := 0.0
	for i := range shares {
		x := (float64(i) + 0.5) / float64(count)
		if c.Weights != nil {
			shares[i] = c.Weights[int(x*float64(len(c.Weights)))]
		} else {
			shares[i] = shapes[c.Name].weight(x)
		}
		total += shares[i]
	}
	for i := range shares {
		shares[i] /= total
	}
	return shares
}

// Arrivals gives independent arrival times in order, without storing them.
type Arrivals struct {
	shares []float64
	over   time.Duration
	random *rand.Rand
	left   int
	// Of all arrivals, the share exp(logLater) is still to come, and the share
	// before falls ahead of the current slice.
	logLater, before float64
	slice            int
}

// Arrivals returns the times of count people.
func (c Curve) Arrivals(count int, over time.Duration, seed int64) *Arrivals {
	const smooth = 500
	slices := len(c.Weights)
	if slices == 0 {
		slices = smooth
	}
	random := rand.New(rand.NewPCG(uint64(seed), uint64(count)))
	return &Arrivals{shares: c.Shares(slices), over: over, left: count, random: random}
}

// Next returns the next time, or false when everyone has come.
func (a *Arrivals) Next() (time.Duration, bool) {
	if a.left == 0 {
		return 0, false
	}
	// The least of n uniform values, drawn directly.
	a.logLater -= a.random.ExpFloat64() / float64(a.left)
	a.left--
	quantile := -math.Expm1(a.logLater)
	for a.slice < len(a.shares)-1 && a.before+a.shares[a.slice] <= quantile {
		a.before += a.shares[a.slice]
		a.slice++
	}
	within := 0.0
	if share := a.shares[a.slice]; share > 0 {
		within = min((quantile-a.before)/share, 1)
	}
	return time.Duration((float64(a.slice) + within) / float64(len(a.shares)) * float64(a.over)), true
}
