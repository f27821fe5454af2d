package form

import (
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// stateRoute follows the form's name, like the routes in package view.
const stateRoute = "state"

const allowedHeaders = "Content-Type, Idempotency-Key, " + room.TicketHeader + ", " + challenge.Header

// formsByPath ignores a final slash.
type formsByPath map[string]*Form

func indexByPath(forms []*Form) formsByPath {
	byPath := formsByPath{}
	for _, f := range forms {
		byPath[strings.TrimSuffix(f.Path, "/")] = f
	}
	return byPath
}

func (byPath formsByPath) at(path string) *Form { return byPath[strings.TrimSuffix(path, "/")] }

type endpoints struct {
	forms  []*Form
	byPath formsByPath
}

// Endpoints returns the stage that has a handler answer each of the forms' paths, and passes any other request.
func Endpoints(forms []*Form) stage.Stage { return endpoints{forms, indexByPath(forms)} }

func (s endpoints) NeedsHTTP(r *stage.Request) bool { return s.handlerOf(r.URL.Path) != nil }

func (s endpoints) Decide(r *stage.Request, out *stage.Outcome) {
	if handler := s.handlerOf(r.URL.Path); handler != nil {
		out.Serve(handler)
	}
}

func (s endpoints) handlerOf(path string) http.Handler {
	if f := s.byPath.at(path); f != nil {
		return f
	}
	if path == SolutionPath {
		return http.HandlerFunc(s.forms[0].serveSolution)
	}
	rest, found := strings.CutPrefix(path, view.RoutesPath)
	if !found {
		return nil
	}
	name, route, _ := strings.Cut(rest, "/")
	f := named(s.forms, name)
	if f == nil {
		return nil
	}
	return f.handle(func(x *exchange) { x.serveRoute(route) })
}

// named returns nil if no form has the name.
func named(forms []*Form, name string) *Form {
	for _, f := range forms {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// handle returns a handler that pages on any origin may call.
func (f *Form) handle(serve func(*exchange)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodOptions {
			stage.Func(answerPreflight).ServeHTTP(w, r)
			return
		}
		x := f.newExchange(w, r)
		x.allowAnyOrigin()
		serve(x)
	})
}

func answerPreflight(r *stage.Request, out *stage.Outcome) {
	reply.AnswerPreflight(r, out, http.MethodPost, allowedHeaders)
}

// ServeHTTP answers at the form's own path. A request for a code goes there too, so that a room
// or a limit on the path covers both.
func (f *Form) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPost:
		x := f.newExchange(w, r)
		x.allowAnyOrigin()
		if x.asksToSend("code") {
			x.count[x.serveCode()]()
		} else {
			x.count[x.submit()]()
		}
	case http.MethodGet, http.MethodHead:
		f.newExchange(w, r).servePage()
	case http.MethodOptions:
		stage.Func(answerPreflight).ServeHTTP(w, r)
	default:
		w.Header().Set("Allow", "GET, HEAD, POST, OPTIONS")
		reply.Write(w, r, http.StatusMethodNotAllowed, "Read the form with GET, and send it with POST.")
	}
}

// serveRoute answers under view.RoutesPath, where no room makes anyone wait.
func (x *exchange) serveRoute(route string) {
	x.w.Header().Set("X-Robots-Tag", "noindex")
	get, post := x.handlersOf(route)
	var allowed []string
	if get != nil {
		allowed = append(allowed, http.MethodGet, http.MethodHead)
	}
	if post != nil {
		allowed = append(allowed, http.MethodPost)
	}
	switch {
	case !slices.Contains(allowed, x.r.Method):
		x.w.Header().Set("Allow", strings.Join(allowed, ", "))
		reply.Write(x.w, x.r, http.StatusMethodNotAllowed, "Use "+strings.Join(allowed, " or ")+".")
	case x.r.Method == http.MethodPost && x.isStray() && route != view.CheckRoute:
		reply.Write(x.w, x.r, http.StatusForbidden, errNotWhole.Error())
	case x.r.Method == http.MethodPost:
		post()
	default:
		get()
	}
}

// handlersOf returns nil for a method that the route does not take. Any other route is a reference.
func (x *exchange) handlersOf(route string) (get, post func()) {
	switch route {
	case view.FindRoute:
		return x.serveFindPage, x.serveFind
	case view.CheckRoute:
		return nil, x.serveCheck
	case view.PageRoute:
		return x.servePage, x.serveTranslation
	case stateRoute:
		return x.serveState, nil
	}
	if list := x.lists[route]; list != nil {
		return func() { x.serveList(list()) }, nil
	}
	if reference, rest, found := strings.Cut(route, "/"); found {
		return x.ownHandlersOf(reference, rest)
	}
	get = func() { x.serveReceipt(route) }
	if x.Verify != nil {
		post = func() { x.serveConfirmation(route) }
	}
	return get, post
}
