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
	"github.com/weir/weir/internal/pause"
)

// maxTransportKeys bounds the servers whose advice is remembered.
const maxTransportKeys = 10_000

// A Transport is an http.RoundTripper that keeps to a limit, and to what servers
// say in Retry-After and in RateLimit fields of every Style. The zero value obeys
// servers only.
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

	mu      sync.Mutex
	budgets map[string]budget
}

// A BackoffError means that a request was not sent, as the server has asked for a
// longer pause than Transport.MaxWait.
type BackoffError struct{ Until time.Time }

func (e *BackoffError) Error() string {
	return fmt.Sprintf("httplimit: the server takes no more requests until %s", e.Until.Format(time.RFC3339))
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	key, base := r.URL.Host, t.Base
	if t.Key != nil {
		key = t.Key(r)
	}
	if base == nil {
		base = http.DefaultTransport
	}
	for attempt := 0; ; attempt++ {
		if err := t.awaitTurn(r.Context(), key); err != nil {
			if r.Body != nil {
				_ = r.Body.Close()
			}
			return nil, err
		}
		response, err := base.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		advice, advised := readAdvice(response, time.Now(), time.Second<<min(attempt, 6))
		if !advised {
			return response, nil
		}
		t.remember(key, advice)
		if attempt >= cmp.Or(t.Retries, 2) || !t.worthRetrying(r, response, advice.until) {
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
	if r.Body != nil && r.Body != http.NoBody && r.GetBody == nil {
		return false
	}
	idempotent := (r.Method != http.MethodPost && r.Method != http.MethodPatch) || r.Header.Get("Idempotency-Key") != ""
	return response.StatusCode == http.StatusTooManyRequests ||
		(response.StatusCode == http.StatusServiceUnavailable && idempotent && response.Header.Get("Retry-After") != "")
}

// awaitTurn asks the limiter last, so that the requests held by a pause do not
// all leave together when it ends.
func (t *Transport) awaitTurn(ctx context.Context, key string) error {
	for {
		until := t.pausedUntil(key, false)
		if time.Until(until) > t.maxWait() {
			return &BackoffError{Until: until}
		}
		if err := pause.For(ctx, time.Until(until)); err != nil {
			return err
		}
		if t.Limiter != nil {
			if err := t.Limiter.Wait(ctx, key); err != nil {
				return err
			}
		}
		if t.pausedUntil(key, true).IsZero() {
			return nil
		}
	}
}

// pausedUntil returns the zero time if the server has room, and may take that room.
func (t *Transport) pausedUntil(key string, take bool) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.budgets[key]
	switch {
	case !time.Now().Before(b.until):
		delete(t.budgets, key)
	case b.remaining == 0:
		return b.until
	case take:
		b.remaining--
		t.budgets[key] = b
	}
	return time.Time{}
}

func (t *Transport) remember(key string, advice budget) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	// Replies overtake one another, so a pause is never cut short by another reply.
	if known := t.budgets[key]; known.refused && now.Before(known.until) && (!advice.refused || advice.until.Before(known.until)) {
		return
	}
	if t.budgets == nil {
		t.budgets = map[string]budget{}
	}
	if len(t.budgets) >= maxTransportKeys {
		maps.DeleteFunc(t.budgets, func(_ string, b budget) bool { return b.remaining > 0 || b.until.Before(now) })
		maps.DeleteFunc(t.budgets, func(string, budget) bool { return len(t.budgets) > maxTransportKeys*3/4 })
	}
	t.budgets[key] = advice
}
