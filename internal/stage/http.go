package stage

import (
	"net/http"
	"sync"
	"time"
)

// net/http works out the length of a shorter body itself, and would send a longer one in chunks.
const minChunkedBody = 2048

// An exchange is pooled, so a handler is never given one, or anything inside one.
type exchange struct {
	request Request
	outcome Outcome
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func begin(w http.ResponseWriter, r *http.Request) *exchange {
	e := exchanges.Get().(*exchange)
	e.request.SetHTTP(r)
	e.outcome.writer = w
	e.outcome.Header.mapped = w.Header()
	return e
}

func (e *exchange) end() {
	e.outcome.End(false) // the watchers are still there only after a panic
	e.outcome.Reset()
	// SetHTTP replaces the rest, and the pool lets go of it at the next collection.
	e.request.Time = time.Time{}
	e.request.Handed = Handed{}
	exchanges.Put(e)
}

// Handler returns a handler that carries out a stage's outcomes. next gets what it passes.
func Handler(s Stage, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := begin(w, r)
		defer e.end()
		Run(s, &e.request, &e.outcome)
		e.carryOut(w, next)
	})
}

// ServeHTTP lets a handler answer with a function that fills an outcome.
func (f Func) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := begin(w, r)
	defer e.end()
	e.request.Handed = HandedTo(r)
	Run(f, &e.request, &e.outcome)
	e.carryOut(w, http.NotFoundHandler())
}

func (e *exchange) carryOut(w http.ResponseWriter, next http.Handler) {
	out, r := &e.outcome, e.request.HTTP
	switch out.Action {
	case Reply:
		if len(out.Body) >= minChunkedBody {
			out.Header.Set("Content-Length", out.Number(int64(len(out.Body))))
		}
		out.BeforeHeader(out.Status)
		w.WriteHeader(out.Status)
		if len(out.Body) > 0 && !out.DropsBody {
			_, _ = w.Write(out.Body) // a client that has left needs no telling
		}
		out.End(true)
		return
	case Serve:
		next = out.handler
		r = e.request.forHandler()
	}
	if len(out.watchers) == 0 {
		e.passOn(w, r, next)
		return
	}
	watched := &writer{inner: w, outcome: out}
	defer watched.close()
	e.passOn(watched, r, next)
	watched.finish(r)
}

func (e *exchange) passOn(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if e.outcome.Upstream != nil && e.outcome.Action == Pass {
		e.outcome.Upstream.Serve(w, &e.request)
		return
	}
	next.ServeHTTP(w, r)
}

type unwrapper interface{ Unwrap() http.ResponseWriter }

func unwrap(w http.ResponseWriter) http.ResponseWriter {
	if wrapper, isWrapper := w.(unwrapper); isWrapper {
		return wrapper.Unwrap()
	}
	return nil
}

// Refund is Outcome.Refund for a handler. It calls the method Refund of w, and of every
// writer that w wraps. Once the header has left it does nothing.
func Refund(w http.ResponseWriter) {
	for ; w != nil; w = unwrap(w) {
		if charged, isCharged := w.(interface{ Refund() }); isCharged {
			charged.Refund()
		}
	}
}

// EachOuterWatcher calls visit for the watchers of the handlers that this outcome's is
// nested in, as when one middleware wraps another.
func (out *Outcome) EachOuterWatcher(visit func(Watcher)) {
	for w := out.writer; w != nil; w = unwrap(w) {
		if outer, isOurs := w.(*writer); isOurs {
			outer.eachWatcher(visit)
		}
	}
}
