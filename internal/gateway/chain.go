// Package gateway is the public listener: its guards, the chain of stages, and the proxy.
package gateway

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/problem"
)

// A Stage handles a request or passes it on. A nil Stage passes everything on.
type Stage func(next http.Handler) http.Handler

// Stages are the features between the limits and the upstream. They hold live
// state, so they last as long as the process.
type Stages struct {
	Opening, Rooms, Challenge, Forms Stage
}

// A Chain is limits, opening times, rooms, challenge, forms and upstream, in that order. Its two
// ends can be replaced while it serves.
type Chain struct {
	middle   http.Handler
	entrance atomic.Pointer[http.Handler]
	upstream atomic.Pointer[http.Handler]
}

var notFound = problem.Problem{Status: http.StatusNotFound, Detail: "There is nothing at this address."}.Render()

// NewChain returns a chain that needs both ends set before it serves.
func NewChain(stages Stages) *Chain {
	c := &Chain{}
	c.middle = http.HandlerFunc(c.serveUpstream)
	for _, stage := range slices.Backward([]Stage{stages.Opening, stages.Rooms, stages.Challenge, stages.Forms}) {
		if stage != nil {
			c.middle = stage(c.middle)
		}
	}
	return c
}

// SetLimits replaces the limits. Requests under way finish as they began.
func (c *Chain) SetLimits(limits *httplimit.Middleware) {
	entrance := limits.Wrap(c.middle)
	c.entrance.Store(&entrance)
}

// SetUpstream replaces the upstream, which may be nil.
func (c *Chain) SetUpstream(upstream http.Handler) {
	if upstream == nil {
		upstream = notFound
	}
	c.upstream.Store(&upstream)
}

func (c *Chain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	(*c.entrance.Load()).ServeHTTP(w, r)
}

func (c *Chain) serveUpstream(w http.ResponseWriter, r *http.Request) {
	// These paths skip the room, and "/_weir/../" must not carry that to the upstream.
	if strings.HasPrefix(r.URL.Path, "/_weir/") {
		notFound.ServeHTTP(w, r)
		return
	}
	(*c.upstream.Load()).ServeHTTP(w, r)
}
