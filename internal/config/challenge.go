package config

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir"
)

// Challenge sets the proof of work, for the routes in Match and for rooms and forms.
type Challenge struct {
	Source
	Match      []Match        `yaml:"match"`
	Bypass     []Match        `yaml:"bypass"`
	BypassFrom []netip.Prefix `yaml:"bypass_from"`
	Difficulty float64        `yaml:"difficulty"`
	Busy       weir.Rate      `yaml:"busy"`
}

func (c *Challenge) check() error {
	if c.Has("difficulty") && (c.Difficulty <= 0 || c.Difficulty > 20) {
		return c.Errorf("difficulty", "it must be above 0 and at most 20; 1 takes a slow phone a second or two")
	}
	if c.Has("busy") && c.Busy.Count == 0 {
		return c.Errorf("busy", "it must be above 0; leave it out to keep the difficulty fixed")
	}
	opensPage := func(method string) bool {
		return slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, strings.ToUpper(method))
	}
	for _, match := range c.Match {
		if slices.ContainsFunc(match.Method, opensPage) {
			return match.Errorf("method", "only submissions are challenged, never GET, HEAD or OPTIONS")
		}
	}
	return cmp.Or(checkMatches(c.Source, c.Match), CheckExemptions(c.Bypass))
}
