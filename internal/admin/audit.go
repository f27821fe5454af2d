package admin

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/weir/weir/internal/admin/store"
)

const (
	auditPage      = 200
	maxAuditedPath = 200
)

// Audit records every call that changes something, or that reads one person's data.
// Consumers' outcomes are left out: they are no operator's doing, and would drown the rest.
type Audit struct {
	Store store.Store
	Node  string
	Log   *slog.Logger
}

// An Entry is one call.
type Entry struct {
	At     time.Time `json:"at"`
	Node   string    `json:"node"`
	From   string    `json:"from"`
	Call   string    `json:"call"`
	Note   string    `json:"note,omitempty"`
	Status int       `json:"status"`
}

func (a Audit) record(api *API) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found, ok := api.find(r)
		pattern := found.Pattern
		if !ok || !found.isRecorded() {
			api.ServeHTTP(w, r)
			return
		}
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		call := r.Method + " " + r.URL.Path[:min(len(r.URL.Path), maxAuditedPath)]
		entry := &Entry{At: time.Now().UTC(), Node: a.Node, From: from, Call: call, Status: http.StatusOK}
		d := draftOf(r)
		api.ServeHTTP(statusWriter{w, &entry.Status}, r.WithContext(context.WithValue(r.Context(), draftKey{}, d)))
		entry.Note = d.note
		// An outage must not tie the operator's hands, so the call is made in any case.
		text, _ := json.Marshal(entry)
		if err := a.Store.Append(context.WithoutCancel(r.Context()), text); err != nil {
			a.Log.Error("an admin call is missing from the audit log",
				"call", pattern, "status", entry.Status, "cause", err.Error())
		}
	})
}

// SimulateCall is a POST that changes nothing.
const SimulateCall = "POST /api/simulate"

func (a Audit) latest(r *http.Request, _ Nothing) ([]json.RawMessage, error) {
	entries, err := a.Store.Latest(r.Context(), auditPage)
	return append([]json.RawMessage{}, entries...), err
}

type statusWriter struct {
	http.ResponseWriter
	status *int
}

func (w statusWriter) WriteHeader(status int) {
	*w.status = status
	w.ResponseWriter.WriteHeader(status)
}
