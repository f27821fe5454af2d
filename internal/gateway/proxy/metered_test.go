package proxy

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/stage"
)

func TestRepliesWithoutAClientAreBoundedInTimeAndNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := make(chan struct{})
		options := &Options{Bulkheads: &Bulkheads{}, Stopped: stopped}
		options.Bulkheads.SetCapacity(4)
		abandon := func(awaitsCost bool) context.Context {
			client, leave := context.WithCancel(t.Context())
			f := &forward{options: options, r: &stage.Request{Context: client}, answer: answer{length: -1}}
			f.meter()
			f.r.AwaitsCost = awaitsCost
			f.awaitCost()
			leave()
			synctest.Wait()
			return f.ctx
		}
		expect := func(what string, exchange context.Context, goesOn bool) {
			t.Helper()
			synctest.Wait()
			if (exchange.Err() == nil) != goesOn {
				t.Errorf("%s: %v", what, exchange.Err())
			}
		}
		expect("a reply whose header gave the cost", abandon(false), false)
		first := abandon(true)
		expect("one too many", abandon(true), false)
		time.Sleep(maxUnattended - time.Second)
		expect("within the time", first, true)
		time.Sleep(time.Second)
		expect("after the time", first, false)
		next := abandon(true)
		expect("once there is room again", next, true)
		close(stopped)
		expect("at a shutdown", next, false)
	})
}
