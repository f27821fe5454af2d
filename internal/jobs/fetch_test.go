package jobs

import (
	"testing"
	"time"
)

func TestAnIdleQueueIsFetchedFromSeldomUntilItGetsAJob(t *testing.T) {
	var f fetches
	now := time.Now()
	fetchesIn := func(polls int) (count int) {
		for range polls {
			now = now.Add(fetchInterval)
			if f.isDue("queue", now) {
				f.noteEmpty("queue", now)
				count++
			}
		}
		return count
	}
	equal(t, fetchesIn(4), 4)
	fetchesIn(100)
	equal(t, fetchesIn(90), 10)
	f.noteJobs("another", now)
	equal(t, fetchesIn(9), 1)
	f.noteJobs("queue", now)
	equal(t, fetchesIn(4), 4)
}
