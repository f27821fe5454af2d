// Package gateway puts the stages in their order, in front of the upstream.
package gateway

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// OwnPrefix starts the paths that are Weir's own, and never reach the upstream.
const OwnPrefix = "/_weir/"

// IsOwnPath reports whether a path is one of Weir's own.
func IsOwnPath(path string) bool { return strings.HasPrefix(path, OwnPrefix) }

var notFound = reply.Problem{Status: http.StatusNotFound, Detail: "There is nothing at this address."}.Render()

// Stages are the features in front of the upstream. Any of them may be nil.
type Stages struct {
	Opening, Rooms, Challenge, Forms stage.Stage
	// Usage tells a customer what is left, on one of Weir's own paths.
	Usage stage.Stage
	// Timing times the upstream, and so comes after the limits.
	Timing stage.Stage
	// MayAnswer chooses the requests, outside Weir's own paths, that a stage may answer itself.
	MayAnswer func(*stage.Request) bool
}

// A Chain is the deny lists, Weir's own bound, opening times, rooms, challenge, limits,
// forms and routes, in that order. The limits come late so that a request is charged once,
// however often it was told to wait. Each part can be replaced while it serves.
type Chain struct {
	// Observe, if set before the chain serves, is told of every request, under its address.
	Observe func(address string, refused bool)

	bound   *OwnBound
	handler http.Handler

	changing sync.Mutex
	current  atomic.Pointer[assembly]
}

// An assembly is one version of the parts, in their order.
type assembly struct {
	stages Stages
	limits *rules.Engine
	routes *Routes
	// own is for Weir's own paths, which meet only the rules that name them.
	own, site stage.Sequence
	// keyless has the limits first, so that a request that must get 401 neither waits for that nor takes a seat.
	keyless stage.Sequence
}

// NewChain returns a chain that needs its limits and routes set before it serves.
func NewChain(stages Stages, bound *OwnBound) *Chain {
	c := &Chain{bound: bound}
	c.current.Store(&assembly{stages: stages})
	c.handler = stage.Handler(stage.Func(c.Decide), notFound)
	return c
}

// SetStages replaces the features.
func (c *Chain) SetStages(stages Stages) { c.change(func(a *assembly) { a.stages = stages }) }

// SetLimits replaces the limits.
func (c *Chain) SetLimits(limits *rules.Engine) { c.change(func(a *assembly) { a.limits = limits }) }

// SetRoutes replaces the routes.
func (c *Chain) SetRoutes(routes *Routes) { c.change(func(a *assembly) { a.routes = routes }) }

// change leaves the requests under way to finish as they began.
func (c *Chain) change(replace func(*assembly)) {
	c.changing.Lock()
	defer c.changing.Unlock()
	next := *c.current.Load()
	replace(&next)
	if next.limits != nil {
		next.arrange()
	}
	c.current.Store(&next)
}

func (a *assembly) arrange() {
	var ownLimits stage.Stage
	if named := a.limits.Under(OwnPrefix); named != nil {
		ownLimits = named
	}
	s := &a.stages
	// These paths skip the room and most limits, and "/_weir/../" must not carry that to the upstream.
	a.own = stage.NewSequence(ownLimits, s.Usage, s.Opening, s.Rooms, s.Challenge, s.Forms, stage.Func(notFound.Fill))
	a.site = stage.NewSequence(s.Opening, s.Rooms, s.Challenge, a.limits, s.Timing, s.Forms, a.routes)
	a.keyless = stage.NewSequence(a.limits, a.site) // the key may have become valid meanwhile
}

func (c *Chain) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.handler.ServeHTTP(w, r) }

// Decide runs the stages and sleeps through their waits. For a view without r.HTTP the
// outcome is Pass, Reply or HandOver.
func (c *Chain) Decide(r *stage.Request, out *stage.Outcome) {
	c.decide(r, out)
	if c.Observe == nil || out.Action == stage.HandOver {
		return
	}
	isRefusal := out.Status == http.StatusTooManyRequests || out.Status == http.StatusForbidden
	client := c.bound.clients.Find(r)
	c.Observe(client.KeyIn(&out.Texts), out.Action == stage.Reply && isRefusal)
}

func (c *Chain) decide(r *stage.Request, out *stage.Outcome) {
	parts := c.current.Load()
	isOwn := IsOwnPath(r.URL.Path)
	stages := parts.site
	if isOwn {
		stages = parts.own
	}
	if r.HTTP == nil && parts.needHTTP(r, stages) {
		out.Action = stage.HandOver
		return
	}
	if !isOwn && (parts.stages.MayAnswer == nil || !parts.stages.MayAnswer(r)) {
		stages.Decide(r, out)
		return
	}
	// Weir may answer this request before the limits see it, so it is screened and bounded here.
	denied, exempt := parts.limits.Screen(r)
	switch {
	case denied && !dressesPages(r.URL.Path):
		rules.DeniedReply.Fill(r, out)
	case !isOwn && parts.limits.LacksKey(r):
		parts.keyless.Decide(r, out)
	case exempt:
		stages.Decide(r, out)
	default:
		c.bound.decide(r, out, stages)
	}
}

func (a *assembly) needHTTP(r *stage.Request, stages stage.Sequence) bool {
	// Screening looks for a banned key, which may be in the body.
	return stages.NeedsHTTP(r) || (r.ContentLength != 0 && a.limits.NeedsHTTP(r))
}

// dressesPages reports whether even the page that denies a visitor needs this path.
func dressesPages(path string) bool {
	return strings.HasPrefix(path, page.AssetPath) || path == page.LanguagePath
}
