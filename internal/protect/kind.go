package protect

import "time"

const (
	// kindSegments is how many of a path's segments tell its kind.
	kindSegments = 2
	// maxKindPath bounds the work that a long path can cause.
	maxKindPath = 96
)

// A kindID groups requests that are likely to cost the same, so that a shift from cheap routes to dear
// ones does not look like slowness. Routes that share one only make the readings noisier.
type kindID uint8

// kindOf hashes the method and the first segments of the path. It skips segments with a digit, as
// those are mostly IDs and versions.
func kindOf(method, path string) kindID {
	const prime = 16777619
	hash := uint32(len(method))
	segment, hasDigit, segments := hash, false, 0
	path = path[:min(len(path), maxKindPath)]
	for i := 1; i <= len(path) && segments < kindSegments; i++ {
		if i < len(path) && path[i] != '/' {
			segment = (segment ^ uint32(path[i])) * prime
			hasDigit = hasDigit || path[i]-'0' < 10
			continue
		}
		if !hasDigit {
			hash = segment
			segments++
		}
		segment, hasDigit = hash, false
	}
	return kindID(hash * 0x9e3779b1 >> 24)
}

// rejected returns the kind of this kind's 4xx replies, which are mostly far quicker than its real work.
func (id kindID) rejected() kindID { return id ^ 0x55 }

// A kind is what a meter knows of one kindID. Times are in seconds.
type kind struct {
	// baseline is the cost of a good reply while the upstream is at ease, or zero if that is unknown.
	baseline float64
	// samples counts the replies behind the baseline, until it has settled.
	samples float64
	// usual is the recent latency of replies that succeeded.
	usual time.Duration

	// The rest are sums over the current round.
	count, failures, cost, failureCost, squares float64
}

// goodCost is the mean cost of the round's good replies, if it has any.
func (k *kind) goodCost() float64 {
	if k.failures == k.count {
		return k.cost / k.served()
	}
	return (k.cost - k.failureCost) / (k.count - k.failures)
}

// served counts the round's good replies. It is never zero, so that a cost can be shared among them.
func (k *kind) served() float64 { return max(k.count-k.failures, k.count/20) }
