package gateway

import (
	"net/http"

	"github.com/weir/weir/internal/gateway/proxy"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// LeavesRoute refuses a path that an upstream could resolve to one that its route does not match.
var LeavesRoute = reply.Problem{
	Status: http.StatusBadRequest, Detail: `The path has a "..", which could lead out of its route.`,
}.Render()

// A Route sends the requests that it matches to one upstream.
type Route struct {
	// Match is zero for the default route.
	Match rules.Match
	// Priority is added to the request's own.
	Priority int
	// Guard, if set, may hold or refuse a request that the upstream has no room for.
	Guard    stage.Stage
	Upstream stage.Upstream
}

// Routes are the last stage: the first route that matches takes the request.
type Routes struct {
	list   []Route
	router *rules.Router
}

// NewRoutes indexes the routes.
func NewRoutes(list []Route) (*Routes, error) {
	matches := make([]rules.Match, len(list))
	for i, route := range list {
		matches[i] = route.Match
	}
	router, err := rules.NewRouter(matches)
	return &Routes{list: list, router: router}, err
}

// Find returns the index of a request's route, or else the reply that it gets.
func (routes *Routes) Find(r *stage.Request) (index int, refusal *reply.Reply) {
	if len(routes.list) == 1 && routes.list[0].Match.IsZero() {
		return 0, nil
	}
	index = routes.router.First(r)
	switch {
	case index < 0:
		return -1, notFound
	case len(routes.list[index].Match.Paths) > 0 && proxy.StepsUp(r.URL):
		return -1, LeavesRoute
	}
	return index, nil
}

// Decide sets the outcome's Upstream.
func (routes *Routes) Decide(r *stage.Request, out *stage.Outcome) {
	index, refusal := routes.Find(r)
	if refusal != nil {
		out.Refund()
		refusal.Fill(r, out)
		return
	}
	route := &routes.list[index]
	r.Priority += route.Priority
	out.Upstream = route.Upstream
	if route.Guard != nil {
		route.Guard.Decide(r, out)
	}
}

// NeedsHTTP is always false.
func (routes *Routes) NeedsHTTP(*stage.Request) bool { return false }
