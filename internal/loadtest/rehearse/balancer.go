package rehearse

import (
	"errors"
	"net"
	"sync/atomic"
	"time"
)

// restTime is how long a node that could not be reached is passed over.
const restTime = time.Second

// A balancer shares requests among a site's nodes in turn, as a load balancer would.
type balancer struct {
	nodes []endpoint
	turn  atomic.Uint32
	// restsUntil is in Unix nanoseconds, for each node.
	restsUntil []atomic.Int64
}

func newBalancer(nodes []endpoint) *balancer {
	return &balancer{nodes: nodes, restsUntil: make([]atomic.Int64, len(nodes))}
}

// inTurn calls try with the next node, and then with others for as long as it cannot connect.
func (b *balancer) inTurn(try func(node int) error) (err error) {
	count := uint32(len(b.nodes))
	now := time.Now().UnixNano()
	first := b.turn.Add(1) % count
	for skipped := uint32(0); skipped < count && now < b.restsUntil[first].Load(); skipped++ {
		first = (first + 1) % count
	}
	for i := range count {
		node := (first + i) % count
		err = try(int(node))
		if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "dial" {
			break
		}
		b.restsUntil[node].Store(time.Now().Add(restTime).UnixNano())
		if isTimeout(err) {
			break
		}
	}
	return err
}
