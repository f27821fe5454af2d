package proxy

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/gateway/listener"
)

// upstreams spreads requests over several servers, and moves to the next only when no connection could be made.
//
// A request that changes nothing, such as a GET, is sent again if a reused connection closes before any reply, so it
// may be carried out twice. http.Transport does the same with a bodiless request that has an Idempotency-Key.
type upstreams struct {
	servers      []*upstream
	haveBasePath bool
	turn         atomic.Uint64
	bulkhead     bulkhead
	metrics      *Metrics
}

func newUpstreams(options Options) *upstreams {
	all := &upstreams{metrics: options.Metrics}
	all.bulkhead.all = options.Bulkheads
	for _, address := range options.Upstreams {
		u := newUpstream(address, options)
		all.servers = append(all.servers, u)
		all.haveBasePath = all.haveBasePath || u.base != ""
	}
	return all
}

// send fills f.answer.
func (all *upstreams) send(f *forward) error {
	if all.bulkhead.isFull() {
		all.metrics.crowded.Inc()
		return errCrowded
	}
	if f.streamed {
		f.bulkhead = &all.bulkhead // its upload counts it, once the client has sent everything
	} else {
		all.bulkhead.add(1)
		defer all.bulkhead.add(-1)
	}
	start := sinceStart()
	tried := make([]bool, len(all.servers))
	for now := start; ; now = sinceStart() {
		next := all.pick(tried, now)
		tried[next] = true
		err := all.servers[next].send(f, now)
		if err == nil {
			all.metrics.observe(f.answer.status, sinceStart()-start)
			return nil
		}
		if _, clientsFault := errors.AsType[listener.BodyError](err); clientsFault || f.r.Context.Err() != nil {
			return err
		}
		if !isDialError(err) || !slices.Contains(tried, false) {
			all.metrics.observe(0, sinceStart()-start)
			return err
		}
	}
}

// pick skips a server that is dead or overdue by taking another turn, which spreads its share
// over the rest. Such servers come last, but they do come.
func (all *upstreams) pick(tried []bool, now time.Duration) int {
	if len(tried) == 1 {
		return 0
	}
	for range all.servers {
		i := all.nextTurn()
		server := all.servers[i]
		switch {
		case tried[i]:
		case server.isOverdue(now):
			all.reportIfSilent(server, now)
		case server.worthTrying():
			server.silence.begin(now)
			return i
		}
	}
	// Other requests take turns too, so the turns above may have missed a sound server.
	for i, server := range all.servers {
		if !tried[i] && server.downUntil.Load() == 0 && !server.isOverdue(now) {
			return i
		}
	}
	first := all.nextTurn()
	for offset := range all.servers {
		i := (first + offset) % len(tried)
		if !tried[i] && all.servers[i].downUntil.Load() == 0 {
			return i
		}
	}
	return slices.Index(tried, false)
}

func (all *upstreams) nextTurn() int { return int(all.turn.Add(1) % uint64(len(all.servers))) }

// reportIfSilent blames no server if all are as slow.
func (all *upstreams) reportIfSilent(server *upstream, now time.Duration) {
	answers := func(other *upstream) bool {
		return other.downUntil.Load() == 0 && other.silence.length(now) < overdueAfter
	}
	if server.silence.length(now) >= silentAfter && slices.ContainsFunc(all.servers, answers) {
		server.markDown(errSilent)
	}
}

func (all *upstreams) close() {
	for _, u := range all.servers {
		u.general.CloseIdleConnections()
		u.upgrades.CloseIdleConnections()
		u.idle.close()
	}
}
