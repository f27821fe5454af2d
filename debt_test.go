package weir_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/storetest"
)

func TestADebtOutlastsGrowthSweepsAndARestart(t *testing.T) {
	for _, algorithm := range storetest.Algorithms {
		clock := &storetest.Clock{}
		store := trackedMemory(clock, 1000)
		l := limiterOn(store, fiveAnHour(algorithm))
		weir.Must(l.Settle(t.Context(), "k", 1, 52, weir.Must(l.Allow(t.Context(), "k"))))
		wait := weir.Must(l.Peek(t.Context(), "k")).RetryAfter
		file := saved(t, store.SaveChanges)
		for key := range 3000 {
			weir.Must(l.Allow(t.Context(), strconv.Itoa(key)))
		}
		clock.Advance(4 * time.Hour)
		store.Sweep()
		for name, store := range map[string]*weir.Memory{
			"kept": store, "changes": loaded(t, clock, file), "all": loaded(t, clock, saved(t, store.SaveAll)),
		} {
			left := weir.Must(limiterOn(store, fiveAnHour(algorithm)).Peek(t.Context(), "k")).RetryAfter
			if wait < 9*time.Hour || left != wait-4*time.Hour {
				t.Errorf("%v, %s: a wait of %v is %v after four hours", algorithm, name, wait, left)
			}
		}
	}
}
