package config

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
)

// Challenge sets the proof of work, for the routes in Match and for rooms and forms.
type Challenge struct {
	Source
	// The submissions that need a solved challenge: any method but GET, HEAD and OPTIONS. Default: none, but for what
	// rooms and forms ask.
	Match []Match `yaml:"match"`
	// Requests that are excused from `match`. The path must be spelt exactly.
	Bypass []Match `yaml:"bypass"`
	// Addresses and ranges that are excused from `match`.
	BypassFrom []netip.Prefix `yaml:"bypass_from"`
	// Multiplies the work for routes, rooms and forms, up to 20. At 1, a slow phone takes a second or two. Use 0.01 in
	// your own tests. Default: `1`.
	Difficulty float64 `yaml:"difficulty"`
	// The rate of challenges on one node above which the work rises in proportion, up to eightfold. Default: the work
	// stays fixed.
	Busy weir.Rate `yaml:"busy"`
}

func (c *Challenge) check() error {
	if c.Has("difficulty") && (c.Difficulty <= 0 || c.Difficulty > 20) {
		return c.Errorf("difficulty", "it must be above 0 and at most 20; 1 takes a slow phone a second or two")
	}
	if c.Has("busy") && c.Busy.Count == 0 {
		return c.Errorf("busy", "it must be above 0; leave it out to keep the difficulty fixed")
	}
	opensPage := func(method string) bool { return !challenge.Submits(strings.ToUpper(method)) }
	for _, match := range c.Match {
		if slices.ContainsFunc(match.Method, opensPage) {
			return match.Errorf("method", "only submissions are challenged, never GET, HEAD or OPTIONS")
		}
	}
	return cmp.Or(checkMatches(c.Source, c.Match), CheckExemptions(c.Bypass))
}

// NeedsChallenge reports whether anything may ask for a proof of work.
func (f *File) NeedsChallenge() bool { return len(f.Rooms) > 0 || f.Has("challenge") || f.Has("forms") }

// Options returns the challenge's options, without the services that a node adds.
func (c *Challenge) Options() challenge.Options {
	options := challenge.Options{Difficulty: c.Difficulty}
	if c.Busy.Count > 0 {
		options.BusyRate = float64(c.Busy.Count) / c.Busy.Period.Seconds()
	}
	return options
}
