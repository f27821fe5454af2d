// Package rules is the rule engine: it matches requests, charges them to limiters, and says
// what their replies must hold. httplimit, the gateway, the replay and explain all run on it.
package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
)

// The defaults of a Config.
const (
	DefaultMaxFieldBody = 64 << 10
	DefaultMaxDelayed   = 10_000
)

// An Engine is the stage that applies rules to requests. To change the rules, make a new one on
// the same Store: rules that keep their names keep their counters.
type Engine struct {
	rules []*rule
	index matchSet // beside rules
	settings

	visits sync.Pool
}

// settings are what an Engine shares with those that Under makes of it.
type settings struct {
	exemptions   matchSet
	addresses    clientaddr.List
	deniesKeys   bool
	mayNeedHTTP  bool
	inContext    bool
	preflights   *rule
	keys         *keyGate
	clients      clientaddr.Finder
	headers      *headerSet
	origins      []string
	onRefuse     func(http.ResponseWriter, *http.Request, Refusal)
	maxFieldBody int64
	maxDelayed   int64
	delayed      *atomic.Int64
}

// New returns an Engine, or an error that names the faulty rule.
func New(config Config) (*Engine, error) {
	e := &Engine{settings: settings{
		preflights:   newPreflightRule(),
		addresses:    clientaddr.NewList(config.Allow, config.Deny),
		clients:      config.Clients.Indexed(),
		inContext:    config.InContext,
		origins:      config.Origins,
		onRefuse:     config.OnRefuse,
		maxFieldBody: cmp.Or(config.MaxFieldBody, DefaultMaxFieldBody),
		maxDelayed:   cmp.Or(config.MaxDelayed, DefaultMaxDelayed),
		delayed:      new(atomic.Int64),
	}}
	var headersErr, exemptErr, keysErr error
	e.headers, headersErr = newHeaderSet(config.Headers)
	e.exemptions, exemptErr = compileExemptions(config.Exempt)
	e.keys, keysErr = newKeyGate(config.Keys)
	if err := cmp.Or(headersErr, exemptErr, keysErr, e.clients.Validate(), e.compile(config.Rules)); err != nil {
		return nil, err
	}
	if config.Store == nil {
		config.Store = weir.NewMemory(weir.MemoryOptions{})
	}
	for _, r := range e.rules {
		r.open(config.Store, e.headers.draft)
	}
	e.preflights.open(config.Store, e.headers.draft)
	if e.keys != nil {
		e.keys.bound.open(config.Store, e.headers.draft)
	}
	return e, nil
}

func (e *Engine) compile(sources []Rule) error {
	names := map[string]bool{}
	matchers := make([]*Matcher, len(sources))
	for i, source := range sources {
		name := cmp.Or(source.Name, DefaultRuleName(i))
		r, err := compileRule(source, name)
		if err != nil {
			return fmt.Errorf("rule %q: %w", name, err)
		}
		if names[name] {
			return fmt.Errorf("two rules are called %q", name)
		}
		r.index = i
		names[name] = true
		matchers[i] = r.matcher
		e.rules = append(e.rules, r)
		e.deniesKeys = e.deniesKeys || r.Deny != nil
		e.mayNeedHTTP = e.mayNeedHTTP || r.needsHTTP(true, true)
	}
	e.index = newMatchSet(matchers)
	return nil
}

// DefaultRuleName is what the rule at this index is called if it has no Name.
func DefaultRuleName(index int) string { return fmt.Sprintf("limit-%d", index+1) }
