package rules

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// A Style is one way of telling clients about their limits. httplimit describes each.
type Style string

// The styles.
const (
	Legacy  Style = "legacy"
	Draft6  Style = "draft-6"
	Draft7  Style = "draft-7"
	Draft8  Style = "draft-8"
	Draft12 Style = "draft-12"

	DefaultStyle = Draft6
)

// Names are in net/http's canonical form, so that Header.Get finds them.
var headerNames = map[Style][]string{
	Legacy:  {"X-Ratelimit-Limit", "X-Ratelimit-Remaining", "X-Ratelimit-Reset"},
	Draft6:  {"Ratelimit-Limit", "Ratelimit-Remaining", "Ratelimit-Reset", "Ratelimit-Policy"},
	Draft7:  {"Ratelimit", "Ratelimit-Policy"},
	Draft8:  {"Ratelimit", "Ratelimit-Policy"},
	Draft12: {"Ratelimit", "Ratelimit-Policy"},
}

// ValidateStyles reports an unknown style, or two that cannot be sent together.
func ValidateStyles(styles []Style) error {
	_, err := newHeaderSet(styles)
	return err
}

// headerSet is the RateLimit headers that an Engine sends.
type headerSet struct {
	legacy bool
	draft  Style
	names  []string
	// exposed lets a page on another origin read them.
	exposed string
}

func newHeaderSet(styles []Style) (*headerSet, error) {
	if styles == nil {
		styles = []Style{DefaultStyle}
	}
	s := &headerSet{}
	for _, style := range styles {
		switch {
		case headerNames[style] == nil:
			const known = "legacy, draft-6, draft-7, draft-8 (which covers 9 to 11) or draft-12"
			return nil, fmt.Errorf("unknown header style %q; use %s", style, known)
		case style == Legacy:
			s.legacy = true
		case s.draft != "" && s.draft != style:
			return nil, fmt.Errorf("%s and %s use the same field names; choose one", s.draft, style)
		default:
			s.draft = style
		}
	}
	s.names = headerNames[s.draft]
	if s.legacy {
		s.names = slices.Concat(s.names, headerNames[Legacy])
	}
	s.exposed = strings.Join(append([]string{"Retry-After"}, s.names...), ", ")
	return s, nil
}

// policyHeaders are the parts of the headers that never change.
type policyHeaders struct{ name, limit, policy string }

func newPolicyHeaders(p *policy, style Style) policyHeaders {
	// The window must be whole seconds, so a shorter one is scaled up.
	window := reply.Seconds(p.limit.Period)
	quota := p.limit.Count
	if p.limit.Period%time.Second != 0 {
		quota = int64(float64(quota) * float64(window) / p.limit.Period.Seconds())
	}
	h := policyHeaders{
		name:   `"` + url.PathEscape(p.rule.Name) + `"`,
		limit:  strconv.FormatInt(p.limiter.Meter().Size, 10),
		policy: fmt.Sprintf("%d;w=%d", quota, window),
	}
	if style == Draft8 || style == Draft12 {
		h.policy = h.name + ";q=" + h.policy
	}
	return h
}

// values returns the value of each header for the reported checks, of which
// tightest is the one that single-valued styles show.
func (s *headerSet) values(v *visit, tightest int) []string {
	values := v.headerValues[:0]
	p, d := v.policies[tightest], &v.checks[tightest].Decision
	wait := v.reset(tightest)
	remainingText := v.texts.Number(d.Remaining)
	switch s.draft {
	case Draft6:
		values = append(values, p.headers.limit, remainingText, v.texts.Number(reply.Seconds(wait)), p.headers.policy)
	case Draft7:
		state := append(append(make([]byte, 0, 96), "limit="...), p.headers.limit...)
		state = append(append(state, ", remaining="...), remainingText...)
		state = strconv.AppendInt(append(state, ", reset="...), reply.Seconds(wait), 10)
		values = append(values, v.texts.Text(state), p.headers.policy)
	case Draft8:
		values = appendLists(values, v, d.Allowed, ";r=", ";t=")
	case Draft12:
		values = appendLists(values, v, d.Allowed, ";a=", ";w=")
	}
	if s.legacy {
		resetAt := time.Now().Add(wait + time.Second - 1)
		values = append(values, p.headers.limit, remainingText, v.texts.Number(resetAt.Unix()))
	}
	return values
}

func appendLists(values []string, v *visit, admitted bool, remainingKey, waitKey string) []string {
	states := make([]byte, 0, 96)
	policies := ""
	for i, p := range v.policies {
		if !v.reports(i, admitted) {
			continue
		}
		if len(states) > 0 {
			states = append(states, ", "...)
			policies += ", "
		}
		states = append(states, p.headers.name...)
		states = strconv.AppendInt(append(states, remainingKey...), v.checks[i].Decision.Remaining, 10)
		states = strconv.AppendInt(append(states, waitKey...), reply.Seconds(v.reset(i)), 10)
		policies += p.headers.policy
	}
	return append(values, v.texts.Text(states), policies)
}

// restore sets again the headers that the handler has cleared or added to, as a
// proxy does when it relays an interim reply or an upstream's own headers.
func (s *headerSet) restore(header *stage.Header, values []string) {
	for i, value := range values {
		if now := header.Values(s.names[i]); len(now) != 1 || now[0] != value {
			header.Set(s.names[i], value)
		}
	}
}
