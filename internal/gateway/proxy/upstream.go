package proxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/gateway/socket"
)

const (
	// downTime is how long an upstream that took no connection is passed over.
	downTime          = 2 * time.Second
	maxResponseHeader = 256 << 10
)

var processStart = time.Now()

// sinceStart reads only the monotonic clock, which costs half as much as time.Now.
func sinceStart() time.Duration { return time.Since(processStart) }

// An upstream is one server, and the connections to it.
type upstream struct {
	url       url.URL
	base      string // the escaped path that goes before a request's
	general   *http.Transport
	upgrades  *http.Transport
	downUntil atomic.Int64 // a reading of sinceStart, or zero while it is up
	silence   silence
	up        prometheus.Gauge
	log       *slog.Logger

	// These serve exchange. address is empty unless the server speaks plain HTTP/1.1.
	address string
	dial    dialFunc
	timeout time.Duration
	idle    idleConns
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A dialError means that no connection could be made.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func isDialError(err error) bool {
	_, found := errors.AsType[dialError](err)
	return found
}

// newDial returns a way to connect, which always goes to the Unix socket if there is one.
func newDial(timeout time.Duration, socketPath string) dialFunc {
	dialer := &net.Dialer{Timeout: timeout}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if socketPath != "" {
			network, address = "unix", socketPath
		}
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, dialError{err}
		}
		return conn, nil
	}
}

// socketSchemes says what is spoken on each kind of Unix socket.
var socketSchemes = map[string]string{"unix": "http", "h2c+unix": "h2c"}

func newUpstream(address url.URL, options Options) *upstream {
	socketPath := ""
	if spoken, isSocket := socketSchemes[address.Scheme]; isSocket {
		socketPath = address.Path
		address = url.URL{Scheme: spoken, Host: "localhost"}
	}
	name := cmp.Or(socketPath, address.Host)
	dial := newDial(options.ConnectTimeout, socketPath)
	u := &upstream{
		url:     address,
		base:    strings.TrimSuffix(address.EscapedPath(), "/"),
		general: newTransport(options, ignoringResets(dial)),
		// Only HTTP/1.1 can switch protocols, whatever else the upstream speaks.
		upgrades: newTransport(options, dial),
		up:       options.Metrics.up.WithLabelValues(name),
		log:      options.Log.With("upstream", name),
		dial:     dial,
		timeout:  options.ResponseTimeout,
	}
	u.up.Set(1)
	u.general.ForceAttemptHTTP2 = true
	switch address.Scheme {
	case "h2c":
		u.url.Scheme = "http"
		u.general.Protocols = new(http.Protocols)
		u.general.Protocols.SetUnencryptedHTTP2(true)
	case "http":
		u.address = net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "80"))
	}
	return u
}

// send fills f.answer.
func (u *upstream) send(f *forward, now time.Duration) error {
	var err error
	if socket.CanExchange && u.address != "" && !f.streamed && f.upgrade == "" {
		err = u.exchange(f, now)
	} else {
		err = u.sendByTransport(f)
	}
	if err != nil {
		if isDialError(err) && f.r.Context.Err() == nil {
			u.silence.end()
			u.markDown(err)
		}
		return err
	}
	u.silence.end()
	u.markUp()
	if u.base != "" || f.strip != "" || !f.options.PreserveHost {
		newRelocation(f, u).apply(f.answer.headers)
	}
	return nil
}

func (u *upstream) markUp() {
	if u.downUntil.Load() != 0 && u.downUntil.Swap(0) != 0 {
		u.up.Set(1)
		u.log.Info("the upstream is back")
	}
}

func (u *upstream) markDown(cause error) {
	if u.downUntil.Swap(int64(sinceStart()+downTime)) == 0 {
		u.up.Set(0)
		u.log.Error("the upstream is down", "cause", cause.Error())
	}
}

// worthTrying lets one request through to a server that has been down for a while.
func (u *upstream) worthTrying() bool {
	until := u.downUntil.Load()
	if until == 0 {
		return true
	}
	now := sinceStart()
	return int64(now) >= until && u.downUntil.CompareAndSwap(until, int64(now+downTime))
}
