package registry

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/batch"
)

func TestAFrozenDatabaseIsRefusedQuickly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thawed := make(chan struct{})
		q := newQueue(1, Options{MaxWaiting: 2}, func(ctx context.Context, _ []int) {
			select {
			case <-ctx.Done():
			case <-thawed:
			}
		})
		start := time.Now()
		send := func(want error, after time.Duration) {
			go func() {
				equal(t, q.do(0), want)
				equal(t, time.Since(start), after)
			}()
			synctest.Wait()
		}
		send(nil, 3*time.Second) // tried: the flush gives it its error
		send(ErrStalled, 3*time.Second)
		send(ErrStalled, 3*time.Second)
		send(batch.ErrFull, 0)

		time.Sleep(4 * time.Second)
		send(nil, 5*time.Second) // the probe
		send(ErrStalled, 4*time.Second)
		time.Sleep(time.Second)
		close(thawed)
		synctest.Wait()
		send(nil, 5*time.Second)
	})
}
