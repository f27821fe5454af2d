package rules

import (
	"bufio"
	"net"
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// watchReply makes an admitted request's visit a stage.Watcher, which settles the rules
// that count by outcome, and makes sure that the reply has each RateLimit header once.
func (v *visit) watchReply() {
	out := v.outcome
	out.Watch(v)
	if v.holdsPlaces {
		v.release = weir.Hold(v.checks...)
	}
	if socket := v.socket; socket != nil {
		out.Meter = func(conn net.Conn, early *bufio.Reader) net.Conn { return newSocket(conn, early, socket) }
	}
	if v.awaitsCost() {
		v.request.AwaitsCost = true
	}
	// gRPC-Web has its trailers in the body, where compressing the whole reply would hide them.
	if (v.countsOutcomes || v.request.AwaitsCost) && isGRPCWeb(&v.request.Header) {
		v.request.Header.Del("Accept-Encoding")
	}
	v.report()
	// Of nested middlewares, only the tightest reports.
	v.eachOuterVisit(func(outer *visit) {
		switch {
		case len(v.reported) == 0:
		case outer.remaining < v.remaining:
			v.reported = nil
		default:
			outer.withdrawReport()
		}
	})
	// Setting them now as well serves frameworks that write past our ResponseWriter.
	out.Header.SetEach(v.engine.headers.names, v.reported)
}

// report works out the RateLimit headers of an admitted request.
func (v *visit) report() {
	if tightest := v.tightest(true); tightest >= 0 && len(v.engine.headers.names) > 0 {
		v.reported = v.engine.headers.values(v, tightest)
		v.remaining = v.checks[tightest].Decision.Remaining
	}
}

func (v *visit) reportAgain() {
	if len(v.reported) > 0 {
		v.report()
	}
}

// eachOuterVisit calls f for each middleware around this one that has something to report.
func (v *visit) eachOuterVisit(f func(*visit)) {
	v.outcome.EachOuterWatcher(func(watcher stage.Watcher) {
		if outer, isVisit := watcher.(*visit); isVisit && len(outer.reported) > 0 {
			f(outer)
		}
	})
}

func (v *visit) withdrawReport() {
	for _, name := range v.engine.headers.names {
		v.outcome.Header.Del(name)
	}
	v.reported = nil
}

// Refund leaves the places in flight, which End releases.
func (v *visit) Refund() {
	if a := v.admission; a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	v.refund(func(p *policy) bool { return !p.inFlight() })
	v.bills = v.bills[:0]
	v.billedAccount = nil
	v.reportAgain()
}

func (v *visit) BeforeHeader(status int, header *stage.Header) {
	if a := v.admission; a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
	}
	if v.countsOutcomes {
		v.countAtHeader(status, header)
	}
	if len(v.bills) > 0 {
		v.settleFromHeader(header)
		v.request.AwaitsCost = v.awaitsCost()
	}
	if v.awaitsTrailers || v.request.AwaitsCost {
		v.webTrailers = watchWebTrailers(v.outcome)
	}
	// No browser reads this body. Without it, posing as a preflight fetches nothing.
	if v.excusedPreflight && status < http.StatusMultipleChoices {
		v.outcome.DropsBody = true
		header.Del("Content-Length")
		header.Del("Content-Encoding")
	}
	if len(v.reported) == 0 {
		return
	}
	v.engine.headers.restore(header, v.reported)
	if v.request.Header.Has("Origin") {
		header.Add("Access-Control-Expose-Headers", v.engine.headers.exposed)
	}
}

func (v *visit) countAtHeader(status int, header *stage.Header) {
	if status == http.StatusOK && reply.HasGRPCType(header) {
		var found bool
		status, found = reply.GRPCStatus(header)
		if !found {
			v.awaitsTrailers = true
			return
		}
	}
	v.refundUncounted(status, header.Map())
	v.reportAgain()
}

func (v *visit) End(completed bool) {
	if a := v.admission; a != nil {
		a.mu.Lock()
		a.visit = nil
		a.mu.Unlock()
	}
	defer v.end()
	if v.release != nil {
		defer v.release()
	}
	header := &v.outcome.Header
	if v.webTrailers != nil {
		header = v.webTrailers.addTo(header.Map())
	}
	if completed && v.awaitsTrailers {
		// A call whose status cannot be found stays charged.
		if status, found := reply.GRPCStatus(header); found {
			v.refundUncounted(status, header.Map())
		}
	}
	if len(v.bills) > 0 {
		v.settleFromTrailers(header, completed)
	}
	if v.billedAccount != nil {
		v.tellOfUse()
	}
}
