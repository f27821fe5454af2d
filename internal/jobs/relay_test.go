package jobs

import (
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/database/databasetest"
)

func TestInARushTheRelaySlowsButNeverStops(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, databasetest.Location){"rush": testRush})
}

func testRush(t *testing.T, at databasetest.Location) {
	n := open(t, at, passing("check", &list[string]{}))
	var people sync.WaitGroup
	for id := range rushBatch + 5 {
		people.Go(func() { n.submit(id, mobile) })
	}
	people.Wait()
	// A mark from the future keeps the relay from measuring the rate again.
	r := &relay{Service: n.Service, flow: n.flows[0], fast: true, markedAt: time.Now().Add(time.Hour)}
	for _, backlog := range []int64{5, 0} {
		equal(t, r.turn(t.Context()), nil)
		equal(t, n.report().Backlog, backlog)
		equal(t, r.pause(), rushInterval)
	}
}
