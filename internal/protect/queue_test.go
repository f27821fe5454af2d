package protect

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheQueueKeepsItsOrderAndForgetsThoseWhoLeave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := newQueue()
		var present []*request
		for range 100 {
			action := rapid.IntRange(0, 4).Draw(t, "action")
			if action > 2 || len(present) == 0 {
				r := &request{}
				r.client = rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "client")
				r.rank = rapid.Int64Range(0, 1).Draw(t, "rank")
				q.add(r)
				present = append(present, r)
				continue
			}
			slices.SortFunc(present, func(a, b *request) int { return a.compare(&b.place) })
			if q.hindmost() != present[len(present)-1] {
				t.Fatal("the hindmost is not the last")
			}
			gone := 0
			if action == 0 {
				gone = rapid.IntRange(0, len(present)-1).Draw(t, "gone")
				q.remove(present[gone])
			} else if q.next() != present[0] {
				t.Fatal("the next is not the first")
			}
			present = slices.Delete(present, gone, gone+1)
		}
		for range present {
			q.next()
		}
		if q.len() != 0 || len(q.clients) != 0 || len(q.ranks) != 0 {
			t.Fatalf("an empty queue remembers %v and %v", q.clients, q.ranks)
		}
	})
}
