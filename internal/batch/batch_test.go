package batch

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestLoneCallerDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flushed := 0
		b := New(Options{Lanes: 1, MaxBatch: 4, MaxWaiting: 4}, func(items []int) { flushed += len(items) })
		start := time.Now()
		if err := b.Do(t.Context(), 1); err != nil || flushed != 1 || time.Since(start) != 0 {
			t.Fatalf("err %v, flushed %d, after %v", err, flushed, time.Since(start))
		}
	})
}

func TestArrivalsShareTheNextRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batches [][]int
		b := New(Options{Lanes: 1, MaxBatch: 3, MaxWaiting: 5}, func(items []int) {
			batches = append(batches, items)
			time.Sleep(time.Second)
		})
		leaver, leave := context.WithCancel(t.Context())
		results := make([]error, 7)
		for i := range results {
			ctx := t.Context()
			if i == 2 {
				ctx = leaver
			}
			go func() { results[i] = b.Do(ctx, i) }()
			synctest.Wait()
		}
		leave()
		time.Sleep(time.Minute)
		synctest.Wait()

		if want := [][]int{{0}, {1, 2, 3}, {4, 5}}; !slices.EqualFunc(batches, want, slices.Equal) {
			t.Errorf("batches %v, want %v", batches, want)
		}
		if want := []error{nil, nil, context.Canceled, nil, nil, nil, ErrFull}; !slices.EqualFunc(results, want, errors.Is) {
			t.Errorf("results %v, want %v", results, want)
		}
	})
}

func TestARestGathersASteadyStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trips, flushed := 0, 0
		options := Options{Lanes: 1, MaxBatch: 100, MaxWaiting: 100, Rest: 20 * time.Millisecond, RestBelow: 50}
		b := New(options, func(items []int) {
			trips++
			flushed += len(items)
			time.Sleep(2500 * time.Microsecond)
		})
		for i := range 1000 {
			go func() { _ = b.Do(t.Context(), i) }()
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Second)
		b.mu.Lock()
		defer b.mu.Unlock()
		if flushed != 1000 || trips > 60 {
			t.Errorf("%d items in %d round trips", flushed, trips)
		}
	})
}
