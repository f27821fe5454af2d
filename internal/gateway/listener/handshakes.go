package listener

import (
	"container/list"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Once the oldest handshake has waited this long, the newest goes first: its client is surely still there.
	handshakeBacklogAge = time.Second
	// handshakeWait is the longest wait for a turn when there is no header time-out.
	handshakeWait = 10 * time.Second
	// longestHandshakeRun is the most that handshakes take of a processor before open connections have it again.
	longestHandshakeRun = 10 * time.Millisecond
	// Newcomers get one turn in this many, since any client can claim to be returning.
	newcomersTurn = 4
)

var errNoTurn = errors.New("there was no processor time for the handshake")

// A handshakeQueue gives TLS handshakes the processor time that open connections leave. Left to the scheduler, a
// crowd's handshakes would all run before the next step of any request, and would finish after their clients had left.
type handshakeQueue struct {
	capacity int
	// givers is how many turns there are at once.
	givers  int
	maxWait time.Duration
	log     *slog.Logger
	dropped atomic.Uint64

	mu      sync.Mutex
	arrived sync.Cond
	// Both lists hold *handshakeWaiter, oldest first. Returning clients offer to resume a session.
	newcomers, returning list.List
	turns                int
	closed               bool
}

type handshakeWaiter struct {
	since time.Time
	// answer gets a turn, or nil for none.
	answer chan turn
}

// A turn is the right to compute. Its holder sends on it, once, when done.
type turn chan struct{}

func newHandshakeQueue(capacity int, maxWait time.Duration, log *slog.Logger) *handshakeQueue {
	q := &handshakeQueue{capacity: capacity, givers: runtime.GOMAXPROCS(0), maxWait: maxWait, log: log}
	q.arrived.L = &q.mu
	return q
}

// start gives turns, one at a time for each processor, until close.
func (q *handshakeQueue) start() error {
	for range q.givers {
		others, err := newYielder()
		if err != nil {
			return err
		}
		go q.giveTurns(others)
	}
	return nil
}

// giveTurns lets all other work run between handshakes. So that busy connections cannot
// shut newcomers out, handshakes then get half as long as that work took, up to a bound.
func (q *handshakeQueue) giveTurns(others *yielder) {
	defer others.close()
	done := make(turn, 1)
	var allowance time.Duration
	for waiter := q.next(); waiter != nil; waiter = q.next() {
		began := time.Now()
		waiter.answer <- done
		<-done
		allowance -= time.Since(began)
		if allowance <= 0 {
			began = time.Now()
			others.yield()
			allowance = min(time.Since(began)/2, longestHandshakeRun)
		}
	}
}

// await returns nil if no turn came in time, or if later arrivals needed the room.
func (q *handshakeQueue) await(isReturning bool) turn {
	waiter := &handshakeWaiter{since: time.Now(), answer: make(chan turn, 1)}
	line := &q.newcomers
	if isReturning {
		line = &q.returning
	}
	place := q.join(line, waiter)
	if place == nil {
		return nil
	}
	expiry := time.AfterFunc(q.maxWait, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if place.Value != nil {
			take(line, place).answer <- nil
		}
	})
	defer expiry.Stop()
	given := <-waiter.answer
	if given == nil {
		q.dropped.Add(1)
	}
	if given == nil || time.Since(waiter.since) > handshakeBacklogAge {
		q.log.Warn("TLS handshakes come faster than they can be done, so new connections wait or are dropped; "+
			"use an ECDSA certificate, or more processors", "dropped_so_far", q.dropped.Load())
	}
	return given
}

// join returns nil once the queue is closed.
func (q *handshakeQueue) join(line *list.List, waiter *handshakeWaiter) *list.Element {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil
	}
	if q.newcomers.Len()+q.returning.Len() >= q.capacity {
		longer := &q.newcomers
		if q.returning.Len() > longer.Len() {
			longer = &q.returning
		}
		take(longer, longer.Front()).answer <- nil
	}
	q.arrived.Signal()
	return line.PushBack(waiter)
}

// next returns nil once the queue is closed and empty.
func (q *handshakeQueue) next() *handshakeWaiter {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.newcomers.Len()+q.returning.Len() == 0 {
		if q.closed {
			return nil
		}
		q.arrived.Wait()
	}
	q.turns++
	line := &q.returning
	if line.Len() == 0 || (q.turns%newcomersTurn == 0 && q.newcomers.Len() > 0) {
		line = &q.newcomers
	}
	if time.Since(line.Front().Value.(*handshakeWaiter).since) > handshakeBacklogAge {
		return take(line, line.Back())
	}
	return take(line, line.Front())
}

// take empties the place, by which its expiry knows that it comes too late.
func take(line *list.List, place *list.Element) *handshakeWaiter {
	waiter := line.Remove(place).(*handshakeWaiter)
	place.Value = nil
	return waiter
}

func (q *handshakeQueue) waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.newcomers.Len() + q.returning.Len()
}

func (q *handshakeQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.arrived.Broadcast()
}
