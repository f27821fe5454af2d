// Package dashboard is the operator's page, and the part of the admin API that
// covers the fleet, its rules and their clients. The page uses only that API.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/overrides"
	"github.com/weir/weir/internal/admin/stats"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/rules"
)

//go:embed assets
var assets embed.FS

const contentPolicy = "default-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Pages serves the page and openapi.yaml.
func Pages() http.Handler {
	root, _ := fs.Sub(assets, "assets")
	files := http.FileServerFS(root)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		files.ServeHTTP(w, r)
	})
}

// A Dashboard answers the page's calls.
type Dashboard struct {
	Monitor *stats.Monitor
	Limits  *overrides.Limits
	// Sealer must be the same on every node, so that one's handles work on another.
	Sealer   keyring.Sealer
	Describe func(rules.Rule) string
	// Features tells the page which other parts of the API there are.
	Features func() Features
}

// Features are what the configuration turns on.
type Features struct {
	Upstream bool     `json:"upstream"`
	Rooms    []string `json:"rooms"`
	Forms    []Form   `json:"forms"`
	Demo     bool     `json:"demo"`
}

// A Form is what the page must know to find a person.
type Form struct {
	Name   string `json:"name"`
	Unique string `json:"unique,omitempty"`
	Draw   bool   `json:"draw,omitempty"`
}

// Route adds the calls.
func (d *Dashboard) Route(api *admin.API) {
	api.Handle(admin.Call{Pattern: "GET /api/overview", Role: admin.Viewer}, admin.Reply(d.overview))
	api.Handle(admin.Call{Pattern: admin.SimulateCall, Role: admin.Viewer, Unrecorded: true}, admin.JSON(simulateNight))
	forOperators := func(pattern, action string, handler http.HandlerFunc) {
		api.Handle(admin.Call{Pattern: pattern, Role: admin.Operator, Action: action}, handler)
	}
	forOperators("PUT /api/rules/{rule}/mode", "switch/switched the rule {rule} to {mode}", admin.JSON(d.setMode))
	forOperators("POST /api/clients/lookup", "look/looked up {client} under the rule {rule}", admin.JSON(d.lookUp))
	forOperators("POST /api/clients/reset", "reset {client} under the rule {rule}", admin.JSON(d.reset))
	forOperators("POST /api/bans", "ban/banned {client}", admin.JSON(d.ban))
	forOperators("DELETE /api/bans/{ban}", "lift/lifted the ban on {client}", admin.Reply(d.lift))
}
