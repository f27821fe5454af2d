package batch

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestASecondLaneWaitsForEnoughItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, sizes := make(chan struct{}), make(chan int, 8)
		b := New(Options{Lanes: 2, MaxBatch: 10, MaxWaiting: 10, MinOverlap: 3}, func(items []int) {
			sizes <- len(items)
			<-release
		})
		for i := range 5 {
			go func() { _ = b.Do(t.Context(), i) }()
			synctest.Wait()
		}
		close(release)
		if got := []int{<-sizes, <-sizes, <-sizes}; !slices.Equal(got, []int{1, 3, 1}) {
			t.Errorf("batches of %v", got)
		}
	})
}
