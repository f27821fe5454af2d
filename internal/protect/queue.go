package protect

import (
	"cmp"
	"container/heap"
)

// A place is where a request stands in a queue.
type place struct {
	client string
	// rank is the request's priority. A higher one is always served first.
	rank int64
	// lap orders one rank: each client is served once in a lap. arrival orders one lap.
	lap, arrival uint64
	// isOnly means that the client had no other request waiting.
	isOnly bool
	// index holds its position in each of the queue's heaps.
	index [2]int
}

// A sender is a client within one rank, since each rank counts its own laps.
type sender struct {
	client string
	rank   int64
}

func (p *place) sender() sender { return sender{p.client, p.rank} }

func (p *place) compare(other *place) int {
	return cmp.Or(cmp.Compare(other.rank, p.rank), cmp.Compare(p.lap, other.lap), cmp.Compare(p.arrival, other.arrival))
}

// A queue serves clients in turn, so one with many requests waits behind its own. It finds the
// request to serve next, and the one to refuse first, in logarithmic time, and remembers nothing of a
// client or a rank that has no request waiting.
type queue struct {
	first, last requestHeap
	clients     map[sender]turns
	ranks       map[int64]turns
	arrivals    uint64
}

// turns counts the waiting requests of a client or a rank. A client's lap is its last, and a rank's the current one.
type turns struct {
	waiting int
	lap     uint64
}

func newQueue() queue {
	return queue{last: requestHeap{side: 1}, clients: map[sender]turns{}, ranks: map[int64]turns{}}
}

func (q *queue) len() int { return len(q.first.requests) }

func (q *queue) add(r *request) {
	rank := q.ranks[r.rank]
	rank.waiting++
	q.ranks[r.rank] = rank
	client := q.clients[r.sender()]
	client.waiting++
	client.lap = max(client.lap, rank.lap) + 1
	q.clients[r.sender()] = client
	q.arrivals++
	r.arrival = q.arrivals
	r.lap = client.lap
	r.isOnly = client.waiting == 1
	heap.Push(&q.first, r)
	heap.Push(&q.last, r)
}

// next removes and returns the request whose turn it is.
func (q *queue) next() *request {
	r := q.first.requests[0]
	rank := q.ranks[r.rank]
	rank.lap = max(rank.lap, r.lap)
	q.ranks[r.rank] = rank
	q.remove(r)
	return r
}

// hindmost returns the request that would be served last.
func (q *queue) hindmost() *request { return q.last.requests[0] }

func (q *queue) remove(r *request) {
	heap.Remove(&q.first, r.index[0])
	heap.Remove(&q.last, r.index[1])
	client := q.clients[r.sender()]
	client.waiting--
	if client.lap == r.lap {
		client.lap--
	}
	q.clients[r.sender()] = client
	if client.waiting == 0 {
		delete(q.clients, r.sender())
	}
	rank := q.ranks[r.rank]
	rank.waiting--
	q.ranks[r.rank] = rank
	if rank.waiting == 0 {
		delete(q.ranks, r.rank)
	}
}

// A requestHeap has the foremost request on top if its side is 0, and the hindmost if it is 1.
type requestHeap struct {
	requests []*request
	side     int
}

func (h *requestHeap) Len() int { return len(h.requests) }

func (h *requestHeap) Less(i, j int) bool {
	isAhead := h.requests[i].compare(&h.requests[j].place) < 0
	return isAhead == (h.side == 0)
}

func (h *requestHeap) Swap(i, j int) {
	h.requests[i], h.requests[j] = h.requests[j], h.requests[i]
	h.requests[i].index[h.side] = i
	h.requests[j].index[h.side] = j
}

func (h *requestHeap) Push(item any) {
	r := item.(*request)
	r.index[h.side] = len(h.requests)
	h.requests = append(h.requests, r)
}

func (h *requestHeap) Pop() any {
	end := len(h.requests) - 1
	r := h.requests[end]
	h.requests[end] = nil
	h.requests = h.requests[:end]
	return r
}
