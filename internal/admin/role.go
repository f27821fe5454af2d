package admin

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// A Role says what a person may do. Each may do all that those before it may.
type Role string

const (
	// Viewer sees figures, and nothing about any one person.
	Viewer Role = "viewer"
	// HelpDesk also finds and reads registrations.
	HelpDesk Role = "helpdesk"
	// Caseworker also corrects them and decides on them.
	Caseworker Role = "caseworker"
	// Operator may do everything.
	Operator Role = "operator"
)

var roles = []Role{Viewer, HelpDesk, Caseworker, Operator}

// ParseRole refuses any name but those of the four roles.
func ParseRole(name string) (Role, error) {
	if !slices.Contains(roles, Role(name)) {
		return "", fmt.Errorf("the role must be %s, %s, %s or %s", Viewer, HelpDesk, Caseworker, Operator)
	}
	return Role(name), nil
}

// Includes reports whether r may do what least may. It is false if either is unknown.
func (r Role) Includes(least Role) bool {
	needed := slices.Index(roles, least)
	return needed >= 0 && slices.Index(roles, r) >= needed
}

// A Person is who makes a call.
type Person struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}

// TokenHolder is whoever sends the admin token. No account can have this name.
var TokenHolder = Person{Name: "admin", Role: Operator}

type callerKey struct{}

// Caller returns who is calling. It is the zero Person if the request did not come through a Server.
func Caller(r *http.Request) Person {
	person, _ := r.Context().Value(callerKey{}).(Person)
	return person
}

// WithCaller returns a request whose Caller is person.
func WithCaller(r *http.Request, person Person) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), callerKey{}, person))
}
