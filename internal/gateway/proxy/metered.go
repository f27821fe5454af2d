package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/web/reply"
)

// maxUnattended is how long a reply is read, for the cost at its end, after its client has left.
const maxUnattended = 5 * time.Minute

// A meteredExchange has a context that can outlast its client's. Otherwise a client could read
// a whole stream, leave just before the trailer that gives its cost, and pay only the reserve.
type meteredExchange struct {
	options      *Options
	cancel       context.CancelFunc
	stopWatching func() bool
	ended        <-chan struct{}

	mu sync.Mutex
	// isOwed is set once the client may have had something that only the trailers will price.
	isOwed, hasLeft bool
}

// meter gives the forward its own context.
func (f *forward) meter() {
	m := &meteredExchange{options: f.options}
	f.ctx, m.cancel = context.WithCancel(context.WithoutCancel(f.r.Context))
	m.ended = f.ctx.Done()
	m.stopWatching = context.AfterFunc(f.r.Context, m.clientLeft)
	f.metered = m
}

// awaitCost follows the reply's header.
func (f *forward) awaitCost() {
	response := f.answer.response
	isHTTP2 := response != nil && response.ProtoMajor == 2
	mayHaveTrailers := isHTTP2 || f.answer.length < 0 || reply.HasGRPCType(&f.r.Header)
	f.metered.mu.Lock()
	defer f.metered.mu.Unlock()
	f.metered.isOwed = f.r.AwaitsCost && mayHaveTrailers
}

// clientLeft is also for a client that has stopped reading.
func (m *meteredExchange) clientLeft() {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.hasLeft:
	case m.isOwed && m.options.Bulkheads.addUnattended():
		go m.endInTime()
	default:
		m.cancel()
	}
	m.hasLeft = true
}

func (m *meteredExchange) endInTime() {
	defer m.options.Bulkheads.unattended.Add(-1)
	select {
	case <-m.ended:
	case <-m.options.Stopped:
	case <-time.After(maxUnattended):
	}
	m.cancel()
}

func (m *meteredExchange) end() {
	m.stopWatching()
	m.cancel()
}

// write passes on part of the body. A metered reply is written on after a failure, as the stages may be reading it.
func (f *forward) write(part []byte) error {
	_, err := f.client.Write(part)
	if err == nil || f.metered == nil {
		return err
	}
	f.clientFailed = true
	f.metered.clientLeft()
	return f.ctx.Err()
}
