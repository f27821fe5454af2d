package admin

import (
	"net/http"
	"slices"
)

// An API is the calls under /api/. The zero value has none.
type API struct {
	mux      http.ServeMux
	patterns []string
}

// HandleFunc adds a call, such as "GET /api/rooms/{room}". openapi.yaml must describe it.
func (a *API) HandleFunc(pattern string, handler http.HandlerFunc) {
	a.mux.Handle(pattern, handler)
	a.patterns = append(a.patterns, pattern)
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.mux.ServeHTTP(w, r) }

func (a *API) list(*http.Request, Nothing) ([]string, error) {
	return slices.Sorted(slices.Values(a.patterns)), nil
}
