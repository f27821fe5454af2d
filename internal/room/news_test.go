package room

import (
	"testing"
	"time"
)

func TestWatchingForNewsCostsLittleAtAnySize(t *testing.T) {
	const defaultIdleTimeout = 75 * time.Second
	for people := uint64(1); people < 3_000_000; people += 1 + people/10 {
		every := watchFor(people)
		most := 2400.0
		if every > defaultIdleTimeout {
			most = 600
		}
		if perSecond := float64(people) / every.Seconds(); perSecond > most {
			t.Errorf("%d people read every %s, which is %.0f times a second", people, every, perSecond)
		}
	}
}
