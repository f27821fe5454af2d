package protect

import "time"

// A state is how far a request has got.
type state uint8

const (
	idle state = iota
	waiting
	// working means that the request holds a slot.
	working
	// uncounted means that it is with the upstream, but holds no slot: it is a slow upload or a long poll.
	uncounted
	refused
)

// A request is what a gate knows of one. Only the gate changes it between its arrival and its end.
type request struct {
	place
	sample
	state state
	// deadline is when its client has said that it will leave, or zero.
	arrived, began, deadline time.Duration
	// wake is called when a request that waits is started or refused.
	wake func()
	// retryAfter is set when it is refused.
	retryAfter time.Duration

	older, newer *request
}

// A flight lists the requests that hold a slot, oldest first.
type flight struct {
	oldest, newest *request
	count          int
}

func (f *flight) add(r *request) {
	r.older, r.newer = f.newest, nil
	if f.newest == nil {
		f.oldest = r
	} else {
		f.newest.newer = r
	}
	f.newest = r
	f.count++
}

func (f *flight) remove(r *request) {
	if r.older == nil {
		f.oldest = r.newer
	} else {
		r.older.newer = r.newer
	}
	if r.newer == nil {
		f.newest = r.older
	} else {
		r.newer.older = r.older
	}
	r.older, r.newer = nil, nil
	f.count--
}

// oldestBegan returns now if nothing is in flight.
func (f *flight) oldestBegan(now time.Duration) time.Duration {
	if f.oldest == nil {
		return now
	}
	return f.oldest.began
}
