package rules

import (
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// Screen reports whether the request's address or one of its keys is denied, and
// whether it is exempt from every rule. It spends nothing, and is for requests that
// may be answered before they reach Decide, as by a waiting room.
func (e *Engine) Screen(r *stage.Request) (isDenied, isExempt bool) {
	v := e.begin(r)
	defer v.end()
	listing := v.listing()
	if listing == clientaddr.Unlisted && e.deniesKeys {
		listing = v.gather()
	}
	return listing == clientaddr.Denied, listing == clientaddr.Allowed
}

// LacksKey reports whether Decide would refuse the request for want of a valid API key. It spends nothing.
func (e *Engine) LacksKey(r *stage.Request) bool {
	if e.keys == nil || !e.keys.Required {
		return false
	}
	v := e.begin(r)
	defer v.end()
	if reply.IsPreflight(r) || e.exemptions.matchesAny(r, &v.path) {
		return false
	}
	v.matched = e.index.matching(r, &v.path, v.matched)
	return v.lacksRequiredKey()
}

// Under returns the rules that name a path with this prefix, for those paths alone
// and on the same counters, or nil if no rule does.
func (e *Engine) Under(prefix string) *Engine {
	under := &Engine{settings: e.settings}
	under.keys = nil // Weir's own paths need no key, and are not billed
	var matchers []*Matcher
	for _, r := range e.rules {
		match := r.Match
		match.Paths = slices.DeleteFunc(slices.Clone(match.Paths), func(path string) bool {
			return !strings.HasPrefix(strings.ToLower(path), strings.ToLower(prefix))
		})
		if len(match.Paths) > 0 {
			under.rules = append(under.rules, r)
			matchers = append(matchers, weir.Must(match.Loose())) // New has compiled the whole
		}
	}
	if under.rules == nil {
		return nil
	}
	under.index = newMatchSet(matchers)
	return under
}
