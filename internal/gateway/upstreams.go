package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// downTime is how long an upstream that took no connection is passed over.
	downTime           = 2 * time.Second
	maxIdleConnections = 1024
	idleConnectionTime = time.Minute
	maxResponseHeader  = 256 << 10
)

// upstreams is a RoundTripper over several servers. It moves to the next only when
// no connection could be made, so no request is ever carried out twice.
type upstreams struct {
	servers []*upstream
	turn    atomic.Uint64
	metrics *Metrics
}

type upstream struct {
	url       url.URL
	general   *http.Transport
	inline    *inlineTransport // nil unless the server speaks plain HTTP/1.1
	downUntil atomic.Int64     // zero while it is up
	up        prometheus.Gauge
	log       *slog.Logger
}

// A dialError means that nothing was sent.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func newUpstreams(options ProxyOptions) *upstreams {
	dialer := &net.Dialer{Timeout: options.Settings.ConnectTimeout}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, dialError{err}
		}
		return conn, nil
	}
	all := &upstreams{metrics: options.Metrics}
	options.Metrics.upstreamUp.Reset()
	for _, configured := range options.Upstreams {
		u := &upstream{url: configured.URL, up: options.Metrics.upstreamUp.WithLabelValues(configured.URL.Host), log: options.Log.With("upstream", configured.URL.Host)}
		u.up.Set(1)
		u.general = &http.Transport{
			DialContext:            dial,
			TLSClientConfig:        &tls.Config{RootCAs: options.Roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:    10 * time.Second,
			ResponseHeaderTimeout:  options.Settings.ResponseTimeout,
			ExpectContinueTimeout:  time.Second,
			MaxIdleConnsPerHost:    maxIdleConnections,
			IdleConnTimeout:        idleConnectionTime,
			MaxResponseHeaderBytes: maxResponseHeader,
			DisableCompression:     true,
			ForceAttemptHTTP2:      true,
		}
		switch u.url.Scheme {
		case "h2c":
			u.url.Scheme, u.general.Protocols = "http", new(http.Protocols)
			u.general.Protocols.SetUnencryptedHTTP2(true)
		case "http":
			address := net.JoinHostPort(u.url.Hostname(), cmp.Or(u.url.Port(), "80"))
			u.inline = &inlineTransport{timeout: options.Settings.ResponseTimeout, dial: func(ctx context.Context) (net.Conn, error) { return dial(ctx, "tcp", address) }}
		}
		all.servers = append(all.servers, u)
	}
	return all
}

func (all *upstreams) RoundTrip(r *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := all.send(r)
	_, clientsFault := errors.AsType[bodyError](err)
	switch {
	case err == nil:
		all.metrics.observeUpstream(response.StatusCode, time.Since(start))
	case r.Context().Err() == nil && !clientsFault:
		all.metrics.observeUpstream(0, time.Since(start))
	}
	return response, err
}

func (all *upstreams) send(r *http.Request) (response *http.Response, err error) {
	if len(all.servers) == 1 {
		return all.servers[0].send(r)
	}
	tried := make([]bool, len(all.servers))
	for range all.servers {
		// A transport closes the body when it fails, and may keep the request.
		attempt, target := *r, *r.URL
		if attempt.URL = &target; r.Body != nil {
			attempt.Body = io.NopCloser(r.Body)
		}
		next := all.pick(tried)
		tried[next] = true
		response, err = all.servers[next].send(&attempt)
		if _, unsent := errors.AsType[dialError](err); !unsent || r.Context().Err() != nil {
			break
		}
	}
	return response, err
}

// pick skips a dead server by taking another turn, which spreads its share over
// the rest. Servers that are down come last, but they do come.
func (all *upstreams) pick(tried []bool) int {
	for range all.servers {
		if i := int(all.turn.Add(1) % uint64(len(tried))); !tried[i] && all.servers[i].worthTrying() {
			return i
		}
	}
	for i, u := range all.servers {
		if !tried[i] && u.downUntil.Load() == 0 {
			return i
		}
	}
	return slices.Index(tried, false)
}

// worthTrying lets one request through to a server that has been down for a while.
func (u *upstream) worthTrying() bool {
	until := u.downUntil.Load()
	return until == 0 || (sinceStart() >= until && u.downUntil.CompareAndSwap(until, sinceStart()+int64(downTime)))
}

func (u *upstream) send(r *http.Request) (response *http.Response, err error) {
	r.URL.Scheme, r.URL.Host = u.url.Scheme, u.url.Host
	if base := strings.TrimSuffix(u.url.Path, "/"); base != "" {
		r.URL.Path, r.URL.RawPath = base+r.URL.Path, strings.TrimSuffix(u.url.EscapedPath(), "/")+r.URL.EscapedPath()
	}
	if u.inline != nil && suitsInline(r) {
		response, err = u.inline.RoundTrip(r)
	} else {
		response, err = u.general.RoundTrip(r)
	}
	if err == nil {
		if u.downUntil.Load() != 0 && u.downUntil.Swap(0) != 0 {
			u.up.Set(1)
			u.log.Info("the upstream is back")
		}
	} else if _, unsent := errors.AsType[dialError](err); unsent && r.Context().Err() == nil {
		if u.downUntil.Swap(sinceStart()+int64(downTime)) == 0 {
			u.up.Set(0)
			u.log.Error("the upstream takes no connections", "cause", err.Error())
		}
	}
	return response, err
}

func (all *upstreams) close() {
	for _, u := range all.servers {
		if u.general.CloseIdleConnections(); u.inline != nil {
			u.inline.close()
		}
	}
}
