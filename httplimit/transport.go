package httplimit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir"
)

// maxTransportKeys bounds the servers whose advice is remembered.
const maxTransportKeys = 10_000

// A Transport is an http.RoundTripper that keeps to a limit, and to what servers
// say in Retry-After and in RateLimit fields of every Style. The zero value obeys
// servers only.
//
// When a server says that nothing remains, one request is tried as soon as a token bucket
// with its RateLimit-Policy would take it. A server that refuses it until the reset is
// believed from then on. A request that cannot be resent tries early only if the pause is
// longer than MaxWait.
//
// While the last of an allowance is in flight, and after a pause, it waits for a reply
// before it sends more.
type Transport struct {
	// Base defaults to http.DefaultTransport.
	Base http.RoundTripper
	// Limiter, if set, paces requests. On a shared store it paces every process,
	// while a server's advice is kept by the process that heard it.
	Limiter *weir.Limiter
	// Key groups requests. The default is the URL's host.
	Key func(*http.Request) string
	// Retries is how often a request is sent again after a 429, or after a 503
	// with Retry-After if it is idempotent. The default is 2, and -1 means never.
	// A body that cannot be read again is never resent.
	Retries int
	// MaxWait is the longest that a server can make a request wait. Beyond it the
	// refusal is returned, and later requests fail with a *BackoffError until the
	// time is near. The default is one minute.
	MaxWait time.Duration

	mu         sync.Mutex
	allowances map[string]*allowance
}

// A BackoffError means that a request was not sent, as the server has asked for a
// longer pause than Transport.MaxWait.
type BackoffError struct{ Until time.Time }

func (e *BackoffError) Error() string {
	return fmt.Sprintf("httplimit: the server takes no more requests until %s", e.Until.Format(time.RFC3339))
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	key := r.URL.Host
	if t.Key != nil {
		key = t.Key(r)
	}
	base := t.Base
	if base == nil {
		base = http.DefaultTransport
	}
	server := t.allowanceOf(key)
	for attempt := 0; ; attempt++ {
		mayResend := attempt < cmp.Or(t.Retries, 2) && (r.Body == nil || r.Body == http.NoBody || r.GetBody != nil)
		number, err := t.awaitTurn(r.Context(), server, key, mayResend)
		if err != nil {
			if r.Body != nil {
				_ = r.Body.Close()
			}
			return nil, err
		}
		response, err := base.RoundTrip(r)
		if err != nil {
			server.hearNothing(number)
			return nil, err
		}
		advice, advised := readAdvice(response, time.Now(), time.Second<<min(attempt, 6))
		if !advised {
			server.hearNothing(number)
			return response, nil
		}
		server.hear(number, advice)
		if !mayResend || !t.worthRetrying(r, response, advice.until) {
			return response, nil
		}
		again := *r
		if r.GetBody != nil {
			if again.Body, err = r.GetBody(); err != nil {
				return response, nil
			}
		}
		r = &again
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // lets the connection be reused
		_ = response.Body.Close()
	}
}

func (t *Transport) maxWait() time.Duration { return cmp.Or(t.MaxWait, time.Minute) }

func (t *Transport) worthRetrying(r *http.Request, response *http.Response, at time.Time) bool {
	if deadline, ok := r.Context().Deadline(); (ok && deadline.Before(at)) || time.Until(at) > t.maxWait() {
		return false
	}
	isSafeToRepeat := r.Method != http.MethodPost && r.Method != http.MethodPatch
	idempotent := isSafeToRepeat || r.Header.Get("Idempotency-Key") != ""
	return response.StatusCode == http.StatusTooManyRequests ||
		(response.StatusCode == http.StatusServiceUnavailable && idempotent && response.Header.Get("Retry-After") != "")
}

// awaitTurn asks the limiter last, so that the requests held by a pause do not
// all leave together when it ends.
func (t *Transport) awaitTurn(ctx context.Context, server *allowance, key string, mayResend bool) (int64, error) {
	// A request that cannot be sent again risks a refusal only if waiting would fail it anyway.
	var patience time.Duration
	if !mayResend {
		patience = t.maxWait()
	}
	for {
		if held := server.peek(time.Now(), patience); !held.until.IsZero() {
			if err := t.await(ctx, held); err != nil {
				return 0, err
			}
			continue
		}
		if t.Limiter != nil {
			if err := t.Limiter.Wait(ctx, key); err != nil {
				return 0, err
			}
		}
		if number, taken := server.take(time.Now(), patience); taken {
			return number, nil
		}
	}
}

// await fails at once on a pause longer than MaxWait. A hold that a reply may end gets that long first.
func (t *Transport) await(ctx context.Context, held hold) error {
	wait := time.Until(held.until)
	tooLong := wait > t.maxWait()
	if tooLong && held.replied == nil {
		return &BackoffError{Until: held.until}
	}
	timer := time.NewTimer(min(wait, t.maxWait()))
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-held.replied:
	case <-timer.C:
		if tooLong {
			return &BackoffError{Until: held.until}
		}
	}
	return nil
}

func (t *Transport) allowanceOf(key string) *allowance {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.allowances[key]; known != nil {
		return known
	}
	if t.allowances == nil {
		t.allowances = map[string]*allowance{}
	}
	if len(t.allowances) >= maxTransportKeys {
		now := time.Now()
		isIdle := func(_ string, a *allowance) bool { return a.peek(now, weir.Never).until.IsZero() }
		maps.DeleteFunc(t.allowances, isIdle)
		maps.DeleteFunc(t.allowances, func(string, *allowance) bool { return len(t.allowances) > maxTransportKeys*3/4 })
	}
	t.allowances[key] = &allowance{}
	return t.allowances[key]
}
