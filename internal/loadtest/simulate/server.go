package simulate

import (
	"container/heap"
	"time"

	"github.com/weir/weir/internal/loadtest/crowd"
)

// A machine is a Server at work. It takes requests in order and finishes each one,
// whether or not its sender is still there, so a request's end is known at its start.
type machine struct {
	Server
	free workers
	// starts are those of the requests in the backlog, in order.
	starts      []time.Duration
	mostBacklog int
}

// workers is a heap of the times at which each is next free.
type workers []time.Duration

func (w workers) Len() int           { return len(w) }
func (w workers) Less(i, j int) bool { return w[i] < w[j] }
func (w workers) Swap(i, j int)      { w[i], w[j] = w[j], w[i] }

// Push and Pop are never called: the heap keeps its size.
func (workers) Push(any) {}
func (workers) Pop() any { return nil }

func (m *machine) isFull(now time.Duration) bool {
	for len(m.starts) > 0 && m.starts[0] <= now {
		m.starts = m.starts[1:]
	}
	return m.free[0] > now && len(m.starts) >= m.Backlog
}

// take returns when a request will be answered. The machine must not be full.
func (m *machine) take(now time.Duration, cost float64) time.Duration {
	start := max(now, m.free[0])
	if start > now {
		m.starts = append(m.starts, start)
		m.mostBacklog = max(m.mostBacklog, len(m.starts))
	}
	fullness := float64(len(m.starts)) / float64(max(m.Backlog, 1))
	seconds := cost * float64(m.Workers) / m.Capacity * (1 + (m.Slowdown-1)*fullness)
	// Nobody waits for what ends after any night, and the sum must not overflow.
	const never = 4 * crowd.MaxTime
	end := min(start+time.Duration(min(seconds, never.Seconds())*float64(time.Second)), never)
	m.free[0] = end
	heap.Fix(&m.free, 0)
	return end
}
