package listener

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
)

// A cutoff is a reason for which the listener's bounds end a request.
type cutoff struct {
	reason, settings string
	level            slog.Level
}

var (
	// Any port scanner sends a bad header, and so does a phone that loses its signal.
	badHeader       = cutoff{"bad_header", "server.header_timeout, server.max_header", slog.LevelDebug}
	badProxyHeader  = cutoff{"bad_proxy_header", "server.proxy_protocol, trusted_proxies", slog.LevelWarn}
	bodyTooLarge    = cutoff{"body_too_large", "server.max_body", slog.LevelWarn}
	bodyTooSlow     = cutoff{"body_too_slow", "server.body_timeout", slog.LevelWarn}
	replyNotRead    = cutoff{"reply_not_read", "server.write_timeout", slog.LevelWarn}
	noRoomForStream = cutoff{"too_many_streams", "server.max_connections", slog.LevelWarn}
)

// cutoffs counts and logs the requests that were cut off.
type cutoffs struct {
	counts *prometheus.CounterVec
	log    *slog.Logger
}

func newCutoffs(log *slog.Logger) *cutoffs {
	counts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "weir_requests_cut_off_total",
		Help: "Requests ended by a bound: bad_header, bad_proxy_header, body_too_large, body_too_slow, " +
			"reply_not_read or too_many_streams.",
	}, []string{"reason"})
	for _, c := range []cutoff{badHeader, badProxyHeader, bodyTooLarge, bodyTooSlow, replyNotRead, noRoomForStream} {
		counts.WithLabelValues(c.reason)
	}
	return &cutoffs{counts: counts, log: log}
}

func (all *cutoffs) note(c cutoff) {
	all.counts.WithLabelValues(c.reason).Inc()
	all.log.Log(context.Background(), c.level, "a request was cut off", "reason", c.reason, "see", c.settings)
}
