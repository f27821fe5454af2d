package protect

import (
	"cmp"
	"errors"
	"time"

	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/stage"
)

// The defaults of Options.
const (
	DefaultWait  = 2 * time.Second
	DefaultQueue = 4000
	DefaultMin   = 1
	DefaultMax   = 10_000
)

// Options configure a Guard. The zero value suits any upstream.
type Options struct {
	// Wait is the longest that a request waits for its turn. Zero is two seconds, or up to ten
	// for an upstream that is slow by nature.
	Wait time.Duration
	// Queue is the most requests that may wait.
	Queue int
	// Min and Max bound the limit that is learnt.
	Min, Max int
	// Exempt, if set, chooses requests that are neither held nor measured.
	Exempt func(*stage.Request) bool
	// Clients tells apart the clients that have no key and no ticket.
	Clients clientaddr.Finder
}

func (o Options) withDefaults() Options {
	o.Queue = cmp.Or(o.Queue, DefaultQueue)
	o.Min = cmp.Or(o.Min, DefaultMin)
	o.Max = cmp.Or(o.Max, max(DefaultMax, o.Min))
	return o
}

// Validate returns the first fault.
func (o Options) Validate() error {
	switch {
	case o.Wait < 0 || o.Queue < 0 || o.Min < 0 || o.Max < 0:
		return errors.New("the wait, the queue, the minimum and the maximum cannot be negative")
	case o.Max != 0 && o.Min > o.Max:
		return errors.New("the minimum is above the maximum")
	}
	return o.Clients.Validate()
}
