package httplimit

import (
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/protect"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

// Protect returns middleware that learns how many requests its handlers can work on at once, and
// holds them there. The excess waits briefly, in turn by client address, and then gets 503 with
// Retry-After. Put it inside any limits, which then refund what it refuses. Behind a proxy, use
// NewProtector and name the proxy in Clients, or all its clients will share one turn.
func Protect() func(http.Handler) http.Handler {
	return weir.Must(NewProtector(ProtectConfig{})).Wrap
}

// ProtectConfig describes a Protector. The zero value suits any handler.
type ProtectConfig struct {
	// Wait is the longest that a request waits for its turn. The default is two seconds, or up to
	// ten for handlers that are slow by nature. A deadline in the request's context shortens it.
	Wait time.Duration
	// Queue is the most requests that may wait. The default is 4,000.
	Queue int
	// Min and Max bound the limit that is learnt. The defaults are 1 and 10,000.
	Min, Max int
	// Exempt requests, such as long polls, are neither held nor measured. They are matched strictly.
	Exempt []Match

	// Clients says how to find a client's address.
	Clients Clients
	// Client, if set, names whose turn a request uses; "" means its address. Return only what has
	// been verified, as a client that can choose its name gets a turn for each.
	Client func(*http.Request) string
	// Priority, if set, orders the requests that wait. A higher one is always served first.
	Priority func(*http.Request) int
}

// A Protector keeps handlers from overload. A request counts from the end of its body until its
// handler first writes, so streams, WebSockets and slow uploads are not taken for slowness. All the
// handlers that one Protector wraps share its limit.
type Protector struct {
	guard  *protect.Guard
	decide stage.Func
}

// NewProtector returns a Protector that has learnt nothing yet.
func NewProtector(config ProtectConfig) (*Protector, error) {
	options, err := config.forGuard()
	if err != nil {
		return nil, fmt.Errorf("httplimit: %w", err)
	}
	guard := protect.New("", options)
	return &Protector{guard: guard, decide: func(r *stage.Request, out *stage.Outcome) {
		if config.Client != nil {
			r.Client = config.Client(r.HTTP)
		}
		if config.Priority != nil {
			r.Priority = config.Priority(r.HTTP)
		}
		guard.Decide(r, out)
	}}, nil
}

func (c ProtectConfig) forGuard() (protect.Options, error) {
	options := protect.Options{Wait: c.Wait, Queue: c.Queue, Min: c.Min, Max: c.Max, Clients: *c.Clients.finder()}
	exempt, err := rules.Exemption(convertAll(c.Exempt, Match.forEngine))
	if err != nil {
		return options, err
	}
	options.Exempt = exempt
	return options, options.Validate()
}

// Wrap returns a handler that passes each request on to next when its turn comes.
func (p *Protector) Wrap(next http.Handler) http.Handler { return stage.Handler(p.decide, next) }

// A ProtectStatus is what a Protector has learnt, and what it has done.
type ProtectStatus struct {
	// Limit is how many requests the handlers may work on at once.
	Limit, InFlight, Waiting int
	// Latency is the mean time to a reply's header, lately, and Baseline what the same requests take at ease.
	Latency, Baseline time.Duration
	// Passed went on at once, and Delayed after a wait. Left were given up by their clients while they waited.
	Passed, Delayed, Refused, Left int64
}

// Status returns the figures of this moment.
func (p *Protector) Status() ProtectStatus {
	s := p.guard.Status()
	return ProtectStatus{
		Limit: s.Limit, InFlight: s.InFlight, Waiting: s.Waiting, Latency: s.Latency, Baseline: s.Baseline,
		Passed: s.Passed, Delayed: s.Delayed, Refused: s.Refused, Left: s.Left,
	}
}
