package proxy

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// overdueAfter is how long a server may answer nothing before it is probed, and passed over meanwhile.
	overdueAfter = time.Second
	// silentAfter is how long it may do so, while another answers, before it is reported as down.
	silentAfter         = 4 * time.Second
	silenceProbeTimeout = 10 * time.Second
)

var errSilent = errors.New("it accepts connections and answers nothing")

// A silence follows a server that accepts connections, but may have stopped answering.
// A slow request alone looks the same, so a probe tells them apart, and no client's request is risked.
type silence struct {
	// since is a reading of sinceStart: when the first request was sent that no reply of any kind has followed.
	since   atomic.Int64
	probing atomic.Bool
}

func (s *silence) begin(now time.Duration) {
	if s.since.Load() == 0 {
		s.since.CompareAndSwap(0, int64(now))
	}
}

func (s *silence) end() { s.since.Store(0) }

func (s *silence) length(now time.Duration) time.Duration {
	since := s.since.Load()
	if since == 0 {
		return 0
	}
	return now - time.Duration(since)
}

// isOverdue also keeps one probe under way while that is so.
func (u *upstream) isOverdue(now time.Duration) bool {
	if u.silence.length(now) < overdueAfter {
		return false
	}
	if u.silence.probing.CompareAndSwap(false, true) {
		go u.probe()
	}
	return true
}

// probe takes any reply for a sign of life.
func (u *upstream) probe() {
	defer u.silence.probing.Store(false)
	ctx, cancel := context.WithTimeout(context.Background(), silenceProbeTimeout)
	defer cancel()
	request := &http.Request{
		Method: http.MethodHead,
		URL:    u.target(u.url.Host, u.base+"/"),
		Header: http.Header{"User-Agent": {"weir"}},
	}
	response, err := u.general.RoundTrip(request.WithContext(ctx))
	if err == nil {
		_ = response.Body.Close()
		u.markUp()
	}
	// A server that closes the connection is not silent: its clients get their errors at once.
	if !isTimeout(err) {
		u.silence.end()
	}
}
