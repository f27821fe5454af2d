package admin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/http"
	"time"

	"github.com/weir/weir"
)

// idleEntries bounds how often the log records one person making one call that is forbidden to them, or that
// anyone may make. Otherwise even a viewer could push the entries that matter out of it.
var idleEntries = weir.Limit{Count: 30, Period: time.Hour, Burst: 100}

// repeatedEntries bounds how often the log records one person reading the same rows of a Polled call.
var repeatedEntries = weir.Limit{Count: 1, Period: time.Hour}

// guard holds each call to its role, and records it.
func (a *Audit) guard(api *API) http.Handler {
	idle := weir.Must(weir.New(idleEntries))
	repeated := weir.Must(weir.New(repeatedEntries))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, found := api.find(r)
		if !found {
			api.ServeHTTP(w, r)
			return
		}
		handler := requireRole(call.Role, api)
		recorded := call.isRecorded()
		if recorded && (call.Role == Viewer || !Caller(r).Role.Includes(call.Role)) {
			decision, err := idle.Allow(r.Context(), Caller(r).Name+"\n"+call.Pattern)
			recorded = err != nil || decision.Allowed
		}
		if !recorded {
			handler.ServeHTTP(w, r)
			return
		}
		d := draftOf(r)
		writer := &statusWriter{ResponseWriter: w, status: http.StatusOK}
		// Deferred, because a handler aborts a download that it cannot finish by panicking.
		defer func() {
			entry := a.entryOf(r, call, d, writer.status)
			if !call.Polled || !entry.isRepeated(repeated) {
				a.Add(r.Context(), entry)
			}
		}()
		handler.ServeHTTP(writer, r.WithContext(context.WithValue(r.Context(), draftKey{}, d)))
	})
}

func (e Entry) isRepeated(seen *weir.Limiter) bool {
	digest := sha256.Sum256(fmt.Appendln(nil, e.Who, e.From, e.Call, e.Status, e.References))
	decision, err := seen.Allow(context.Background(), string(digest[:]))
	return err == nil && !decision.Allowed
}

func (a *Audit) entryOf(r *http.Request, call Call, d *draft, status int) Entry {
	values := pathValues(call.Pattern, r.URL.EscapedPath())
	delete(values, "reference")
	if !isDone(status) {
		maps.DeleteFunc(values, func(_, value string) bool { return !a.IsName(value) })
	}
	maps.Copy(values, d.values)
	person := Caller(r)
	entry := Entry{
		At: time.Now().UTC(), Note: d.note, Status: status,
		Who: person.Name, Role: person.Role, References: d.references,
	}
	entry.From, _, _ = net.SplitHostPort(r.RemoteAddr)
	if len(d.references) > 0 {
		values["reference"] = d.references[0]
	}
	entry.Call = fillPattern(call.Pattern, values)
	values["reference"] = listReferences(d.references)
	entry.Sentence = sentence(person.Name, call.action(), values, isDone(status))
	return entry
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
