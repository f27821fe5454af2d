package admin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// An API is the calls under /api/. The zero value has none.
type API struct {
	mux   http.ServeMux
	calls map[string]Call
}

// A Call says who may use one part of the API, and what the audit log says of it.
type Call struct {
	// Pattern is like "POST /api/rooms/{room}/pause". openapi.yaml must describe it.
	Pattern string
	// Role is the least that may use the call. Without one it needs Operator.
	Role Role
	// Action ends the audit log's sentence, as in "pause/paused the room {room}". Its first word
	// is the verb, as it follows "tried to" and, after the slash, in the past tense. Names in
	// braces are filled from the path or by Fill, and {reference} by Concern alone.
	// A GET is recorded only if it has an Action, which a look at one person's data needs.
	Action string
	// Unrecorded keeps a call that is no GET out of the audit log.
	Unrecorded bool
	// Polled is for a list of people that the dashboard keeps up to date. While it shows one person
	// the same rows, it is recorded only now and then.
	Polled bool
	// IsOn, if set, leaves the call out of GET /api/calls while it returns false.
	IsOn func() bool
}

func (c Call) isRecorded() bool {
	onlyReads := strings.HasPrefix(c.Pattern, "GET ") && !strings.Contains(c.Pattern, referenceSlot)
	return !c.Unrecorded && (c.Action != "" || !onlyReads)
}

func (c Call) action() string { return cmp.Or(c.Action, "call/called "+c.Pattern) }

// SimulateCall is a POST that changes nothing.
const SimulateCall = "POST /api/simulate"

// Handle adds a call.
func (a *API) Handle(call Call, handler http.HandlerFunc) {
	call.Role = cmp.Or(call.Role, Operator)
	a.mux.Handle(call.Pattern, handler)
	if a.calls == nil {
		a.calls = map[string]Call{}
	}
	a.calls[call.Pattern] = call
}

// ServeHTTP checks no token or role; a Server does.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.mux.ServeHTTP(w, r) }

func (a *API) find(r *http.Request) (Call, bool) {
	_, pattern := a.mux.Handler(r)
	call, found := a.calls[pattern]
	return call, found
}

// list returns the calls that the caller may use.
func (a *API) list(r *http.Request) ([]string, error) {
	isBarred := func(pattern string) bool {
		call := a.calls[pattern]
		return !Caller(r).Role.Includes(call.Role) || (call.IsOn != nil && !call.IsOn())
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.calls)), isBarred), nil
}
