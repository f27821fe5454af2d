package protect

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// passRank puts a room's pass holders ahead of any priority.
const passRank = 1 << 40

var (
	overloaded = reply.Problem{
		Status: http.StatusServiceUnavailable,
		Detail: "The site is busy, and has not acted on this request. Try again shortly.",
	}.Render()
	notCompleted = reply.Problem{Status: http.StatusRequestTimeout, Detail: "The request was not completed."}.Render()
)

// A Guard is the stage that protects one upstream. It must be the last before it. A request holds a
// slot from the end of its body to the header of its reply, so streams and slow clients hold none.
type Guard struct {
	name    string
	born    time.Time
	options atomic.Pointer[Options]
	visits  sync.Pool

	mu   sync.Mutex
	gate *gate
}

// New returns a guard that has learnt nothing yet. The name is for its Status.
func New(name string, options Options) *Guard {
	wallClock := func(time.Duration) time.Duration { return time.Duration(time.Now().UnixNano()) }
	g := &Guard{name: name, born: time.Now(), gate: newGate(options, wallClock)}
	g.options.Store(&options)
	return g
}

// Configure replaces the options, and keeps what has been learnt.
func (g *Guard) Configure(options Options) {
	g.options.Store(&options)
	g.change(func(now time.Duration) { g.gate.configure(now, options) })
}

func (g *Guard) now() time.Duration { return time.Since(g.born) }

func (g *Guard) change(apply func(now time.Duration)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	apply(g.now())
}

// NeedsHTTP is always false.
func (g *Guard) NeedsHTTP(*stage.Request) bool { return false }

// Decide passes a request when its turn comes, and blocks until then.
func (g *Guard) Decide(r *stage.Request, out *stage.Outcome) {
	options := g.options.Load()
	if options.Exempt != nil && options.Exempt(r) {
		return
	}
	isUploading := readAhead(r)
	if r.Context.Err() != nil {
		out.Refund()
		notCompleted.Fill(r, out)
		return
	}
	v := g.newVisit()
	v.context = r.Context
	v.kind = kindOf(r.Method, r.URL.Path)
	now := g.now()
	g.mu.Lock()
	started := g.gate.tryStart(now, &v.request)
	g.mu.Unlock()
	if !started && !g.await(v, r, out, options) {
		v.recycle()
		return
	}
	if isUploading {
		v.followUpload(r)
	}
	out.Watch(v)
}

// await queues a request, and answers it unless its turn comes.
func (g *Guard) await(v *visit, r *stage.Request, out *stage.Outcome, options *Options) (started bool) {
	v.client, v.rank = standingOf(r, options)
	timeout, hasTimeout := timeoutOf(r)
	var wait time.Duration
	var decided state
	g.change(func(now time.Duration) {
		wait = g.gate.longestWait()
		if hasTimeout {
			v.deadline = max(now+timeout, 1)
			wait = min(wait, timeout-g.gate.kinds[v.kind].usual)
		}
		g.gate.enqueue(now, &v.request)
		decided = v.state
	})
	if decided == waiting {
		v.sleep(wait)
	}
	left := r.Context.Err() != nil
	g.change(func(now time.Duration) {
		if left {
			g.gate.withdraw(now, &v.request)
		} else {
			g.gate.expire(now, &v.request)
		}
		decided = v.state
		if decided == working {
			g.gate.counts.Delayed++
		}
	})
	switch decided {
	case idle:
		out.Refund()
		notCompleted.Fill(r, out)
	case refused:
		out.Refund()
		out.Header.Set("Retry-After", reply.RetryAfter(v.retryAfter))
		out.Header.Set(reply.UnsentHeader, "true")
		overloaded.Fill(r, out)
	default:
		return true
	}
	return false
}

// standingOf says whose turn a request uses, and how it ranks. A prefix keeps each sort of name apart.
func standingOf(r *stage.Request, options *Options) (client string, rank int64) {
	rank = min(max(int64(r.Priority), -passRank/4), passRank/4)
	if r.Pass.Room != "" {
		rank += passRank
	}
	switch {
	case r.Client != "":
		return "c" + r.Client, rank
	case r.Pass.Key != "":
		return "t" + r.Pass.Room + "/" + r.Pass.Key, rank
	}
	return "a" + options.Clients.Find(r).Key(), rank
}
