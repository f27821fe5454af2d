package stage

import (
	"net/http"
	"strings"
)

// The headers in which Weir tells the upstream who is asking.
const (
	AccountHeader = "Weir-Account"
	PlanHeader    = "Weir-Plan"
	TurnHeader    = "Weir-Turn"
)

// An Upstream answers a request that the stages have passed. It must not keep r.
type Upstream interface {
	Serve(w http.ResponseWriter, r *Request)
}

// EachIdentityHeader gives every header that says who is asking, with "" for what is not known.
func (h *Handed) EachIdentityHeader(visit func(name, value string)) {
	visit(AccountHeader, h.Account)
	visit(PlanHeader, h.Plan)
	visit(TurnHeader, h.Turn)
}

// IsIdentityHeader reports whether an upstream could take a header, whose name is canonical, for
// one of those. CGI and its heirs read an underscore in a name as a hyphen, and PHP a dot too.
func IsIdentityHeader(name string) bool {
	if len(name) <= len("Weir-") || name[:len("Weir")] != "Weir" {
		return false
	}
	name = "Weir-" + name[len("Weir-"):]
	return strings.EqualFold(name, AccountHeader) || strings.EqualFold(name, PlanHeader) ||
		strings.EqualFold(name, TurnHeader)
}
