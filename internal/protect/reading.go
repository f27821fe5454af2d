package protect

import "time"

// A reading sums up one round of samples.
type reading struct {
	// ratio is the round's cost over what the same requests cost at ease. inflation is the same, but
	// for differences under the noise floor.
	ratio, inflation float64
	// noise is their relative standard error.
	noise       float64
	concurrency float64
	// waited, failed and abandoned are shares of the requests.
	waited, failed, abandoned float64
	latency                   time.Duration
	duration                  time.Duration
}

// useful is the concurrency that would give the same throughput with no waiting inside the upstream.
func (r reading) useful() float64 { return r.concurrency / r.inflation }

func (r reading) isOver() bool { return r.inflation > ceiling*(1+1.5*r.noise) || r.isCollapsed() }

// isCollapsed means that few replies are good and in time. Latency then tells nothing, as clients cut it short.
func (r reading) isCollapsed() bool { return r.failed > 0.9 || r.abandoned > 0.75 }

func (r reading) isAtEase() bool { return r.inflation < atEase+r.noise }

func (r reading) baseline() time.Duration {
	if r.ratio == 0 {
		return 0
	}
	return time.Duration(float64(r.latency) / r.ratio)
}

// isBacklogged means that nearly every request had to wait.
func (r reading) isBacklogged() bool { return r.waited > 0.9 }
